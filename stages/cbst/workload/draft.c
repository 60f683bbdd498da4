#include "stages/cbst/workload/draft.h"

static GArray *copy_values(EngineCbstArray array)
{
    return g_array_append_vals(g_array_new(false, true, sizeof(int32_t)), array.values, (guint)array.count);
}

Draft *draft_new(EngineCbstOpKind kind)
{
    return draft_copy(&(EngineCbstOp){ .kind = kind });
}

Draft *draft_copy(const EngineCbstOp *op)
{
    Draft *draft = g_rc_box_new(Draft);
    *draft = (Draft){
        .kind = op->kind,
        .keys = copy_values(op->keys),
        .payload = copy_values(op->payload),
        .prefix = copy_values(op->prefix),
        .starts = copy_values(op->starts),
        .counts = copy_values(op->counts),
        .has_counts = op->has_counts,
        .capacity = op->capacity,
    };
    if (draft_builds(draft))
        g_array_set_size(draft->payload, (guint)CLAMP(op->payload_size, 0, op->payload.count));
    return draft;
}

static void clear(void *data)
{
    Draft *draft = data;
    g_array_unref(draft->keys);
    g_array_unref(draft->payload);
    g_array_unref(draft->prefix);
    g_array_unref(draft->starts);
    g_array_unref(draft->counts);
}

Draft *draft_ref(Draft *draft)
{
    return g_rc_box_acquire(draft);
}

void draft_unref(Draft *draft)
{
    g_rc_box_release_full(draft, clear);
}

static EngineCbstArray borrow(const GArray *values)
{
    return (EngineCbstArray){ (const int32_t *)values->data, values->len };
}

EngineCbstOp draft_op(const Draft *draft)
{
    return (EngineCbstOp){
        .kind = draft->kind,
        .keys = borrow(draft->keys),
        .payload = borrow(draft->payload),
        .prefix = borrow(draft->prefix),
        .starts = borrow(draft->starts),
        .counts = borrow(draft->counts),
        .has_counts = draft->has_counts,
        .payload_size = draft_builds(draft) ? (int32_t)draft->payload->len : 0,
        .capacity = draft->capacity,
    };
}

void draft_end_item(Draft *draft, int32_t key, guint start, int32_t count)
{
    if (draft->kind != ENGINE_CBST_REBUILD)
        values_add(draft->keys, key);
    if (draft->has_counts)
        values_add(draft->counts, count);
    if (draft_builds(draft))
        values_add(draft->starts, (int32_t)start);
    else if (draft->kind != ENGINE_CBST_ERASE)
        values_add(draft->prefix, (int32_t)draft->payload->len);
}

void draft_pad_row(Draft *draft, guint start)
{
    while ((draft->payload->len - start) % 4 != 3)
        values_add(draft->payload, 0);
    values_add(draft->payload, ENGINE_CBST_END);
}
