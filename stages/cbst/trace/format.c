#include "stages/cbst/trace/format.h"

const char *const trace_op_names[TRACE_OP_KINDS + 1] = { "construct", "rebuild", "insert", "fill",
                                                         "erase",     "unfill",  "compact" };

const char *const trace_column_names[COLUMN_COUNT] = { "key",       "avail",         "length",    "size",
                                                       "occupancy", "tail_capacity", "value",     "tail_base",
                                                       "segments",  "row_len",       "terminated" };

const char *const trace_scalar_names[SCALAR_COUNT] = { "fixed_size",           "num_records",
                                                       "initial_payload_size", "alignment",
                                                       "scratch_items",        "scratch_payload",
                                                       "device_bytes",         "d" };

const char *const trace_bin_names[TRACE_BIN_KINDS] = { "bins.fill", "bins.reuse", "bins.unfill" };

int64_t trace_item_start(const EngineCbstOp *op, int64_t item)
{
    int64_t start = 0;
    if (trace_op_builds(op->kind))
        start = item < op->starts.count ? op->starts.values[item] : op->payload.count;
    else if (item > 0 && item <= op->prefix.count)
        start = op->prefix.values[item - 1];
    return CLAMP(start, 0, op->payload.count);
}

const int64_t *trace_bin_counts(const EngineCbstBins *bins, int kind)
{
    return kind == 0 ? bins->fill : kind == 1 ? bins->reuse : bins->unfill;
}

EngineCbstArray trace_named_keys(const EngineCbstOp *op, EngineCbstArray mapping)
{
    if (op->kind == ENGINE_CBST_INSERT)
        return mapping;
    return op->kind == ENGINE_CBST_CONSTRUCT ? (EngineCbstArray){ 0 } : op->keys;
}

char *trace_side_path(const char *trace_path)
{
    bool compressed = g_str_has_suffix(trace_path, ".zst");
    g_autofree char *stem = g_strndup(trace_path, strlen(trace_path) - (compressed ? strlen(".zst") : 0));
    if (g_str_has_suffix(stem, ".cbt"))
        stem[strlen(stem) - strlen(".cbt")] = '\0';
    return g_strconcat(stem, compressed ? ".blob.zst" : ".blob", NULL);
}

char *trace_find_side_path(const char *trace_path)
{
    g_autofree char *path = trace_side_path(trace_path);
    bool compressed = g_str_has_suffix(path, ".zst");
    g_autofree char *other = compressed ? g_strndup(path, strlen(path) - 4) : g_strconcat(path, ".zst", NULL);
    return g_strdup(!g_file_test(path, G_FILE_TEST_EXISTS) && g_file_test(other, G_FILE_TEST_EXISTS) ? other : path);
}

bool trace_lists_hash_only(const char *const *entries, const char *dataset, const char *what)
{
    g_autofree char *entry = g_strconcat(dataset, ":", what, NULL);
    return entries && g_strv_contains(entries, entry);
}
