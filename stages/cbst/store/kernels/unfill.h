/* unfill. The number of listed values decides the form, as in the originals; the row's length decides the team. */
#pragma once

#include "stages/cbst/store/kernels/rows.h"

/* The values to remove. A long list is hashed, or removing much of a long row would take quadratic time. */
typedef struct {
    const int32_t *values;
    int64_t count;
    int32_t *table; /* twice `count` entries, or NULL */
} Listed;

/* A segment being packed to its front. */
typedef struct {
    int32_t *slots;
    int64_t read, kept;
} Packing;

KERNEL int64_t first_probe(const Listed *listed, int32_t value)
{
    uint32_t hash = (uint32_t)value * 0x9e3779b1u;
    hash = (hash ^ hash >> 16) * 0x85ebca6bu;
    return (uint64_t)hash * (uint64_t)(2 * listed->count) >> 32;
}

KERNEL int64_t next_probe(const Listed *listed, int64_t probe)
{
    return probe + 1 < 2 * listed->count ? probe + 1 : 0;
}

KERNEL Listed list_values(const Work *work, Team team, int64_t index)
{
    int64_t start = item_start(work, index);
    Listed listed = { work->values + start, item_size(work, index), NULL };
    if (bin_of(listed.count) == BIN_THREAD)
        return listed;
    listed.table = work->table + 2 * start;
    TEAM_EACH (entry, team, 2 * listed.count)
        listed.table[entry] = 0;
    team_sync(team);
    TEAM_EACH (each, team, listed.count) {
        int32_t value = listed.values[each];
        for (int64_t probe = first_probe(&listed, value); value > 0; probe = next_probe(&listed, probe)) {
            int32_t found = shared_set_if_zero(&listed.table[probe], value);
            if (!found || found == value)
                break;
        }
    }
    team_sync(team);
    return listed;
}

KERNEL bool is_listed(const Listed *listed, int32_t value)
{
    if (listed->table) {
        int64_t probe = first_probe(listed, value);
        while (listed->table[probe] && listed->table[probe] != value)
            probe = next_probe(listed, probe);
        return listed->table[probe] != 0;
    }
    for (int64_t each = 0; each < listed->count; each++)
        if (listed->values[each] == value)
            return true;
    return false;
}

/* Takes the next `width` slots, one for each lane. */
KERNEL void pack(Packing *packing, Team team, const Listed *listed, int32_t slot, int64_t width)
{
    bool survives = team.lane < width && slot > 0 && !is_listed(listed, slot);
    Vote survivors = team_vote(team, survives);
    int64_t to = packing->kept + survivors.before;
    if (survives && to != packing->read + team.lane)
        packing->slots[to] = slot;
    packing->kept += survivors.total;
    packing->read += width;
}

KERNEL void finish_packing(const Packing *packing, Team team, int32_t last)
{
    team_sync(team);
    TEAM_EACH (offset, team, packing->read - packing->kept + 1)
        packing->slots[packing->kept + offset] = offset ? 0 : last;
}

/* Both forms return the new occupancy. */
KERNEL int64_t unfill_flat(const Work *work, Team team, const Listed *listed, const Node *node)
{
    int64_t count = greater(node->occupancy, 0);
    if (!check_inside(work, node->value, count + 1))
        return 0;
    Packing packing = { work->tree.payload + node->value, 0, 0 };
    while (packing.read < count) {
        int64_t width = lesser(team.size, count - packing.read);
        pack(&packing, team, listed, team.lane < width ? packing.slots[packing.read + team.lane] : 0, width);
    }
    finish_packing(&packing, team, ENGINE_CBST_END);
    return packing.kept;
}

KERNEL int64_t unfill_chain(const Work *work, Team team, const Listed *listed, int64_t at)
{
    for (int64_t reads_left = work->tree.held; reads_left >= 0;) {
        if (!check_inside(work, at, 1))
            return 0;
        Packing packing = { work->tree.payload + at, 0, 0 };
        for (int width = team.size; width == team.size;) {
            int64_t offset = packing.read + team.lane;
            int32_t slot = at + offset < work->tree.held ? packing.slots[offset] : 0;
            width = team_vote(team, slot <= 0).first;
            pack(&packing, team, listed, slot, width);
        }
        if (!check_inside(work, at + packing.read, 1))
            return 0;
        int32_t last = packing.slots[packing.read];
        finish_packing(&packing, team, is_end_mark(last) ? ENGINE_CBST_END : last);
        if (is_end_mark(last))
            return packing.kept;
        at = -last;
        reads_left -= packing.read + 1;
    }
    report_flaw(work, FLAW_ENDLESS_CHAIN);
    return 0;
}

KERNEL int64_t unfill_row_plan(const Work *work, int64_t index)
{
    int32_t rank = claim_node(work, index), size = item_size(work, index);
    note_bin(work, size);
    if (rank == NO_NODE)
        return NOTHING_TO_DO;
    work->items[index].rank = rank;
    return greater(size, row_span(&work->tree.nodes[rank]));
}

KERNEL void unfill_row(const Work *work, Team team, int64_t index)
{
    Node *node = &work->tree.nodes[work->items[index].rank], before = *node;
    Listed listed = list_values(work, team, index);
    bool flat = bin_of(listed.count) != BIN_THREAD && before.tail_base == before.value;
    int64_t occupancy =
        flat ? unfill_flat(work, team, &listed, &before) : unfill_chain(work, team, &listed, before.value);
    team_sync(team);
    if (team.lane)
        return;
    node->occupancy = occupancy;
    if (occupancy > before.tail_capacity) /* the end of a dead row's old chain can be longer than its tail */
        work->tally->tangled = 1;
}
