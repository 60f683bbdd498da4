/* The complete binary tree over the ranks: lookups, and the counts of dead nodes. Here a position counts from 1, so
 * that the children of `p` are `2p` and `2p + 1`. */
#pragma once

#include "stages/cbst/store/kernels/team.h"

KERNEL int64_t rank_at(int64_t count, int64_t position)
{
    int height = floor_log2(count), level = floor_log2(position);
    int64_t last_level = count + 1 - (INT64_C(1) << height);
    int64_t in_full_tree = (2 * (position - (INT64_C(1) << level)) + 1) << (height - level);
    return lesser(in_full_tree, in_full_tree - in_full_tree / 2 + last_level) - 1;
}

KERNEL int64_t position_of(int64_t count, int64_t rank)
{
    int64_t leaves = INT64_C(1) << floor_log2(count), last_level = count + 1 - leaves;
    int64_t in_full_tree = rank < 2 * last_level ? rank + 1 : 2 * (rank + 1 - last_level);
    return (2 * leaves + in_full_tree) >> (floor_log2(in_full_tree & -in_full_tree) + 1);
}

KERNEL int32_t find_by_descent(const Storage *tree, int32_t key)
{
    for (int64_t position = 1; position <= tree->count;) {
        int64_t rank = rank_at(tree->count, position);
        if (tree->keys[rank] == key)
            return rank;
        position = 2 * position + (tree->keys[rank] < key);
    }
    return NO_NODE;
}

/* Ascending integers differ by at least 1, so only as many ranks need a search as there are gaps in the keys. */
KERNEL int32_t find_rank(const Storage *tree, int32_t key)
{
    if (!tree->ordered || !tree->count)
        return find_by_descent(tree, key);
    int64_t last = tree->count - 1;
    int64_t low = greater(0, last - ((int64_t)tree->keys[last] - key));
    int64_t high = lesser(last, (int64_t)key - tree->keys[0]);
    while (low <= high) {
        int64_t middle = (low + high) / 2, miss = (int64_t)key - tree->keys[middle];
        if (miss == 0)
            return middle;
        low = miss > 0 ? middle + 1 : greater(low, middle + miss);
        high = miss > 0 ? lesser(high, middle + miss) : middle - 1;
    }
    return NO_NODE;
}

/* The rank of dead node `number`, from 1. Stale counts can lead out of the tree. */
KERNEL int32_t find_dead(const Storage *tree, int64_t number)
{
    for (int64_t position = 1; position <= tree->count;) {
        int64_t left = 2 * position <= tree->count ? tree->subtree[2 * position - 1] : 0;
        if (number <= left) {
            position = 2 * position;
            continue;
        }
        int64_t rank = rank_at(tree->count, position);
        int32_t dead = tree->nodes[rank].avail;
        if (dead && number == left + 1)
            return rank;
        number -= left + dead;
        position = 2 * position + 1;
    }
    return NO_NODE;
}

/* A change stops at the frontier, or a whole batch would queue at the root. count_top takes it from there. */
KERNEL void count_dead(const Storage *tree, int64_t rank, int32_t change)
{
    int64_t position = position_of(tree->count, rank);
    for (; position && position / FRONTIER != 1; position /= 2)
        shared_add(&tree->subtree[position - 1], change);
    if (position)
        shared_add(&tree->subtree[tree->count + position - FRONTIER], change);
}

KERNEL void count_top(const Work *work, int64_t index)
{
    int32_t *pending = &work->tree.subtree[work->tree.count + index], change = *pending;
    if (!change)
        return;
    *pending = 0;
    for (int64_t position = FRONTIER + index; position; position /= 2)
        shared_add(&work->tree.subtree[position - 1], change);
}

KERNEL void count_if_dead(const Work *work, int64_t rank)
{
    if (work->tree.nodes[rank].avail)
        count_dead(&work->tree, rank, 1);
}

/* Makes the first segment the one that a fill appends to. */
KERNEL void reset_tail(Node *node, int64_t occupancy)
{
    node->occupancy = occupancy;
    node->tail_base = node->value;
    node->tail_capacity = greater(node->length, 1) - 1;
}

KERNEL Node live_node(int64_t value, int64_t length, int64_t size, int64_t occupancy)
{
    Node node = { 0 };
    node.value = value;
    node.length = length;
    node.size = size;
    reset_tail(&node, occupancy);
    return node;
}

KERNEL void erase_key(const Work *work, int64_t index)
{
    int32_t rank = find_rank(&work->tree, work->keys[index]);
    if (rank == NO_NODE)
        return;
    Node *node = &work->tree.nodes[rank];
    reset_tail(node, 0);
    if (!shared_swap(&node->avail, 1))
        count_dead(&work->tree, rank, 1);
}
