#include "model.h"

#include <inttypes.h>

static bool check_range(CbstModel *model, int64_t offset, int64_t count)
{
    return (offset >= 0 && offset + count <= model->payload.capacity) ||
           model_undefined(model, "slot %" PRId64 " is outside the payload of %" PRId64 " slots",
                           offset < 0 ? offset : offset + count - 1, model->payload.capacity);
}

int32_t *model_slots(CbstModel *model, int64_t offset, int64_t count)
{
    Payload *payload = &model->payload;
    if (!check_range(model, offset, count))
        return NULL;
    if (offset + count > payload->allocated || !payload->slots) {
        int64_t allocated = smaller_of(2 * (offset + count), INT32_MAX);
        int32_t *slots = model_allocate(model, allocated, sizeof *slots);
        if (!slots)
            return NULL;
        if (payload->slots)
            memcpy(slots, payload->slots, (size_t)payload->written * sizeof *slots);
        free(payload->slots);
        payload->slots = slots;
        payload->allocated = allocated;
    }
    payload->written = larger_of(payload->written, offset + count);
    return payload->slots + offset;
}

int32_t *model_write_item(CbstModel *model, int64_t offset, int64_t count, const Item *item)
{
    int32_t *slots = model_slots(model, offset, count);
    for (int64_t i = 0; slots && i < item->count; i++) {
        slots[i] = item->values[i];
        model->payload.entangled |= is_link(slots[i]);
    }
    return slots;
}

int32_t cbst_model_slot(const CbstModel *model, int64_t offset)
{
    return offset >= 0 && offset < model->payload.written ? model->payload.slots[offset] : 0;
}

bool model_read_slot(CbstModel *model, int64_t offset, int32_t *out_slot)
{
    *out_slot = cbst_model_slot(model, offset);
    return check_range(model, offset, 1);
}

bool model_append_segment(CbstModel *model, const Item *item, int64_t slots)
{
    Payload *payload = &model->payload;
    /* What was never written is 0 already, and a large alignment should cost no memory. */
    int64_t used = smaller_of(slots, payload->written - payload->bump);
    int32_t *segment = model_write_item(model, payload->bump, slots, item);
    if (!segment)
        return false;
    for (int64_t i = item->count; i < used; i++)
        segment[i] = 0;
    segment[slots - 1] = CBST_MODEL_END;
    payload->bump += slots;
    return true;
}

void model_clear_from(CbstModel *model, int64_t offset)
{
    Payload *payload = &model->payload;
    if (offset >= payload->written)
        return;
    memset(payload->slots + offset, 0, (size_t)(payload->written - offset) * sizeof *payload->slots);
    payload->written = offset;
}

bool model_make_room(CbstModel *model, int64_t need)
{
    Payload *payload = &model->payload;
    if (need <= payload->capacity)
        return true;
    if (!model->policy.grows)
        return model_fail(model, "%" PRId64 " slots are needed, and the payload stays at %" PRId64, need,
                          payload->capacity);
    int64_t grown = smaller_of(larger_of(need + need / 4, 3 * payload->capacity / 2), model->policy.max_payload);
    if (need > grown)
        return model_fail(model, "%" PRId64 " slots are needed, and the payload cannot grow beyond %" PRId64, need,
                          grown);
    model_clear_from(model, payload->bump);
    payload->capacity = grown;
    model->outcome.growths++;
    return true;
}

bool model_keep_headroom(CbstModel *model)
{
    const Payload *payload = &model->payload;
    if (!model->policy.headroom || !model->policy.grows || model->outcome.compactions == 0)
        return true;
    return model_make_room(model, smaller_of(payload->bump + payload->capacity / 8, model->policy.max_payload));
}

CbstModelRow cbst_model_row_at(const CbstModel *model, int64_t offset, int32_t *values)
{
    CbstModelRow row = { .segments = 1 };
    int64_t limit = smaller_of(model->payload.bump, model->payload.capacity);
    for (int64_t read = 0; read <= limit && offset >= 0 && offset < limit && !row.terminated; read++) {
        int32_t slot = cbst_model_slot(model, offset++);
        if (slot > 0) {
            if (values)
                values[row.length] = slot;
            row.length++;
        } else if (is_link(slot)) {
            offset = -slot;
            row.segments++;
        } else {
            row.terminated = true;
        }
    }
    return row;
}

void model_trust_occupancy(CbstModel *model, const CbstModelNode *node)
{
    model->payload.entangled |= node->occupancy < 0 || node->occupancy > node->tail_capacity;
}
