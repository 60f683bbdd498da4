/* Short ways to write a tree, its operations and what it should hold. */
#pragma once

#include "tests/unit/check.h"

#include "stages/cbst/model/include/engine/cbst_model.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbstModel, cbst_model_free)

#define E CBST_MODEL_END
#define NONE ((CbstModelArray){ 0 })
#define OF(...)                                                                                                        \
    ((CbstModelArray){ (const int32_t[]){ __VA_ARGS__ }, sizeof((const int32_t[]){ __VA_ARGS__ }) / sizeof(int32_t) })
#define BATCH(keys, payload, prefix) ((CbstModelBatch){ keys, payload, prefix })

#define assert_status(call, expected) assert_int_equal((call)->status, expected)
#define assert_ok(call) assert_status(call, CBST_MODEL_OK)
#define assert_array(actual, ...) assert_memory_equal(actual, OF(__VA_ARGS__).values, OF(__VA_ARGS__).count * 4)
#define assert_payload(model, ...) assert_string_equal(payload_text(model).text, array_text(OF(__VA_ARGS__)).text)
#define assert_keys(model, ...)                                                                                        \
    assert_string_equal(read_text(model, cbst_model_keys).text, array_text(OF(__VA_ARGS__)).text)
#define assert_counts(model, ...)                                                                                      \
    assert_string_equal(read_text(model, cbst_model_subtree_avail).text, array_text(OF(__VA_ARGS__)).text)
#define assert_tail(model, key, ...) assert_string_equal(tail_text(model, key).text, array_text(OF(__VA_ARGS__)).text)
#define assert_scratch(model, items, values)                                                                           \
    (assert_int_equal(cbst_model_scalars(model).scratch_items, items),                                                 \
     assert_int_equal(cbst_model_scalars(model).scratch_payload, values))

enum {
    MOST_SHOWN = 64,
};

typedef struct {
    char text[MOST_SHOWN * 12];
} Text;

static inline Text array_text(CbstModelArray array)
{
    Text text = { "" };
    for (size_t i = 0, used = 0; i < array.count; i++)
        used += (size_t)g_snprintf(text.text + used, sizeof text.text - used, "%d ", array.values[i]);
    return text;
}

static inline Text payload_text(const CbstModel *model)
{
    int32_t slots[MOST_SHOWN];
    size_t count = (size_t)MIN(cbst_model_scalars(model).bump, MOST_SHOWN);
    for (size_t i = 0; i < count; i++)
        slots[i] = cbst_model_slot(model, (int64_t)i);
    return array_text((CbstModelArray){ slots, count });
}

static inline Text read_text(const CbstModel *model, void (*read)(const CbstModel *, int32_t *))
{
    int32_t values[MOST_SHOWN];
    read(model, values);
    return array_text((CbstModelArray){ values, (size_t)cbst_model_scalars(model).node_count });
}

static inline CbstModelNode node_of(const CbstModel *model, int32_t key)
{
    assert_true(cbst_model_find(model, key) >= 0);
    return cbst_model_node(model, cbst_model_find(model, key));
}

static inline Text tail_text(const CbstModel *model, int32_t key)
{
    CbstModelNode node = node_of(model, key);
    return array_text(OF(node.tail_base, node.tail_capacity, node.occupancy));
}

/* Keys from 1; each row holds its key, in a segment of the given length. */
static inline CbstModel *tree_of(const CbstModelPolicy *policy, int32_t capacity, CbstModelArray lengths)
{
    int32_t keys[MOST_SHOWN], starts[MOST_SHOWN], counts[MOST_SHOWN], flat[MOST_SHOWN] = { 0 }, size = 0;
    for (size_t i = 0; i < lengths.count; i++) {
        starts[i] = size;
        flat[size] = keys[i] = (int32_t)i + 1;
        counts[i] = lengths.values[i] > 1;
        size += lengths.values[i];
        flat[size - 1] = E;
    }
    CbstModel *model = cbst_model_new(policy, "rows", capacity, 4);
    assert_ok(cbst_model_construct(model, (CbstModelArray){ keys, lengths.count },
                                   (CbstModelArray){ starts, lengths.count }, (CbstModelArray){ flat, (size_t)size },
                                   &(CbstModelArray){ counts, lengths.count }));
    return model;
}

/* One item for `key`. */
static inline const CbstModelOutcome *fill_key(CbstModel *model, int32_t key, CbstModelArray values)
{
    return cbst_model_fill(model, BATCH(OF(key), values, OF((int32_t)values.count)));
}

static inline const CbstModelOutcome *unfill_key(CbstModel *model, int32_t key, CbstModelArray values)
{
    return cbst_model_unfill(model, BATCH(OF(key), values, OF((int32_t)values.count)));
}

/* Items of those sizes, whose values are all 9. */
static inline const CbstModelOutcome *insert_sizes(CbstModel *model, CbstModelArray sizes, int32_t *mapping)
{
    int32_t prefix[MOST_SHOWN], payload[2048], total = 0;
    for (size_t i = 0; i < sizes.count; i++)
        prefix[i] = total += sizes.values[i];
    for (int32_t i = 0; i < total; i++)
        payload[i] = 9;
    CbstModelBatch batch = { sizes, { payload, (size_t)total }, { prefix, sizes.count } };
    return cbst_model_insert(model, batch, mapping);
}
