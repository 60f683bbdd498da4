/* construct and rebuild. */
#pragma once

#include "stages/cbst/store/kernels/rows.h"

KERNEL void find_links(const Work *work, int64_t at)
{
    int32_t slot = work->tree.payload[at];
    if (slot < 0 && !is_end_mark(slot))
        work->tally->tangled = 1;
}

KERNEL int32_t given_length(const Work *work, int64_t rank)
{
    return (rank + 1 < work->tree.count ? work->starts[rank + 1] : work->tree.bump) - work->starts[rank];
}

KERNEL int64_t scan_occupancy(const Work *work, Team team, const Node *node)
{
    const Storage *tree = &work->tree;
    for (int64_t seen = 0;; seen += team.size) {
        int64_t offset = seen + team.lane, at = node->value + offset;
        bool stops = offset >= node->tail_capacity || at < 0 || at >= tree->bump || is_end_mark(tree->payload[at]);
        Vote stop = team_vote(team, stops);
        if (!stop.total)
            continue;
        int64_t occupancy = seen + stop.first, last_read = node->value + occupancy;
        if (occupancy < node->tail_capacity && (last_read < 0 || last_read >= tree->capacity))
            report_flaw(work, FLAW_OUTSIDE);
        return occupancy;
    }
}

KERNEL bool keeps_to_its_slots(const Storage *tree, const Node *node)
{
    int64_t end = (int64_t)node->value + node->length;
    return node->value >= 0 && node->length > 0 && end <= tree->bump && is_end_mark(tree->payload[end - 1]) &&
           node->occupancy >= 0 && node->occupancy <= node->tail_capacity;
}

KERNEL int64_t build_node_plan(const Work *work, int64_t rank)
{
    work->tree.keys[rank] = work->keys ? work->keys[rank] : rank + 1;
    if (work->keys && rank && work->keys[rank - 1] >= work->keys[rank])
        work->tally->unordered = 1;
    return work->scans_occupancy ? greater(0, given_length(work, rank)) : 0;
}

KERNEL void build_node(const Work *work, Team team, int64_t rank)
{
    Node node = live_node(work->starts[rank], given_length(work, rank), work->tree.bump, 0);
    if (work->scans_occupancy)
        node.occupancy = scan_occupancy(work, team, &node);
    else if (work->counts)
        node.occupancy = work->counts[rank];
    if (team.lane)
        return;
    work->tree.nodes[rank] = node;
    if (!keeps_to_its_slots(&work->tree, &node))
        work->tally->tangled = 1;
}
