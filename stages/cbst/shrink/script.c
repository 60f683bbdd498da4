#include "stages/cbst/shrink/script.h"

#include "stages/cbst/model/adapter/model_store.h"

Script script_new(const char *dataset_name, int32_t capacity, int32_t alignment)
{
    return (Script){ dataset_name, capacity, alignment, g_ptr_array_new_with_free_func((GDestroyNotify)draft_unref) };
}

void script_clear(Script *script)
{
    g_clear_pointer(&script->ops, g_ptr_array_unref);
}

static void share_ops(Script *script, const Script *from, guint first, guint end)
{
    for (guint i = first; i < end; i++)
        g_ptr_array_add(script->ops, draft_ref(from->ops->pdata[i]));
}

Script script_without_ops(const Script *script, guint first, guint end)
{
    Script edited = script_new(script->dataset_name, script->capacity, script->alignment);
    share_ops(&edited, script, 0, first);
    share_ops(&edited, script, end, script->ops->len);
    return edited;
}

guint draft_item_count(const Draft *draft)
{
    return draft_builds(draft) ? draft->starts->len : draft->keys->len;
}

typedef struct {
    guint first, end;
} Range;

static bool is_in(Range range, guint index)
{
    return index >= range.first && index < range.end;
}

static int32_t value_or_zero(const GArray *values, guint index)
{
    return index < values->len ? value_at(values, index) : 0;
}

static Draft *draft_without(const Draft *draft, Range items, Range values)
{
    Draft *edited = draft_new(draft->kind);
    edited->has_counts = draft->has_counts;
    edited->capacity = draft->capacity;
    EngineCbstOp op = draft_op(draft);
    for (guint item = 0; item < draft_item_count(draft); item++) {
        if (is_in(items, item))
            continue;
        guint start = edited->payload->len;
        int32_t count = value_or_zero(draft->counts, item);
        for (guint i = trace_item_start(&op, item), end = trace_item_start(&op, item + 1); i < end; i++) {
            if (is_in(values, i) && value_at(draft->payload, i) > 0)
                count -= count > 0;
            else
                values_add(edited->payload, value_at(draft->payload, i));
        }
        draft_end_item(edited, value_or_zero(draft->keys, item), start, count);
    }
    return edited;
}

static Script replace_op(const Script *script, guint op, Draft *taken, bool keep_room)
{
    Script edited = script_without_ops(script, op, op + 1);
    g_ptr_array_insert(edited.ops, (gint)op, taken);
    int32_t *capacity = taken->kind == ENGINE_CBST_REBUILD ? &taken->capacity : &edited.capacity;
    int64_t freed = (int64_t)((Draft *)script->ops->pdata[op])->payload->len - taken->payload->len;
    if (keep_room)
        *capacity = (int32_t)CLAMP(*capacity - freed, 0, *capacity);
    return edited;
}

/* A rebuild numbers its rows, so later ops must name them by their new numbers. */
static void renumber(Script *script, guint rebuild, Range removed)
{
    for (guint op = rebuild + 1; op < script->ops->len && !draft_builds(script->ops->pdata[op]); op++) {
        EngineCbstOp inputs = draft_op(script->ops->pdata[op]);
        Draft *copy = draft_copy(&inputs);
        for (guint i = 0; i < copy->keys->len; i++) {
            int32_t *key = &value_at(copy->keys, i);
            if (*key > (int64_t)removed.first)
                *key = *key > (int64_t)removed.end ? *key - (int32_t)(removed.end - removed.first) : 0;
        }
        draft_unref(script->ops->pdata[op]);
        script->ops->pdata[op] = copy;
    }
}

Script script_without_items(const Script *script, guint op, guint first, guint end, bool keep_room)
{
    Draft *draft = draft_without(script->ops->pdata[op], (Range){ first, end }, (Range){ 0 });
    Script edited = replace_op(script, op, draft, keep_room);
    if (draft->kind == ENGINE_CBST_REBUILD)
        renumber(&edited, op, (Range){ first, end });
    return edited;
}

Script script_without_values(const Script *script, guint op, guint first, guint end, bool keep_room)
{
    return replace_op(script, op, draft_without(script->ops->pdata[op], (Range){ 0 }, (Range){ first, end }),
                      keep_room);
}

static void add_row(Draft *construct, Draft *erase, void *tree, int32_t rank)
{
    EngineCbstRecord record;
    EngineCbstRanks node = { &rank, 1 };
    cbst_model_store.read_records(tree, node, &record, NULL);
    guint start = construct->payload->len;
    g_array_set_size(construct->payload, start + (guint)MAX(record.length - 1, record.row_len));
    values_add(construct->payload, ENGINE_CBST_END);
    cbst_model_store.read_rows(tree, node, &value_at(construct->payload, start), record.row_len, NULL);
    draft_end_item(construct, record.key, start, record.row_len);
    if (record.avail)
        draft_end_item(erase, record.key, 0, 0);
}

static void add_snapshot(Script *script, void *tree, const EngineCbstPolicy *policy)
{
    EngineCbstScalars scalars;
    cbst_model_store.read_scalars(tree, &scalars);
    Draft *construct = draft_new(ENGINE_CBST_CONSTRUCT);
    g_autoptr(Draft) erase = draft_new(ENGINE_CBST_ERASE);
    construct->has_counts = policy->occupancy != ENGINE_CBST_OCCUPANCY_SCAN;
    for (int32_t rank = 0; rank < scalars.node_count; rank++)
        add_row(construct, erase, tree, rank);
    script->capacity =
        (int32_t)CLAMP(construct->payload->len + scalars.fixed_size - scalars.initial_payload_size, 0, INT32_MAX);
    g_ptr_array_add(script->ops, construct);
    if (erase->keys->len > 0)
        g_ptr_array_add(script->ops, g_steal_pointer(&erase));
}

Script script_from_snapshot(const Script *script, guint count, const EngineCbstPolicy *policy)
{
    Script edited = script_new(script->dataset_name, script->capacity, script->alignment);
    EngineCbstMessage problem;
    void *tree =
        cbst_model_store.create_tree(NULL, policy, script->dataset_name, script->capacity, script->alignment, &problem);
    if (!tree)
        return edited;
    for (guint i = 0; i < count; i++) {
        EngineCbstOp op = draft_op(script->ops->pdata[i]);
        g_autofree int32_t *mapping = g_new(int32_t, op.keys.count);
        cbst_model_store.apply(tree, &op, &(EngineCbstResult){ .mapping = mapping });
    }
    add_snapshot(&edited, tree, policy);
    cbst_model_store.destroy_tree(tree);
    share_ops(&edited, script, count, script->ops->len);
    return edited;
}
