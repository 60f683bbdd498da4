#include "model.h"

/* The values that each node keeps, by id, and the slots of all rows together. */
static bool measure_rows(CbstModel *model, int32_t *counts, int64_t *out_total)
{
    *out_total = 0;
    for (int64_t id = 0; id < model->nodes.end; id++) {
        const CbstModelNode *node = &model->nodes.all[id].fields;
        if (model->nodes.all[id].dropped)
            continue;
        if (node->avail && node->length <= 0)
            return model_undefined(model, "dead key %d has no slot for its end mark", node->key);
        if (node->avail) {
            *out_total += node->length;
            continue;
        }
        CbstModelRow row = cbst_model_row_at(model, node->value, NULL);
        if (row.length + row.segments - 1 > model->payload.bump)
            return model_undefined(model, "the chain of key %d never ends", node->key);
        counts[id] = (int32_t)row.length;
        *out_total += padded_slots(row.length);
    }
    return true;
}

static void lay_out_rows(CbstModel *model, const int32_t *counts, int32_t *packed)
{
    int64_t offset = 0;
    for (int64_t id = 0; id < model->nodes.end; id++) {
        CbstModelNode *node = &model->nodes.all[id].fields;
        if (model->nodes.all[id].dropped)
            continue;
        if (!node->avail) {
            cbst_model_row_at(model, node->value, packed + offset);
            node->length = (int32_t)padded_slots(counts[id]);
        }
        packed[offset + counts[id]] = CBST_MODEL_END;
        node->value = (int32_t)offset;
        set_tail(node, offset, node->length, counts[id]);
        offset += node->length;
    }
}

static bool repack(CbstModel *model, const int32_t *counts, int64_t total)
{
    int64_t rewritten = larger_of(total, model->payload.bump);
    int32_t *slots = model_slots(model, 0, rewritten);
    int32_t *packed = slots ? model_allocate(model, rewritten, sizeof *packed) : NULL;
    if (!packed)
        return false;
    lay_out_rows(model, counts, packed);
    memcpy(slots, packed, (size_t)rewritten * sizeof *slots);
    free(packed);
    model->payload.bump = total;
    model->payload.entangled = false;
    model->changes.everything = true;
    model->outcome.compactions++;
    return true;
}

bool model_compact(CbstModel *model)
{
    int64_t total;
    int32_t *counts = model_allocate(model, model->nodes.end, sizeof *counts);
    bool compacted =
        counts && measure_rows(model, counts, &total) && model_make_room(model, total) && repack(model, counts, total);
    free(counts);
    return compacted;
}

const CbstModelOutcome *cbst_model_compact(CbstModel *model)
{
    if (!model_begin(model))
        return &model->outcome;
    if (!model->policy.has_compact)
        model_stop(model, CBST_MODEL_UNSUPPORTED, "the policy has no compact");
    else if (model->nodes.count > 0)
        model_compact(model);
    return &model->outcome;
}
