/* The bulk reads. */
#pragma once

#include "stages/cbst/store/kernels/rows.h"

KERNEL void read_subtree(const Work *work, int64_t index)
{
    Subtree subtree = subtree_at(work->tree.count, index + 1);
    work->out[index] = counted_before(&work->tree, subtree.end) - counted_before(&work->tree, subtree.first);
}

KERNEL int64_t asked_rank(const Work *work, int64_t index)
{
    return work->ranks ? work->ranks[index] : index;
}

KERNEL int64_t read_record_plan(const Work *work, int64_t index)
{
    return row_span(&work->tree.nodes[asked_rank(work, index)]);
}

KERNEL void read_record(const Work *work, Team team, int64_t index)
{
    int64_t rank = asked_rank(work, index);
    Node node = work->tree.nodes[rank];
    Row row = walk_row(&work->tree, team, node.value, NULL);
    if (team.lane)
        return;
    work->ends[index] = row.length;
    if (!work->records)
        return;
    EngineCbstRecord *record = &work->records[index];
    record->key = work->tree.keys[rank];
    record->avail = is_dead(&work->tree, rank);
    record->length = node.length;
    record->size = node.size;
    record->occupancy = node.occupancy;
    record->tail_capacity = node.tail_capacity;
    record->value = node.value;
    record->tail_base = node.tail_base;
    record->segments = row.segments;
    record->row_len = row.length;
    record->terminated = row.ending == ENDED_AT_MARK;
}

KERNEL int64_t read_row_plan(const Work *work, int64_t index)
{
    return work->ends[index] - sum_before(work->ends, index);
}

KERNEL void read_row(const Work *work, Team team, int64_t index)
{
    walk_row(&work->tree, team, work->tree.nodes[asked_rank(work, index)].value,
             work->out + sum_before(work->ends, index));
}
