#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "stages/vcs/generator/folders.h"
#include "stages/vcs/generator/pack_index.h"
#include "stages/vcs/generator/pipeline.h"
#include "stages/vcs/generator/splitmix.h"
#include "stages/vcs/libgit2/repository.h"
#include "stages/vcs/tier_size.h"

static int make_folder(void **state)
{
    *state = g_dir_make_tmp("engine-pack-XXXXXX", NULL);
    return *state ? 0 : -1;
}

static int remove_folder(void **state)
{
    g_autofree char *folder = *state;
    return path_remove(folder, NULL) ? 0 : -1;
}

static Pack *start_pack(const char *objects)
{
    g_autofree char *folder = g_build_filename(objects, "pack", NULL);
    assert_true(folder_make(folder, NULL));
    return pack_new(folder, NULL);
}

typedef struct {
    git_odb *odb;
    int counts[OBJECT_TAG + 1];
} Census;

/* libgit2 hashes each object that it reads, and fails if that is not its id. */
static int read_object(const git_oid *id, void *data)
{
    Census *census = data;
    g_autoptr(git_odb_object) object = NULL;
    assert_int_equal(git_odb_read(&object, census->odb, id), 0);
    census->counts[git_odb_object_type(object)]++;
    return 0;
}

static Census read_all(const char *objects)
{
    Census census = { 0 };
    git_libgit2_init();
    assert_int_equal(git_odb_open(&census.odb, objects), 0);
    assert_int_equal(git_odb_foreach(census.odb, read_object, &census), 0);
    git_odb_free(census.odb);
    git_libgit2_shutdown();
    return census;
}

static void ignore_progress(double done, void *data)
{
}

static void libgit2_reads_every_object(void **state)
{
    Tier tier = { .files = 700,
                  .depth = 4,
                  .commits = 300,
                  .branches = 12,
                  .tags = 5,
                  .changes = 4,
                  .min_size = 64,
                  .max_size = 70000,
                  .fan_out = 4,
                  .leaves = 44,
                  .binary_revisions = 1 };
    g_autoptr(Pack) pack = start_pack(*state);
    g_autoptr(GArray) refs = pipeline_run(&tier, pack, 3, ignore_progress, NULL, NULL);
    assert_int_equal(refs->len, 12 + 5);
    assert_true(pack_finish(pack, 2, NULL));
    Census census = read_all(*state);
    assert_int_equal(census.counts[OBJECT_BLOB], 700 + 299 * 4 + 11);
    assert_int_equal(census.counts[OBJECT_COMMIT], 300 + 11);
    assert_int_equal(census.counts[OBJECT_TAG], 5);
}

static Tier random_tier(SplitMix *random)
{
    Tier tier = { .files = splitmix_log_uniform(random, 100, 3000),
                  .depth = splitmix_log_uniform(random, 2, 40),
                  .commits = splitmix_log_uniform(random, 1, 300),
                  .branches = splitmix_log_uniform(random, 1, 200),
                  .changes = splitmix_log_uniform(random, 1, 10),
                  .min_size = splitmix_log_uniform(random, 64, 2000),
                  .leaves = splitmix_log_uniform(random, 1, 100),
                  .fan_out = 100,
                  .binaries = splitmix_below(random, 3),
                  .binary_size = splitmix_log_uniform(random, 64, 3 << 20),
                  .binary_revisions = 1,
                  .random_binaries = splitmix_below(random, 2) };
    tier.max_size = tier.min_size * splitmix_log_uniform(random, 1, 8);
    return tier;
}

static double folder_bytes(const char *folder)
{
    g_autoptr(GPtrArray) names = folder_names(folder);
    double bytes = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        struct stat status;
        assert_int_equal(stat(path, &status), 0);
        bytes += (double)status.st_size;
    }
    return bytes;
}

static void the_estimate_of_the_disk_is_high_but_not_far_off(void **state)
{
    g_autofree char *folder = g_build_filename(*state, "pack", NULL);
    for (uint64_t seed = 0; seed < 30; seed++) {
        Tier tier = random_tier(&(SplitMix){ seed });
        g_autoptr(Pack) pack = start_pack(*state);
        g_autoptr(GArray) refs = pipeline_run(&tier, pack, 2, ignore_progress, NULL, NULL);
        assert_true(refs && pack_finish(pack, 2, NULL));
        assert_in_range(100 * tier_repository_bytes(&tier) / folder_bytes(folder), 100, 300);
        assert_true(path_remove(folder, NULL));
    }
}

static void a_repeated_object_is_stored_once(void **state)
{
    g_autoptr(Pack) pack = start_pack(*state);
    g_autoptr(Batch) batch = batch_new();
    Oid first = batch_add(batch, OBJECT_BLOB, "one\n", 4);
    Oid second = batch_add_changed(batch, OBJECT_BLOB, "ore\n", 4, &(Span){ 1, 1 }, 1, &first);
    batch_add_changed(batch, OBJECT_BLOB, "one\n", 4, &(Span){ 1, 1 }, 1, &second);
    batch_add(batch, OBJECT_BLOB, "", 0);
    batch_compress(batch);
    assert_true(pack_append(pack, batch, NULL) && pack_append(pack, batch, NULL) && pack_finish(pack, 1, NULL));
    assert_int_equal(read_all(*state).counts[OBJECT_BLOB], 3);
}

static void a_folder_sorts_as_if_it_ended_in_a_slash(void **state)
{
    g_autoptr(Batch) batch = batch_new();
    Oid hello = batch_add(batch, OBJECT_BLOB, "hello\n", 6);
    uint32_t size;
    FolderEntry inner = { "f", "100644 " };
    g_autofree char *inner_body = folder_encode(&inner, 1, &size);
    memcpy(inner_body + inner.id_offset, &hello, OID_BYTES);
    Oid folder = batch_add(batch, OBJECT_TREE, inner_body, size);

    FolderEntry entries[] = { { "a0", "100644 " }, { "a" }, { "a.txt", "100644 " }, { "a-b", "100644 " } };
    g_autofree char *body = folder_encode(entries, G_N_ELEMENTS(entries), &size);
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        memcpy(body + entries[i].id_offset, entries[i].mode ? &hello : &folder, OID_BYTES);
    Oid root = batch_add(batch, OBJECT_TREE, body, size);
    assert_string_equal(oid_hex(&root).text, "cbb219a80ea29fdccff9b51f65b74419a663bde0");
}

/* The ids share their first bytes and the table's last slot, so they also wrap round and tie. */
static void git_reads_offsets_past_2_gib(void **state)
{
    static const uint64_t offsets[] = { 0x123456789a, 12, 0x80000000, 0x7fffffff, 0x100000000 };
    g_autoptr(PackIndex) index = pack_index_new();
    g_autoptr(GString) expected = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        Oid id = { { 255, 255, 255, 255, 9 - i } };
        *pack_index_add(index, &id) = (PackEntry){ id, i, offsets[i] };
        g_autofree char *line = g_strdup_printf("%" G_GUINT64_FORMAT " %s (%08zx)\n", offsets[i], oid_hex(&id).text, i);
        g_string_prepend(expected, line);
    }
    g_autofree char *path = g_build_filename(*state, "idx", NULL);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    assert_true(pack_index_write_tables(index, fd) && pack_index_write_trailer(index, fd, &(Oid){ 0 }));

    g_autofree char *shown = NULL;
    char *command[] = { "sh", "-c", "git show-index < idx", NULL };
    assert_true(g_spawn_sync(*state, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &shown, NULL, NULL, NULL));
    assert_string_equal(shown, expected->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(libgit2_reads_every_object, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_repeated_object_is_stored_once, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_estimate_of_the_disk_is_high_but_not_far_off, make_folder, remove_folder),
        cmocka_unit_test(a_folder_sorts_as_if_it_ended_in_a_slash),
        cmocka_unit_test_setup_teardown(git_reads_offsets_past_2_gib, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
