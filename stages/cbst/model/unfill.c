#include "model.h"

/* Packs the positive, unlisted values among `count` slots to the front, and puts `closing` and then zeros up to and
 * including the slot after them. `listed` is sorted. */
static bool pack_segment(CbstModel *model, CbstModelNode *node, int64_t base, int64_t count, const Item *listed,
                         int32_t closing)
{
    int32_t *slots = model_slots(model, base, count + 1);
    if (!slots)
        return false;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (slots[i] > 0 && !bsearch(&slots[i], listed->values, (size_t)listed->count, sizeof *slots, compare_values))
            slots[kept++] = slots[i];
    slots[kept] = closing;
    memset(slots + kept + 1, 0, (size_t)(count - kept) * sizeof *slots);
    node->occupancy = (int32_t)kept;
    return true;
}

static bool unfill_chain(CbstModel *model, CbstModelNode *node, const Item *listed)
{
    /* Packing can break a cycle on its first round, but not on a later one. */
    int64_t allowance = 2 * (model->payload.written + 1);
    for (int64_t base = node->value; allowance > 0;) {
        int64_t count = 0;
        int32_t closing;
        do {
            if (!model_read_slot(model, base + count, &closing))
                return false;
        } while (closing > 0 && ++count);
        if (!pack_segment(model, node, base, count, listed, is_link(closing) ? closing : CBST_MODEL_END))
            return false;
        if (!is_link(closing))
            return true;
        base = -closing;
        allowance -= count + 1;
    }
    return model_undefined(model, "the chain of key %d never ends", node->key);
}

static bool unfill_row(CbstModel *model, const Item *item, int32_t *sorted)
{
    CbstModelNode *node = &model->nodes.all[item->id].fields;
    if (item->count > 0)
        memcpy(sorted, item->values, (size_t)item->count * sizeof *sorted);
    qsort(sorted, (size_t)item->count, sizeof *sorted, compare_values);
    Item listed = { sorted, item->count };
    if (bin_of(item) == THREAD_BIN || node->tail_base != node->value)
        return unfill_chain(model, node, &listed);
    model_trust_occupancy(model, node);
    return pack_segment(model, node, node->value, larger_of(node->occupancy, 0), &listed, CBST_MODEL_END);
}

static void unfill(CbstModel *model, const Item *items, int64_t count)
{
    model_count_launches(model, model->outcome.unfill_launches, items, count);
    int64_t longest = 0;
    for (int64_t i = 0; i < count; i++)
        longest = larger_of(longest, items[i].count);
    int32_t *sorted = model_allocate(model, longest, sizeof *sorted);
    for (int64_t i = 0; sorted && i < count; i++)
        if (items[i].id != NO_NODE && !unfill_row(model, &items[i], sorted))
            break;
    free(sorted);
}

const CbstModelOutcome *cbst_model_unfill(CbstModel *model, CbstModelBatch batch)
{
    Item *items = NULL;
    if (model_begin(model) && batch.keys.count > 0 && (items = model_open_batch(model, batch)) &&
        model_find_items(model, batch.keys, items))
        unfill(model, items, (int64_t)batch.keys.count);
    free(items);
    return &model->outcome;
}
