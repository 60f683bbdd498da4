/* insert.
 *
 * The best fit is a sort and a scan. With candidates and slots both in ascending order, candidate i takes the later of
 * the first slot that fits it and the slot after its predecessor's. That is slot i + max(first fit of j - j) over all
 * j up to i. */
#pragma once

#include "stages/cbst/store/kernels/rows.h"

/* One sort orders both lists: slots come after candidates, and ties go by number. */
KERNEL uint64_t sort_entry(bool is_slot, int64_t size, int64_t number)
{
    return (uint64_t)is_slot << 63 | (uint64_t)size << 32 | (uint64_t)number;
}

KERNEL int64_t entry_size(uint64_t entry)
{
    return entry >> 32 & INT32_MAX;
}

KERNEL int64_t entry_number(uint64_t entry)
{
    return entry & UINT32_MAX;
}

/* Every item is surplus until it is matched. */
KERNEL void size_surplus(const Work *work, int64_t index)
{
    int64_t alignment = work->tree.alignment;
    work->ends[index] = (item_size(work, index) + alignment - 1) / alignment * alignment + 1;
    work->ordinals[index] = 1;
    work->items[index].rank = NO_NODE;
}

KERNEL void list_for_match(const Work *work, int64_t index)
{
    if (index < work->candidates) {
        work->order[index] = sort_entry(false, item_size(work, index), index);
        return;
    }
    int64_t number = index - work->candidates;
    int32_t rank = work->dead_ranks[number] = find_dead(&work->tree, number + 1);
    /* A slot that stale counts have invented holds an empty row. */
    work->order[index] = sort_entry(true, rank == NO_NODE ? 1 : greater(work->tree.nodes[rank].length, 0), number);
}

KERNEL void first_fit(const Work *work, int64_t candidate)
{
    const uint64_t *slots = work->order + work->candidates;
    int64_t size = entry_size(work->order[candidate]), low = 0, high = work->dead;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (entry_size(slots[middle]) > size)
            high = middle;
        else
            low = middle + 1;
    }
    work->lead[candidate] = low - candidate;
}

KERNEL void take_slot(const Work *work, int64_t candidate)
{
    int64_t place = candidate + work->lead[candidate], index = entry_number(work->order[candidate]);
    if (place >= work->dead)
        return;
    int32_t rank = work->dead_ranks[entry_number(work->order[work->candidates + place])];
    note_bin(work, item_size(work, index));
    work->items[index].rank = rank;
    work->ends[index] = work->ordinals[index] = 0;
    work->out[index] = rank == NO_NODE ? 0 : work->tree.keys[rank];
}

KERNEL int64_t reuse_slot_plan(const Work *work, int64_t index)
{
    int32_t rank = work->items[index].rank;
    return rank == NO_NODE ? NOTHING_TO_DO : work->tree.nodes[rank].length;
}

KERNEL void reuse_slot(const Work *work, Team team, int64_t index)
{
    int32_t rank = work->items[index].rank;
    Node *node = &work->tree.nodes[rank];
    int64_t size = item_size(work, index);
    if (!check_inside(work, node->value, node->length))
        return;
    write_segment(team, work->tree.payload + node->value, node->length, work->values + item_start(work, index), size,
                  size);
    if (team.lane)
        return;
    shared_clear_bits(&work->tree.dead[rank / WORD_RANKS], bit_of(rank));
    reset_tail(node, size);
}

KERNEL int64_t live_nodes(const Work *work)
{
    return work->tree.count - work->tally->dead;
}

KERNEL void keep_live(const Work *work, int64_t rank)
{
    if (is_dead(&work->tree, rank))
        return;
    int64_t to = rank - counted_before(&work->tree, rank);
    work->next.nodes[to] = work->tree.nodes[rank];
    work->next.keys[to] = work->tree.keys[rank];
    if (!work->tree.ordered || to + 1 == live_nodes(work))
        shared_raise(&work->tally->largest_key, work->tree.keys[rank]);
}

KERNEL int64_t append_row_plan(const Work *work, int64_t index)
{
    int64_t slots = work->ends[index] - sum_before(work->ends, index);
    return slots ? slots : (int64_t)NOTHING_TO_DO;
}

KERNEL void append_row(const Work *work, Team team, int64_t index)
{
    const Tally *tally = work->tally;
    int64_t start = sum_before(work->ends, index), slots = work->ends[index] - start, at = work->tree.bump + start;
    int64_t size = item_size(work, index), ordinal = work->ordinals[index], rank = live_nodes(work) + ordinal - 1;
    write_segment(team, work->tree.payload + at, slots, work->values + item_start(work, index), size, slots - 1);
    if (team.lane)
        return;
    work->next.nodes[rank] = live_node(at, slots, work->tree.bump + tally->slots, size);
    work->out[index] = work->next.keys[rank] = (live_nodes(work) ? tally->largest_key : 0) + ordinal;
}
