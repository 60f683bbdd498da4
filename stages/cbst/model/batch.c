#include "model.h"

static bool check_prefix(CbstModel *model, CbstModelBatch batch)
{
    if (batch.prefix.count != batch.keys.count)
        return model_undefined(model, "the batch has %zu keys but %zu prefix sums", batch.keys.count,
                               batch.prefix.count);
    int32_t before = 0;
    for (size_t i = 0; i < batch.prefix.count; before = batch.prefix.values[i++])
        if (batch.prefix.values[i] < before)
            return model_undefined(model, "prefix sum %zu falls from %d to %d", i, before, batch.prefix.values[i]);
    return (size_t)before <= batch.payload.count ||
           model_undefined(model, "the prefix sums reach %d, but the payload has %zu values", before,
                           batch.payload.count);
}

static int64_t grow_geometrically(int64_t size, int64_t first_size, int64_t need)
{
    if (size == 0)
        size = first_size;
    while (size < need)
        size += size / 2 + 1;
    return size;
}

static void reserve_scratch(CbstModel *model, int64_t items, int64_t values)
{
    if (!model->policy.geometric_scratch) {
        model->scratch_items = larger_of(model->scratch_items, items);
        model->scratch_payload = larger_of(model->scratch_payload, values);
    } else if (items > model->scratch_items || values > model->scratch_payload) {
        model->scratch_items = grow_geometrically(model->scratch_items, 1, items);
        model->scratch_payload = grow_geometrically(model->scratch_payload, 4, values);
    }
}

Item *model_open_batch(CbstModel *model, CbstModelBatch batch)
{
    if (!model_check_built(model) || !check_prefix(model, batch))
        return NULL;
    reserve_scratch(model, (int64_t)batch.keys.count, (int64_t)batch.payload.count);
    Item *items = model_allocate(model, (int64_t)batch.keys.count, sizeof *items);
    for (size_t i = 0; items && i < batch.keys.count; i++) {
        int32_t start = i > 0 ? batch.prefix.values[i - 1] : 0;
        const int32_t *values = start > 0 ? batch.payload.values + start : batch.payload.values;
        items[i] = (Item){ values, batch.prefix.values[i] - start, NO_NODE };
    }
    return items;
}

bool model_find_items(CbstModel *model, CbstModelArray keys, Item *items)
{
    for (size_t i = 0; i < keys.count; i++) {
        items[i].id = model_id_of_key(&model->nodes, keys.values[i]);
        if (items[i].id == NO_NODE)
            continue;
        if (model->nodes.all[items[i].id].touched)
            return model_undefined(model, "two items name key %d, and their threads would race", keys.values[i]);
        model_touch(&model->nodes, items[i].id);
    }
    return true;
}

void model_count_launches(const CbstModel *model, int64_t launches[3], const Item *items, int64_t count)
{
    bool used[3] = { false };
    for (int64_t i = 0; model->policy.counts_bins && i < count; i++)
        used[bin_of(&items[i])] = true;
    for (int bin = 0; bin < 3; bin++)
        launches[bin] += used[bin];
}
