/* A treap, so that a best fit costs the logarithm of the dead nodes and not their number. */
#include "model.h"

static uint64_t priority_of(int64_t id)
{
    uint64_t mixed = (uint64_t)id * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static bool comes_before(const Nodes *nodes, int64_t id, int64_t other)
{
    int32_t length = nodes->all[id].fields.length, other_length = nodes->all[other].fields.length;
    return length != other_length ? length < other_length : id < other;
}

static int32_t *branch_towards(Nodes *nodes, int64_t from, int64_t id)
{
    return comes_before(nodes, id, from) ? &nodes->all[from].smaller : &nodes->all[from].larger;
}

void model_add_free(Nodes *nodes, int64_t id)
{
    int32_t *place = &nodes->free_root;
    while (*place != NO_NODE && priority_of(*place) > priority_of(id))
        place = branch_towards(nodes, *place, id);
    int32_t *smaller = &nodes->all[id].smaller, *larger = &nodes->all[id].larger;
    for (int32_t rest = *place; rest != NO_NODE;) {
        int32_t **side = comes_before(nodes, rest, id) ? &smaller : &larger;
        **side = rest;
        *side = branch_towards(nodes, rest, id);
        rest = **side;
    }
    *smaller = *larger = NO_NODE;
    *place = (int32_t)id;
}

void model_remove_free(Nodes *nodes, int64_t id)
{
    int32_t *place = &nodes->free_root;
    while (*place != id)
        place = branch_towards(nodes, *place, id);
    int32_t smaller = nodes->all[id].smaller, larger = nodes->all[id].larger;
    while (smaller != NO_NODE && larger != NO_NODE) {
        int32_t *winner = priority_of(smaller) > priority_of(larger) ? &smaller : &larger;
        *place = *winner;
        place = branch_towards(nodes, *winner, id);
        *winner = *place;
    }
    *place = smaller != NO_NODE ? smaller : larger;
}

int64_t model_first_free(const Nodes *nodes, int64_t length)
{
    int64_t best = NO_NODE;
    for (int64_t id = nodes->free_root; id != NO_NODE;) {
        bool fits = nodes->all[id].fields.length >= length;
        if (fits)
            best = id;
        id = fits ? nodes->all[id].smaller : nodes->all[id].larger;
    }
    return best;
}
