/* compact: measure every row, scan, and move the rows into a fresh payload. */
#pragma once

#include "stages/cbst/store/kernels/rows.h"

KERNEL int64_t measure_row_plan(const Work *work, int64_t rank)
{
    const Node *node = &work->tree.nodes[rank];
    if (!is_dead(&work->tree, rank))
        return row_span(node);
    if (node->length <= 0)
        report_flaw(work, FLAW_EMPTY_DEAD_ROW);
    work->ends[rank] = node->length;
    return NOTHING_TO_DO;
}

KERNEL void measure_row(const Work *work, Team team, int64_t rank)
{
    Row row = walk_row(&work->tree, team, work->tree.nodes[rank].value, NULL);
    if (team.lane)
        return;
    if (row.ending == ENDED_NEVER)
        report_flaw(work, FLAW_ENDLESS_CHAIN);
    work->ends[rank] = padded(row.length);
}

KERNEL int64_t move_row_plan(const Work *work, int64_t rank)
{
    return is_dead(&work->tree, rank) ? 0 : work->ends[rank] - sum_before(work->ends, rank);
}

KERNEL void move_row(const Work *work, Team team, int64_t rank)
{
    Node *node = &work->tree.nodes[rank];
    int64_t at = sum_before(work->ends, rank);
    int64_t count =
        is_dead(&work->tree, rank) ? 0 : walk_row(&work->tree, team, node->value, work->next.payload + at).length;
    team_sync(team);
    if (team.lane)
        return;
    work->next.payload[at + count] = ENGINE_CBST_END;
    node->value = at;
    node->length = work->ends[rank] - at;
    reset_tail(node, count);
}
