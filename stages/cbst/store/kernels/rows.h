/* Reading and writing rows as a team, and the items of a batch. */
#pragma once

#include "stages/cbst/store/kernels/nodes.h"

typedef enum {
    ENDED_AT_MARK,
    ENDED_OUTSIDE,
    ENDED_NEVER,
} Ending;

typedef struct {
    int64_t length, segments;
    Ending ending;
} Row;

KERNEL bool is_end_mark(int32_t slot)
{
    return slot == 0 || slot == ENGINE_CBST_END;
}

KERNEL int64_t padded(int64_t values)
{
    return (values + 4) / 4 * 4;
}

/* For choosing a bin: a chain's true length is known only after walking it. */
KERNEL int64_t row_span(const Node *node)
{
    return greater(0, greater(node->length, node->tail_capacity));
}

KERNEL void report_flaw(const Work *work, Flaw flaw)
{
    shared_raise(&work->tally->flaw, flaw);
}

KERNEL bool check_inside(const Work *work, int64_t start, int64_t slots)
{
    if (slots == 0 || (start >= 0 && start + slots <= work->tree.held))
        return true;
    report_flaw(work, FLAW_OUTSIDE);
    return false;
}

/* Follows a row's chain, and copies its values to `out` unless that is NULL. */
KERNEL Row walk_row(const Storage *tree, Team team, int64_t at, int32_t *out)
{
    Row row = { 0, 1, ENDED_OUTSIDE };
    int64_t limit = lesser(tree->bump, tree->capacity), reads_left = limit + 1;
    while (at >= 0 && at < limit && reads_left > 0) {
        int64_t width = lesser(team.size, lesser(limit - at, reads_left));
        int32_t slot = team.lane < width ? tree->payload[at + team.lane] : 0;
        int values = team_vote(team, slot <= 0).first;
        if (out && team.lane < values)
            out[row.length + team.lane] = slot;
        row.length += values;
        reads_left -= values;
        at += values;
        if (values == width)
            continue;
        if (is_end_mark(tree->payload[at])) {
            row.ending = ENDED_AT_MARK;
            return row;
        }
        at = -tree->payload[at];
        row.segments++;
        reads_left--;
    }
    if (reads_left == 0)
        row.ending = ENDED_NEVER;
    return row;
}

/* The values, then zeros, with the end mark in slot `end`. */
KERNEL void write_segment(Team team, int32_t *segment, int64_t slots, const int32_t *values, int64_t count, int64_t end)
{
    TEAM_EACH (slot, team, slots)
        segment[slot] = slot < count ? values[slot] : slot == end ? ENGINE_CBST_END : 0;
}

KERNEL int32_t item_start(const Work *work, int64_t index)
{
    return index ? work->prefix[index - 1] : 0;
}

KERNEL int32_t item_size(const Work *work, int64_t index)
{
    return work->prefix[index] - item_start(work, index);
}

KERNEL void note_bin(const Work *work, int64_t size)
{
    int32_t *seen = &work->tally->bins[bin_of(size)];
    if (!*seen)
        *seen = 1;
}

/* The rank that an item names. Only one item of a batch gets a node, so no two teams ever share one. */
KERNEL int32_t claim_node(const Work *work, int64_t index)
{
    int32_t rank = find_rank(&work->tree, work->keys[index]);
    if (rank == NO_NODE || shared_swap(&work->tree.nodes[rank].claim, work->claim) != work->claim)
        return rank;
    report_flaw(work, FLAW_REPEATED_KEY);
    return NO_NODE;
}
