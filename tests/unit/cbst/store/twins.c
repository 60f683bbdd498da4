#include "tests/unit/cbst/store/twins.h"

#include <dlfcn.h>

const EngineCbstPolicy twins_presets[3] = {
    { .grows = true, .has_rebuild = true, .counts_bins = true, .exits = true, .max_payload = INT32_MAX },
    { .compacts = true,
      .geometric_scratch = true,
      .checks_capacity = true,
      .clamps_room = true,
      .has_compact = true,
      .occupancy = ENGINE_CBST_OCCUPANCY_COUNTS_OR_ZERO,
      .max_payload = INT32_MAX,
      .exception_type = "escher::EscherError" },
    { .grows = true,
      .compacts = true,
      .headroom = true,
      .geometric_scratch = true,
      .checks_capacity = true,
      .clamps_room = true,
      .has_rebuild = true,
      .has_compact = true,
      .counts_bins = true,
      .occupancy = ENGINE_CBST_OCCUPANCY_COUNTS_OR_SCAN,
      .max_payload = INT32_MAX,
      .exception_type = "dyng::capacity_error" },
};

GArray *ints_new(void)
{
    return g_array_new(false, true, sizeof(int32_t));
}

void ints_add(GArray *ints, int32_t value)
{
    g_array_append_val(ints, value);
}

EngineCbstArray ints_view(const GArray *ints)
{
    return (EngineCbstArray){ (const int32_t *)ints->data, ints->len };
}

static bool twin_open(Twin *twin, const char *name, EngineCbstMessage *error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *path =
        g_strdup_printf("%s/%s/%s.so", folder, g_str_equal(name, "lanes") ? "." : "../lib/engine/cbst", name);
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        g_strlcpy(error->text, dlerror(), sizeof error->text);
        return false;
    }
    twin->table = ((const EngineCbstStore *(*)(void))dlsym(library, ENGINE_CBST_ENTRY))();
    twin->store = twin->table->open(error);
    return twin->store;
}

static void twin_close(Twin *twin)
{
    if (twin->tree)
        twin->table->destroy_tree(twin->tree);
    if (twin->store)
        twin->table->close(twin->store);
}

Twins *twins_open(const char *name, EngineCbstMessage *error)
{
    Twins *twins = g_new0(Twins, 1);
    twins->records = g_array_new(false, false, sizeof(EngineCbstRecord));
    twins->rows = ints_new();
    if (twin_open(&twins->model, "model", error) && twin_open(&twins->tested, name, error))
        return twins;
    twins_close(twins);
    return NULL;
}

void twins_close(Twins *twins)
{
    twin_close(&twins->model);
    twin_close(&twins->tested);
    g_array_unref(twins->records);
    g_array_unref(twins->rows);
    g_free(twins);
}

static void must(bool succeeded, const Twin *twin, const EngineCbstMessage *error)
{
    if (!succeeded)
        g_error("%s: %s", twin->table->name, error->text);
}

void twins_plant(Twins *twins, const EngineCbstPolicy *policy, int32_t capacity, int32_t alignment)
{
    Twin *both[] = { &twins->model, &twins->tested };
    for (int side = 0; side < 2; side++) {
        Twin *twin = both[side];
        EngineCbstMessage error;
        if (twin->tree)
            twin->table->destroy_tree(twin->tree);
        twin->tree = twin->table->create_tree(twin->store, policy, "twin", capacity, alignment, &error);
        must(twin->tree, twin, &error);
    }
    g_array_set_size(twins->records, 0);
    g_array_set_size(twins->rows, 0);
}

/* Compares as int32_t, and names the place as an entry of `width` of them. */
static char *differ(const char *what, const void *expected, const void *actual, size_t bytes, size_t width)
{
    const int32_t *model = expected, *tested = actual;
    for (size_t at = 0; at < bytes / sizeof *model; at++)
        if (model[at] != tested[at])
            return g_strdup_printf("%s %zu.%zu is %d, but %d in the model", what, at / width, at % width, tested[at],
                                   model[at]);
    return NULL;
}

EngineCbstResult twin_apply(const Twin *twin, const EngineCbstOp *op)
{
    EngineCbstResult result = { .mapping = g_new0(int32_t, op->keys.count + 1) };
    twin->table->apply(twin->tree, op, &result);
    return result;
}

char *twins_follow(Twins *twins, const EngineCbstOp *op, EngineCbstResult actual)
{
    EngineCbstResult expected = twin_apply(&twins->model, op);
    g_autofree int32_t *expected_keys = expected.mapping;
    g_autofree int32_t *actual_keys = actual.mapping;
    twins->result = actual;
    twins->result.mapping = NULL;
    if (actual.status != expected.status || !g_str_equal(actual.exception_type, expected.exception_type))
        return g_strdup_printf("the status is %d (%s), but %d (%s) in the model", actual.status, actual.reason.text,
                               expected.status, expected.reason.text);
    if (actual.status == ENGINE_CBST_UNDEFINED)
        return NULL;
    char *difference = differ("bin", &expected.bins, &actual.bins, sizeof actual.bins, 2);
    if (difference || actual.status != ENGINE_CBST_OK)
        return difference;
    return differ("compact's result", &expected.compact_return, &actual.compact_return, sizeof(int64_t), 2)
               ?: differ("mapping", expected_keys, actual_keys, op->keys.count * sizeof *actual_keys, 1);
}

char *twins_apply(Twins *twins, const EngineCbstOp *op)
{
    return twins_follow(twins, op, twin_apply(&twins->tested, op));
}

static void read_nodes(const Twin *twin, int64_t count, GArray *keys_then_counts, GArray *records, GArray *rows)
{
    EngineCbstMessage error;
    EngineCbstRanks all = { .count = count };
    int32_t *keys = (int32_t *)g_array_set_size(keys_then_counts, 2 * count)->data;
    EngineCbstRecord *each = (EngineCbstRecord *)g_array_set_size(records, count)->data;
    int64_t values = 0;
    g_array_set_size(rows, 0);
    if (!count)
        return;
    must(twin->table->read_keys(twin->tree, keys, &error), twin, &error);
    must(twin->table->read_subtree_avail(twin->tree, keys + count, &error), twin, &error);
    must(twin->table->read_records(twin->tree, all, each, &error), twin, &error);
    for (int64_t rank = 0; rank < count; rank++)
        values += each[rank].row_len;
    g_array_set_size(rows, values);
    must(twin->table->read_rows(twin->tree, all, (int32_t *)rows->data, values, &error), twin, &error);
}

char *twins_compare(Twins *twins)
{
    EngineCbstScalars expected, actual;
    twins->model.table->read_scalars(twins->model.tree, &expected);
    twins->tested.table->read_scalars(twins->tested.tree, &actual);
    char *difference = differ("scalar", &expected, &actual, sizeof actual, 2);
    if (difference)
        return difference;

    g_autoptr(GArray) expected_keys = ints_new();
    g_autoptr(GArray) keys = ints_new();
    g_autoptr(GArray) rows = ints_new();
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(EngineCbstRecord));
    int64_t count = actual.node_count;
    read_nodes(&twins->model, count, expected_keys, twins->records, twins->rows);
    read_nodes(&twins->tested, count, keys, records, rows);
    return differ("key (0) or subtree count (1)", expected_keys->data, keys->data, keys->len * sizeof(int32_t), count)
               ?: differ("record", twins->records->data, records->data, count * sizeof(EngineCbstRecord),
                         sizeof(EngineCbstRecord) / sizeof(int32_t))
               ?: differ("row value", twins->rows->data, rows->data, rows->len * sizeof(int32_t), 1);
}
