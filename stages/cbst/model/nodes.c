#include "model.h"

void model_clear_nodes(Nodes *nodes)
{
    free(nodes->all);
    free(nodes->gaps);
    free(nodes->subtree_avail);
    free(nodes->uncounted);
    free(nodes->touched);
    free(nodes->touched_ranks);
    *nodes = (Nodes){ .ascending = true, .free_root = NO_NODE };
}

/* A zeroed array of `room` elements takes the place of the old one, and its first `used`. */
static bool enlarge(CbstModel *model, void *array_address, int64_t used, int64_t room, size_t size)
{
    void *old, *larger = model_allocate(model, room, size);
    if (!larger)
        return false;
    memcpy(&old, array_address, sizeof old);
    if (used > 0)
        memcpy(larger, old, (size_t)used * size);
    free(old);
    memcpy(array_address, &larger, sizeof larger);
    return true;
}

bool model_reserve_nodes(CbstModel *model, int64_t more)
{
    Nodes *nodes = &model->nodes;
    if (nodes->end + more <= nodes->room)
        return true;
    if (nodes->end + more > INT32_MAX)
        return model_stop(model, CBST_MODEL_NO_MEMORY, "the model holds fewer than 2^31 nodes");
    int64_t room = larger_of(nodes->room, 1);
    while (room < nodes->end + more)
        room *= 2;
    if (!enlarge(model, &nodes->all, nodes->end, room, sizeof(Node)) ||
        !enlarge(model, &nodes->gaps, nodes->room, room, sizeof(int32_t)) ||
        !enlarge(model, &nodes->subtree_avail, nodes->count, room, sizeof(int32_t)) ||
        !enlarge(model, &nodes->uncounted, nodes->uncounted_count, room, sizeof(int32_t)) ||
        !enlarge(model, &nodes->touched, nodes->touched_count, room, sizeof(int32_t)) ||
        !enlarge(model, &nodes->touched_ranks, 0, room, sizeof(int32_t)))
        return false;
    /* Of the new Fenwick entries, only those that start at id 0 cover a gap. */
    for (int64_t span = room; span > nodes->room; span /= 2)
        nodes->gaps[span - 1] = (int32_t)(nodes->end - nodes->count);
    nodes->room = room;
    return true;
}

void model_append_node(Nodes *nodes, const CbstModelNode *fields)
{
    if (nodes->end > 0 && nodes->all[nodes->end - 1].fields.key >= fields->key)
        nodes->ascending = false;
    nodes->all[nodes->end++] = (Node){ .fields = *fields };
    /* It is 0 already, but a construct should pay for mapping its page, and not the first erase. */
    nodes->subtree_avail[nodes->count++] = 0;
}

int64_t model_rank_of(const Nodes *nodes, int64_t id)
{
    int64_t rank = id;
    for (int64_t end = nodes->count < nodes->end ? id : 0; end > 0; end &= end - 1)
        rank -= nodes->gaps[end - 1];
    return rank;
}

int64_t model_id_at_rank(const Nodes *nodes, int64_t rank)
{
    if (nodes->count == nodes->end)
        return rank;
    int64_t id = 0;
    for (int64_t span = nodes->room / 2; span > 0; span /= 2) {
        int64_t present = span - nodes->gaps[id + span - 1];
        if (present <= rank) {
            rank -= present;
            id += span;
        }
    }
    return id;
}

int64_t model_id_at_position(const Nodes *nodes, int64_t position)
{
    return model_id_at_rank(nodes, cbst_model_rank_at(position, nodes->count));
}

static int64_t descend_to_key(const Nodes *nodes, int32_t key)
{
    for (int64_t position = 0; position < nodes->count;) {
        int64_t id = model_id_at_position(nodes, position);
        if (nodes->all[id].fields.key == key)
            return id;
        position = 2 * position + (key < nodes->all[id].fields.key ? 1 : 2);
    }
    return NO_NODE;
}

int64_t model_id_of_key(const Nodes *nodes, int32_t key)
{
    /* Among keys in any other order the originals' descent misses some, and so must the model. */
    if (!nodes->ascending || nodes->count == 0)
        return descend_to_key(nodes, key);
    /* Keys rise by at least 1 from id to id, which leaves a single candidate where they are consecutive. */
    int64_t last = nodes->end - 1;
    int64_t low = larger_of(0, last - ((int64_t)nodes->all[last].fields.key - key));
    int64_t high = smaller_of(last, (int64_t)key - nodes->all[0].fields.key);
    while (low <= high) {
        int64_t id = (low + high) / 2;
        if (nodes->all[id].fields.key == key)
            return nodes->all[id].dropped ? NO_NODE : id;
        if (nodes->all[id].fields.key < key)
            low = id + 1;
        else
            high = id - 1;
    }
    return NO_NODE;
}

void model_touch(Nodes *nodes, int64_t id)
{
    if (!nodes->all[id].touched)
        nodes->touched[nodes->touched_count++] = (int32_t)id;
    nodes->all[id].touched = true;
}

void model_count_dead(Nodes *nodes, int64_t id, int32_t change)
{
    for (int64_t place = cbst_model_position_of(model_rank_of(nodes, id), nodes->count) + 1; place > 0; place /= 2)
        nodes->subtree_avail[place - 1] += change;
}

void model_recount(Nodes *nodes)
{
    while (nodes->uncounted_count > 0)
        model_count_dead(nodes, nodes->uncounted[--nodes->uncounted_count], -1);
}

static void clear_counts(Nodes *nodes, int64_t position)
{
    if (position >= nodes->count || nodes->subtree_avail[position] == 0)
        return;
    nodes->subtree_avail[position] = 0;
    clear_counts(nodes, 2 * position + 1);
    clear_counts(nodes, 2 * position + 2);
}

static void count_gap(Nodes *nodes, int64_t id, int32_t change)
{
    for (int64_t end = id + 1; end <= nodes->room; end += end & -end)
        nodes->gaps[end - 1] += change;
}

static void drop_free(Nodes *nodes, int64_t id)
{
    if (id == NO_NODE)
        return;
    nodes->all[id].dropped = true;
    nodes->count--;
    count_gap(nodes, id, 1);
    drop_free(nodes, nodes->all[id].smaller);
    drop_free(nodes, nodes->all[id].larger);
}

static void close_gaps(Nodes *nodes)
{
    for (int64_t i = 0; i < nodes->touched_count; i++)
        nodes->touched[i] = (int32_t)model_rank_of(nodes, nodes->touched[i]);
    for (int64_t id = 0, rank = 0; id < nodes->end; id++) {
        if (nodes->all[id].dropped)
            count_gap(nodes, id, -1);
        else
            nodes->all[rank++] = nodes->all[id];
    }
    nodes->end = nodes->count;
}

void model_drop_dead_nodes(Nodes *nodes)
{
    clear_counts(nodes, 0);
    nodes->uncounted_count = 0;
    drop_free(nodes, nodes->free_root);
    nodes->free_root = NO_NODE;
    /* The keys of trailing gaps may be issued again. */
    while (nodes->end > 0 && nodes->all[nodes->end - 1].dropped)
        count_gap(nodes, --nodes->end, -1);
    if (nodes->end > 2 * nodes->count)
        close_gaps(nodes);
}
