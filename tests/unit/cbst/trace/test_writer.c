/* Records traces again through the model, and sets the copy's op records against the original's, field by field. */
#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "stages/cbst/catalog.h"
#include "stages/cbst/model/adapter/model_store.h"
#include "stages/cbst/replay/recorded_policy.h"
#include "stages/cbst/trace/container.h"
#include "stages/cbst/trace/writer.h"
#include "stages/cbst/trace_files.h"

#include <signal.h>
#include <sys/resource.h>

static void record_again(const char *from, const char *to, bool side_file)
{
    g_autoptr(TraceReader) reader = trace_reader_open(from, NULL);
    const TraceHeader *header = trace_reader_header(reader);
    g_autoptr(Json) presets = cbst_catalog_presets(NULL);
    g_autoptr(Json) policy = recorded_policy(header, presets, NULL);
    TraceRecipe recipe = { { &cbst_model_store }, .policy_entry = policy, .side_file = side_file };
    recipe.hash_only = (const char *const *)header->hash_only;
    recipe.mode = text_is(header->mode, "full")     ? TRACE_MODE_FULL
                  : text_is(header->mode, "digest") ? TRACE_MODE_DIGEST
                                                    : TRACE_MODE_AUTO;
    assert_true(cbst_policy_read(policy, &recipe.policy, NULL));
    g_autoptr(TraceWriter) writer = trace_writer_new(to, &recipe, NULL);
    g_autoptr(GHashTable) trees = g_hash_table_new(NULL, NULL);
    TraceEntry entry;
    EngineCbstResult result;
    while (trace_reader_next(reader, &entry, NULL) && entry.type != ENTRY_END) {
        const TraceTree *tree = entry.tree;
        if (entry.type == ENTRY_TREE)
            g_hash_table_insert(trees, (void *)tree,
                                trace_writer_add_tree(writer, tree->dataset, tree->capacity, tree->alignment, NULL));
        if (entry.type == ENTRY_OP)
            assert_true(trace_writer_apply(writer, g_hash_table_lookup(trees, tree), &entry.op.input, &result, NULL));
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
}

static RawRecord next_op(Container *container)
{
    RawRecord record;
    do
        assert_true(container_next(container, &record, NULL));
    while (record.tag && record.tag != TAG_OP);
    return record;
}

static bool is_checkers(const RawField *field)
{
    return field->name_bytes > 6 && memcmp(field->name, "check.", 6) == 0;
}

/* Batch records shift `seq`, and the original's own checker cannot be run. */
static void assert_same_fields(RawRecord original, RawRecord copy)
{
    size_t i = 1;
    for (; !is_checkers(&original.fields[i]); i++) {
        const RawField *a = &original.fields[i], *b = &copy.fields[i];
        g_autofree char *expected = g_strndup(a->name, a->name_bytes);
        g_autofree char *actual = g_strndup(b->name, b->name_bytes);
        assert_string_equal(actual, expected);
        if (a->type != b->type || a->storage != b->storage || a->element_bytes != b->element_bytes ||
            a->integer != b->integer || a->count != b->count ||
            (a->data && memcmp(a->data, b->data, a->count * MAX(a->element_bytes, 1)) != 0))
            assert_string_equal(expected, "a field that is the same in both");
    }
    assert_true(is_checkers(&copy.fields[i]));
}

static int compare_ops(const char *original_path, const char *copy_path)
{
    g_autoptr(Container) original = container_open(original_path, NULL);
    g_autoptr(Container) copy = container_open(copy_path, NULL);
    int ops = 0;
    for (RawRecord record; (record = next_op(original)).tag; ops++) {
        RawRecord again = next_op(copy);
        assert_int_equal(again.tag, TAG_OP);
        assert_same_fields(record, again);
    }
    return ops;
}

static void test_the_originals_op_records_are_written_again_as_they_are(void **folder)
{
    if (!g_getenv("ENGINE_TEST_DATA")) {
        print_message("ENGINE_TEST_DATA does not name the folder that holds cbst/, the originals' traces\n");
        skip();
    }
    g_autofree char *data = g_build_filename(g_getenv("ENGINE_TEST_DATA"), "cbst", NULL);
    g_autofree char *copy = g_build_filename(*folder, "copy.cbt.zst", NULL);
    g_autoptr(GArray) traces = trace_files_new();
    assert_true(trace_files_add(traces, data, NULL));
    int ops = 0;
    for (guint i = 0; i < traces->len; i++) {
        const char *path = g_array_index(traces, ReplayTrace, i).path;
        if (strstr(path, "hash-only-rebuild"))
            continue;
        record_again(path, copy, true);
        ops += compare_ops(path, copy);
    }
    assert_int_equal(ops, 1311);
}

static void record_large_rebuilds(const char *path, const char *const *hash_only)
{
    enum {
        ROWS = 5000
    };
    static int32_t starts[ROWS], flat[2 * ROWS];
    for (int32_t i = 0; i < ROWS; i++)
        flat[starts[i] = 2 * i] = i + 1;
    g_autoptr(Json) presets = cbst_catalog_presets(NULL);
    TraceRecipe recipe = { { &cbst_model_store },
                           .policy_entry = json_get(presets, "escher_gpu"),
                           .hash_only = hash_only,
                           .side_file = true };
    assert_true(cbst_policy_read(recipe.policy_entry, &recipe.policy, NULL));
    g_autoptr(TraceWriter) writer = trace_writer_new(path, &recipe, NULL);
    RecordedTree *tree = trace_writer_add_tree(writer, "H2H", 0, 4, NULL);
    EngineCbstOp op = { ENGINE_CBST_REBUILD, .starts = { starts, ROWS }, .payload = { flat, 2 * ROWS },
                        .payload_size = 2 * ROWS, .capacity = 2 * ROWS };
    EngineCbstResult result;
    for (int i = 0; i < 2; i++)
        assert_true(trace_writer_apply(writer, tree, &op, &result, NULL));
    assert_true(trace_writer_finish(writer, NULL, NULL));
}

static void test_large_inputs_go_to_the_side_file_once_the_tree_is_large(void **folder)
{
    g_autofree char *path = g_build_filename(*folder, "aside.cbt", NULL);
    g_autofree char *side = g_build_filename(*folder, "aside.blob", NULL);
    g_autofree char *copy = g_build_filename(*folder, "inline.cbt", NULL);
    record_large_rebuilds(path, NULL);
    struct stat status;
    assert_int_equal(stat(side, &status), 0);
    assert_int_equal(status.st_size, 16 + 15000 * 4);
    record_again(path, copy, false);
    assert_int_equal(compare_ops(path, copy), 2);
}

static void test_hash_only_arrays_are_left_out(void **folder)
{
    g_autofree char *path = g_build_filename(*folder, "hashes.cbt", NULL);
    record_large_rebuilds(path, (const char *[]){ "H2H:rebuild", "H2H:rows", NULL });
    g_autoptr(TraceReader) reader = trace_reader_open(path, NULL);
    TraceEntry entry;
    assert_true(trace_reader_next(reader, &entry, NULL) && trace_reader_next(reader, &entry, NULL));
    assert_true(entry.op.hash_only && entry.op.digest.records.count == 5000 && !entry.op.digest.records.rows);
}

static void test_a_write_that_fails_on_the_thread_is_told(void **folder)
{
    g_autofree char *path = g_build_filename(*folder, "cut.cbt", NULL);
    g_autoptr(TraceWriter) writer = trace_writer_new(path, &(TraceRecipe){ { &cbst_model_store } }, NULL);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ TRACE_HEAD_BYTES, before.rlim_max });
    g_autoptr(GError) error = NULL;
    bool finished = trace_writer_finish(writer, NULL, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(finished);
    assert_non_null(strstr(error->message, "cut.cbt': File too large"));
}

static int make_folder(void **folder)
{
    *folder = g_dir_make_tmp("cbst-XXXXXX", NULL);
    return !*folder;
}

static int remove_folder(void **folder)
{
    g_autofree char *path = *folder;
    return !path_remove(path, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_originals_op_records_are_written_again_as_they_are),
        cmocka_unit_test(test_large_inputs_go_to_the_side_file_once_the_tree_is_large),
        cmocka_unit_test(test_hash_only_arrays_are_left_out),
        cmocka_unit_test(test_a_write_that_fails_on_the_thread_is_told),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
