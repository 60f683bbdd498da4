#include "model.h"

#include <inttypes.h>

/* The items that did not fit their rows' tails, cut down to what is left of them. */
typedef struct {
    Item *items;
    int64_t *link_slots;
    int64_t count;
    int64_t slots; /* of their overflow segments */
} Rests;

static bool fill_tail(CbstModel *model, Item item, Rests *rests)
{
    CbstModelNode *node = &model->nodes.all[item.id].fields;
    int64_t next = (int64_t)node->tail_base + node->occupancy, room = (int64_t)node->tail_capacity - node->occupancy;
    if (room < 0 && !model->policy.clamps_room)
        return model_undefined(model, "key %d holds %d values in a tail for %d", node->key, node->occupancy,
                               node->tail_capacity);
    room = larger_of(room, 0);
    model_trust_occupancy(model, node);
    if (item.count <= room) {
        int32_t *slots = model_write_item(model, next, item.count + 1, &item);
        if (!slots)
            return false;
        slots[item.count] = CBST_MODEL_END;
        node->occupancy += (int32_t)item.count;
        return true;
    }
    if (room > 0 && !model_write_item(model, next, room, &(Item){ item.values, room }))
        return false;
    node->occupancy = node->tail_capacity;
    rests->link_slots[rests->count] = next + room;
    rests->items[rests->count++] = (Item){ item.values + room, item.count - room, item.id };
    rests->slots += padded_slots(item.count - room);
    return true;
}

/* One pass over the items, whose place the rests take. */
static bool fill_tails(CbstModel *model, Rests *rests)
{
    int64_t count = rests->count;
    model_count_launches(model, model->outcome.fill_launches, rests->items, count);
    rests->count = rests->slots = 0;
    for (int64_t i = 0; i < count; i++)
        if (rests->items[i].id != NO_NODE && !fill_tail(model, rests->items[i], rests))
            return false;
    return rests->slots <= INT32_MAX || model_undefined(model, "the overflow segments need more than 2^31 - 1 slots");
}

static bool append_rests(CbstModel *model, const Rests *rests)
{
    for (int64_t i = 0; i < rests->count; i++) {
        const Item *rest = &rests->items[i];
        int64_t base = model->payload.bump;
        int32_t *link = NULL;
        if (!model_append_segment(model, rest, padded_slots(rest->count)) ||
            !(link = model_slots(model, rests->link_slots[i], 1)))
            return false;
        *link = (int32_t)-base;
        set_tail(&model->nodes.all[rest->id].fields, base, padded_slots(rest->count), rest->count);
    }
    return true;
}

static bool fill(CbstModel *model, Rests *rests)
{
    const Payload *payload = &model->payload;
    if (!fill_tails(model, rests))
        return false;
    if (model->nodes.count == 0)
        return true;
    if (payload->bump + rests->slots > payload->capacity && model->policy.compacts &&
        (!model_compact(model) || !fill_tails(model, rests)))
        return false;
    int64_t need = payload->bump + rests->slots;
    if (need > payload->capacity && !model->policy.grows)
        return model_fail(model,
                          "fillCBST [%s]: payload overflow (%" PRId64 " > %" PRId64 "). Increase payloadCapacity.",
                          model->name, need, payload->capacity);
    return model_make_room(model, need) && append_rests(model, rests) && model_keep_headroom(model);
}

const CbstModelOutcome *cbst_model_fill(CbstModel *model, CbstModelBatch batch)
{
    Rests rests = { .count = (int64_t)batch.keys.count };
    if (model_begin(model) && rests.count > 0 && (rests.items = model_open_batch(model, batch)) &&
        (rests.link_slots = model_allocate(model, rests.count, sizeof *rests.link_slots)) &&
        model_find_items(model, batch.keys, rests.items))
        fill(model, &rests);
    free(rests.items);
    free(rests.link_slots);
    return &model->outcome;
}
