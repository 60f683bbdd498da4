#include "model.h"

enum {
    PHANTOM = -2, /* in place of an id: a free slot that only stale counts know of */
};

typedef struct {
    Item *items; /* a matched one has an id */
    int64_t count;
    int32_t *mapping;
} Insertion;

/* How the originals find dead slot `number`, counted from 1. */
static int64_t descend_to_dead(const Nodes *nodes, int64_t number)
{
    for (int64_t position = 0; position < nodes->count;) {
        int64_t left = 2 * position + 1, id = model_id_at_position(nodes, position);
        int64_t dead_on_left = left < nodes->count ? nodes->subtree_avail[left] : 0;
        if (number <= dead_on_left) {
            position = left;
            continue;
        }
        number -= dead_on_left + nodes->all[id].fields.avail;
        if (number == 0)
            return id;
        position = left + 1;
    }
    return PHANTOM;
}

/* Stale counts still lead to every dead node, and to a phantom of capacity 0 for each reused one. So they matter only
 * to empty items, which come first among the candidates. Returns how many of those were matched. */
static int64_t match_by_stale_counts(Nodes *nodes, Item **candidates, int64_t count)
{
    int64_t matched = 0;
    for (int64_t number = 1; number <= nodes->subtree_avail[0]; number++) {
        if (matched == count || candidates[matched]->count > 0)
            break;
        int64_t id = descend_to_dead(nodes, number);
        if (id != PHANTOM && nodes->all[id].fields.length != 1)
            continue;
        if (id != PHANTOM)
            model_remove_free(nodes, id);
        candidates[matched++]->id = id;
    }
    return matched;
}

static int compare_candidates(const void *a, const void *b)
{
    const Item *left = *(Item *const *)a, *right = *(Item *const *)b;
    if (left->count != right->count)
        return left->count < right->count ? -1 : 1;
    return (left > right) - (left < right);
}

static bool match_best_fit(CbstModel *model, const Insertion *insertion)
{
    Nodes *nodes = &model->nodes;
    int64_t count = smaller_of(insertion->count, nodes->subtree_avail[0]);
    Item **candidates = model_allocate(model, count, sizeof *candidates);
    if (!candidates)
        return false;
    for (int64_t i = 0; i < count; i++)
        candidates[i] = &insertion->items[i];
    qsort(candidates, (size_t)count, sizeof *candidates, compare_candidates);
    for (int64_t i = nodes->uncounted_count > 0 ? match_by_stale_counts(nodes, candidates, count) : 0; i < count; i++)
        if ((candidates[i]->id = model_first_free(nodes, candidates[i]->count + 1)) != NO_NODE)
            model_remove_free(nodes, candidates[i]->id);
    free(candidates);
    return true;
}

static bool reuse_slot(CbstModel *model, const Item *item)
{
    Nodes *nodes = &model->nodes;
    CbstModelNode *node = &nodes->all[item->id].fields;
    int32_t *slots = model_write_item(model, node->value, node->length, item);
    if (!slots)
        return false;
    memset(slots + item->count, 0, (size_t)(node->length - item->count) * sizeof *slots);
    slots[item->count] = CBST_MODEL_END;
    node->avail = 0;
    set_tail(node, node->value, node->length, item->count);
    nodes->uncounted[nodes->uncounted_count++] = (int32_t)item->id;
    model_touch(nodes, item->id);
    return true;
}

static bool reuse_slots(CbstModel *model, const Insertion *insertion)
{
    for (int64_t i = 0; i < insertion->count; i++) {
        const Item *item = &insertion->items[i];
        if (item->id == NO_NODE)
            continue;
        if (item->id != PHANTOM && !reuse_slot(model, item))
            return false;
        insertion->mapping[i] = item->id == PHANTOM ? 0 : model->nodes.all[item->id].fields.key;
        if (model->policy.counts_bins)
            model->outcome.reuse_launches[bin_of(item)] = 1;
    }
    return true;
}

static int64_t surplus_slots(const CbstModel *model, const Item *item)
{
    return (item->count + model->alignment - 1) / model->alignment * model->alignment + 1;
}

/* The dead nodes have been dropped. */
static int64_t next_key(const Nodes *nodes)
{
    if (nodes->count == 0)
        return 1;
    int64_t largest = nodes->all[nodes->end - 1].fields.key;
    for (int64_t id = 0; !nodes->ascending && id < nodes->end; id++)
        if (!nodes->all[id].dropped)
            largest = larger_of(largest, nodes->all[id].fields.key);
    return largest + 1;
}

static bool append_rows(CbstModel *model, const Insertion *insertion, int64_t end)
{
    Nodes *nodes = &model->nodes;
    int64_t key = next_key(nodes);
    for (int64_t i = 0; i < insertion->count; i++) {
        const Item *item = &insertion->items[i];
        if (item->id != NO_NODE)
            continue;
        if (key > INT32_MAX)
            return model_undefined(model, "a new key would be beyond 2^31 - 1");
        CbstModelNode node = {
            .key = (int32_t)key++,
            .value = (int32_t)model->payload.bump,
            .length = (int32_t)surplus_slots(model, item),
            .size = (int32_t)end,
        };
        set_tail(&node, node.value, node.length, item->count);
        if (!model_append_segment(model, item, node.length) || !model_reserve_nodes(model, 1))
            return false;
        model_append_node(nodes, &node);
        model_touch(nodes, nodes->end - 1);
        insertion->mapping[i] = node.key;
    }
    model->record_count = nodes->count;
    return true;
}

static bool add_surplus(CbstModel *model, const Insertion *insertion)
{
    const Payload *payload = &model->payload;
    int64_t slots = 0;
    for (int64_t i = 0; i < insertion->count; i++)
        if (insertion->items[i].id == NO_NODE)
            slots += surplus_slots(model, &insertion->items[i]);
    if (slots == 0)
        return true;
    if (payload->bump + slots > payload->capacity && model->policy.compacts && !model_compact(model))
        return false;
    if (payload->bump + slots > INT32_MAX)
        return model_undefined(model, "the bump pointer would pass 2^31 - 1");
    if (!model_make_room(model, payload->bump + slots))
        return false;
    model_drop_dead_nodes(&model->nodes);
    model->changes.keys = true;
    return append_rows(model, insertion, payload->bump + slots);
}

static bool insert(CbstModel *model, const Insertion *insertion)
{
    if (model->nodes.count == 0)
        return model_fail(model, "an insert needs a tree with records");
    if (!match_best_fit(model, insertion) || !reuse_slots(model, insertion) || !add_surplus(model, insertion))
        return false;
    model_recount(&model->nodes);
    model->changes.subtree_avail = true;
    return model_keep_headroom(model);
}

const CbstModelOutcome *cbst_model_insert(CbstModel *model, CbstModelBatch batch, int32_t *mapping)
{
    Insertion insertion = { .count = (int64_t)batch.keys.count, .mapping = mapping };
    if (model_begin(model) && insertion.count > 0 && (insertion.items = model_open_batch(model, batch)))
        insert(model, &insertion);
    free(insertion.items);
    return &model->outcome;
}
