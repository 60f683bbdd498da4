#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/signing/checkpoints.h"
#include "engine/store/chain.h"

#include <sys/xattr.h>

static DigestHex state_numbered(int64_t number)
{
    Digest state = digest_of_bytes(&number, sizeof number);
    return digest_hex(&state);
}

static void attached_states_come_back_in_their_places_however_many(void **unused)
{
    g_autofree char *path = NULL;
    g_auto(Fd) fd = g_file_open_tmp(NULL, &path, NULL);
    bool supported = fsetxattr(fd, "user.probe", "", 0, 0) == 0;
    for (int64_t count = 1; supported && count < 1000; count += count < 96 || count > 202 ? 19 : 1) {
        g_auto(Chain) chain;
        chain_init(&chain, 0, NULL);
        for (int64_t i = 0; i < count; i++)
            json_add_text(chain.states, NULL, state_numbered(i).text);
        chain_attach(&chain, fd);
        g_autoptr(Json) recalled = chain_recall(path, count * CHAIN_SPAN_BYTES + 1);
        int64_t place = 0, known = 0;
        json_each (state, recalled) {
            assert_true(cJSON_IsNull(state) || text_is(state->valuestring, state_numbered(place).text));
            known += cJSON_IsString(state);
            place++;
        }
        assert_int_equal(place, count);
        assert_true(known >= MIN(count, 50));
    }
    unlink(path);
    if (!supported)
        skip();
}

static void a_state_that_is_left_out_only_joins_two_links(void **unused)
{
    g_autofree char *path = NULL;
    g_auto(Fd) fd = g_file_open_tmp(NULL, &path, NULL);
    assert_int_equal(pwrite(fd, "x", 1, (off_t)3 * CHAIN_SPAN_BYTES), 1);
    Digest expected;
    assert_true(digest_of_fd(fd, -1, &expected));
    g_autoptr(Tree) tree = tree_scan(path, NULL, NULL);
    g_autoptr(GPtrArray) checkpoints = checkpoints_new(tree);
    assert_true(checkpoints_hash(tree, checkpoints, NULL));
    cJSON_ReplaceItemInArray(checkpoints->pdata[0], 1, cJSON_CreateNull());
    tree_entry(tree, 0)->digest = (Digest){ 0 };
    assert_true(checkpoints_hash(tree, checkpoints, NULL));
    unlink(path);
    assert_true(digest_equal(&tree_entry(tree, 0)->digest, &expected));
    /* A broken link would have had the file hashed anew, and all its states made. */
    assert_true(cJSON_IsNull(cJSON_GetArrayItem(checkpoints->pdata[0], 1)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attached_states_come_back_in_their_places_however_many),
        cmocka_unit_test(a_state_that_is_left_out_only_joins_two_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
