#include "stages/cbst/trace/describe.h"

#include "engine/base/text.h"

#include <inttypes.h>

enum {
    SHOWN_ITEMS = 16,
    SHOWN_VALUES = 16,
};

static void add_values(GString *text, EngineCbstArray values)
{
    g_string_append_c(text, '[');
    for (int64_t i = 0; i < MIN(values.count, SHOWN_VALUES); i++)
        g_string_append_printf(text, "%s%s", i ? " " : "",
                               values.values[i] == ENGINE_CBST_END ? "END" : format_short("%d", values.values[i]).text);
    if (values.count > SHOWN_VALUES)
        g_string_append_printf(text, " ... %" PRId64 " in all", values.count);
    g_string_append_c(text, ']');
}

static void add_item(GString *text, const EngineCbstOp *op, int64_t item)
{
    if (op->kind == ENGINE_CBST_REBUILD)
        g_string_append_printf(text, "%" PRId64 ": ", item + 1);
    else if (op->kind != ENGINE_CBST_INSERT && item < op->keys.count)
        g_string_append_printf(text, "%d: ", op->keys.values[item]);
    int64_t start = trace_item_start(op, item), count = MAX(trace_item_start(op, item + 1) - start, 0);
    add_values(text, (EngineCbstArray){ count ? op->payload.values + start : NULL, count });
}

char *describe_op(const EngineCbstOp *op)
{
    GString *text = g_string_new(trace_op_names[op->kind]);
    int64_t items = trace_op_builds(op->kind) ? op->starts.count : op->prefix.count;
    for (int64_t item = 0; item < MIN(items, SHOWN_ITEMS); item++)
        add_item(g_string_append(text, item ? ", " : " "), op, item);
    if (items > SHOWN_ITEMS)
        g_string_append_printf(text, ", ... %" PRId64 " in all", items);
    if (op->kind == ENGINE_CBST_ERASE)
        add_values(g_string_append(text, " "), op->keys);
    if (op->has_counts)
        add_values(g_string_append(text, " with the counts "), op->counts);
    if (op->kind == ENGINE_CBST_REBUILD)
        g_string_append_printf(text, " with capacity %d", op->capacity);
    return g_string_free(text, false);
}

char *describe_tree(const char *dataset, int32_t capacity, int32_t alignment)
{
    return g_strdup_printf("'%s' with capacity %d and alignment %d", dataset, capacity, alignment);
}
