/* fill. Each item first takes the room in its row's tail; a scan then places the overflow segments of the rests.
 * An item that has no rest loses its node, so the second pass, after a compaction, sees only the rests. */
#pragma once

#include "stages/cbst/store/kernels/rows.h"

KERNEL int64_t fill_tail_plan(const Work *work, int64_t index)
{
    Item *item = &work->items[index];
    work->ends[index] = 0;
    if (!work->second_pass) {
        item->rank = claim_node(work, index);
        item->first = item_start(work, index);
    } else if (item->rank == NO_NODE) {
        return NOTHING_TO_DO;
    }
    int64_t size = work->prefix[index] - item->first;
    note_bin(work, size);
    return item->rank == NO_NODE ? (int64_t)NOTHING_TO_DO : size;
}

KERNEL void fill_tail(const Work *work, Team team, int64_t index)
{
    Item item = work->items[index];
    Node *node = &work->tree.nodes[item.rank], before = *node;
    team_sync(team); /* all have read what lane 0 is about to change */

    int64_t size = work->prefix[index] - item.first, at = (int64_t)before.tail_base + before.occupancy;
    int64_t room = (int64_t)before.tail_capacity - before.occupancy;
    if (room < 0 && !work->clamps_room)
        report_flaw(work, FLAW_OVERFULL);
    int64_t taken = lesser(size, greater(room, 0)), rest = size - taken, slots = taken + (rest == 0);
    if (slots && check_inside(work, at, slots))
        write_segment(team, work->tree.payload + at, slots, work->values + item.first, taken, taken);
    if (team.lane)
        return;
    node->occupancy = rest ? before.tail_capacity : before.occupancy + size;
    work->ends[index] = rest ? padded(rest) : 0;
    item.rank = rest ? item.rank : NO_NODE;
    item.first += taken;
    item.link = at + taken;
    work->items[index] = item;
}

/* Does nothing unless all the segments fit, so the host need not wait for their total before it starts this. */
KERNEL int64_t fill_overflow_plan(const Work *work, int64_t index)
{
    if (work->items[index].rank == NO_NODE || work->tree.bump + work->tally->slots > work->tree.held)
        return NOTHING_TO_DO;
    return work->prefix[index] - work->items[index].first;
}

KERNEL void fill_overflow(const Work *work, Team team, int64_t index)
{
    Item item = work->items[index];
    int64_t rest = work->prefix[index] - item.first, slots = padded(rest);
    int64_t at = work->tree.bump + work->ends[index] - slots;
    write_segment(team, work->tree.payload + at, slots, work->values + item.first, rest, slots - 1);
    if (team.lane || !check_inside(work, item.link, 1))
        return;
    work->tree.payload[item.link] = -at;
    Node *node = &work->tree.nodes[item.rank];
    node->tail_base = at;
    node->tail_capacity = slots - 1;
    node->occupancy = rest;
}
