/* construct and rebuild. */
#include "model.h"

static bool scan_occupancy(CbstModel *model, CbstModelNode *node)
{
    for (int32_t slot; node->occupancy < node->tail_capacity; node->occupancy++) {
        if (!model_read_slot(model, (int64_t)node->value + node->occupancy, &slot))
            return false;
        if (is_end_mark(slot))
            break;
    }
    return true;
}

static bool load_payload(CbstModel *model, CbstModelArray flat)
{
    Item all = { flat.values, (int64_t)flat.count };
    model_clear_from(model, 0);
    model->payload.entangled = false;
    return model_write_item(model, 0, all.count, &all) != NULL;
}

/* Without `keys` they count from 1. Without `counts` the occupancy is scanned, or else left at 0. */
static bool build(CbstModel *model, const int32_t *keys, CbstModelArray starts, CbstModelArray flat,
                  const int32_t *counts, bool scan)
{
    if (!load_payload(model, flat) || !model_reserve_nodes(model, (int64_t)starts.count))
        return false;
    for (size_t rank = 0; rank < starts.count; rank++) {
        int64_t start = starts.values[rank];
        int64_t end = rank + 1 < starts.count ? starts.values[rank + 1] : (int64_t)flat.count;
        CbstModelNode node = {
            .key = keys ? keys[rank] : (int32_t)rank + 1,
            .value = (int32_t)start,
            .length = (int32_t)(end - start),
            .size = (int32_t)flat.count,
        };
        set_tail(&node, start, node.length, counts ? counts[rank] : 0);
        if (!counts && scan && !scan_occupancy(model, &node))
            return false;
        model->payload.entangled |= start < 0 || end <= start || !is_end_mark(cbst_model_slot(model, end - 1));
        model_append_node(&model->nodes, &node);
    }
    return true;
}

static bool forget_nodes(CbstModel *model, CbstModelArray starts, CbstModelArray flat)
{
    if (starts.count > INT32_MAX || flat.count > INT32_MAX)
        return model_undefined(model, "the rows or their slots do not fit a 32-bit count");
    model_clear_nodes(&model->nodes);
    model->record_count = (int64_t)starts.count;
    model->payload.bump = (int64_t)flat.count;
    model->changes.everything = true;
    return true;
}

static bool construct(CbstModel *model, CbstModelArray keys, CbstModelArray starts, CbstModelArray flat,
                      const CbstModelArray *counts)
{
    if (starts.count != keys.count)
        return model_undefined(model, "there are %zu keys but %zu start offsets", keys.count, starts.count);
    if (counts && counts->count != keys.count)
        return model_undefined(model, "there are %zu keys but %zu row counts", keys.count, counts->count);
    bool fits = (int64_t)flat.count <= model->payload.capacity;
    if (!fits && model->policy.checks_capacity)
        return model_stop(model, CBST_MODEL_EXCEPTION,
                          "constructCBST: payloadCapacity < flatPayloadSize (flat payload does not fit)");
    if (!forget_nodes(model, starts, flat))
        return false;
    if (!fits || keys.count == 0)
        return true;
    model->scratch_items = model->record_count;
    model->scratch_payload = 3 * model->record_count;
    return build(model, keys.values, starts, flat, counts ? counts->values : NULL,
                 model->policy.occupancy != CBST_MODEL_COUNTS_OR_ZERO);
}

const CbstModelOutcome *cbst_model_construct(CbstModel *model, CbstModelArray keys, CbstModelArray starts,
                                             CbstModelArray flat, const CbstModelArray *counts)
{
    if (model_begin(model))
        construct(model, keys, starts, flat, model->policy.occupancy == CBST_MODEL_SCAN ? NULL : counts);
    return &model->outcome;
}

static bool rebuild(CbstModel *model, CbstModelArray starts, CbstModelArray flat, int32_t capacity)
{
    if (!model->policy.has_rebuild)
        return model_stop(model, CBST_MODEL_UNSUPPORTED, "the policy has no rebuild");
    if (!forget_nodes(model, starts, flat))
        return false;
    model->payload.capacity = capacity;
    return starts.count > 0 ? build(model, NULL, starts, flat, NULL, true) : model_fail(model, "a rebuild needs a row");
}

const CbstModelOutcome *cbst_model_rebuild(CbstModel *model, CbstModelArray starts, CbstModelArray flat,
                                           int32_t capacity)
{
    if (model_begin(model))
        rebuild(model, starts, flat, capacity);
    return &model->outcome;
}
