#include "tests/unit/check.h"

#include "fixtures/commit-stack/history.h"

static Hash glib_hash(uint8_t tag, const void *data, size_t size)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, &tag, 1);
    g_checksum_update(checksum, data, (gssize)size);
    Hash hash;
    g_checksum_get_digest(checksum, hash.bytes, &(gsize){ sizeof hash });
    return hash;
}

static void the_hash_is_sha256_at_every_length_round_a_block(void **state)
{
    uint8_t data[200];
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = random_below(&random, 256);
    for (size_t size = 0; size <= sizeof data; size++)
        assert_true(hash_equal(sha256_tagged(7, data, size), glib_hash(7, data, size)));
}

/* Level by level, with an odd node carried up: another way to the tree of RFC 6962. */
static Hash root_by_levels(const uint64_t *leaves, size_t count)
{
    Hash level[100] = { 0 };
    for (size_t i = 0; i < count; i++)
        level[i] = glib_hash(0, &leaves[i], sizeof *leaves);
    for (; count > 1; count = (count + 1) / 2)
        for (size_t i = 0; i < count; i += 2)
            level[i / 2] = i + 1 < count ? glib_hash(1, &level[i], 2 * sizeof *level) : level[i];
    return level[0];
}

static void the_root_follows_appends_and_cuts(void **state)
{
    Merkle tree = { 0 };
    uint64_t leaves[100], count = 0, random = 2;
    for (int step = 0; step < 600; step++) {
        if (count == COUNT_OF(leaves) || random_below(&random, 40) == 0) {
            uint64_t size = random_below(&random, count + 3);
            merkle_cut(&tree, size);
            count = MIN(count, size);
        } else {
            leaves[count] = random_below(&random, 1000);
            merkle_append(&tree, &leaves[count++], sizeof *leaves);
        }
        assert_int_equal(tree.size, count);
        assert_true(hash_equal(merkle_root(&tree), root_by_levels(leaves, count)));
    }
    merkle_clear(&tree);
}

static void a_batch_of_an_old_term_adds_no_leaf(void **state)
{
    History history;
    history_init(&history);
    Entry *entry = entry_new((TxId){ 2, 1 }, false, &(Write){ map_name("m"), 1, 2 }, 1);
    history_roll_back(&history, (TxId){ 0 }, 2);
    history_append(&history, entry, &(uint64_t){ 2 });
    Hash root = history_status(&history).root;
    history_append(&history, entry, &(uint64_t){ 2 });
    history_roll_back(&history, entry->id, 4);
    history_append(&history, entry, &(uint64_t){ 2 });
    HistoryStatus status = history_status(&history);
    assert_true(status.size == 1 && status.last_term == 2 && status.next_term == 4 && hash_equal(status.root, root));
    free(entry);
    history_clear(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hash_is_sha256_at_every_length_round_a_block),
        cmocka_unit_test(the_root_follows_appends_and_cuts),
        cmocka_unit_test(a_batch_of_an_old_term_adds_no_leaf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
