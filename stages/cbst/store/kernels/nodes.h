/* The complete binary tree over the ranks: lookups, and the counts of dead nodes. Here a position counts from 1, so
 * that the children of `p` are `2p` and `2p + 1`. */
#pragma once

#include "stages/cbst/store/kernels/team.h"

/* The ranks from `first` to before `end`. */
typedef struct {
    int64_t first, root, end;
} Subtree;

/* How many nodes exist among the first `places`, in order, of a tree whose last level is full. */
KERNEL int64_t nodes_among(int64_t count, int64_t places)
{
    return lesser(places, places / 2 + count + 1 - (INT64_C(1) << floor_log2(count)));
}

KERNEL Subtree subtree_at(int64_t count, int64_t position)
{
    int level = floor_log2(position);
    int64_t half = INT64_C(1) << (floor_log2(count) - level),
            place = (2 * (position - (INT64_C(1) << level)) + 1) * half;
    Subtree subtree = { nodes_among(count, place - half), nodes_among(count, place) - 1,
                        nodes_among(count, place + half - 1) };
    return subtree;
}

KERNEL uint32_t bit_of(int64_t rank)
{
    return 1u << rank % WORD_RANKS;
}

KERNEL bool is_dead(const Storage *tree, int64_t rank)
{
    return tree->dead[rank / WORD_RANKS] & bit_of(rank);
}

/* The dead nodes below a rank at the last recount. */
KERNEL int64_t counted_before(const Storage *tree, int64_t rank)
{
    int64_t word = rank / WORD_RANKS;
    return sum_before(tree->counted_up_to, word) + count_bits(tree->counted[word] & (bit_of(rank) - 1));
}

KERNEL void count_word(const Work *work, int64_t word)
{
    const Storage *tree = &work->tree;
    tree->counted_up_to[word] = count_bits(tree->counted[word] = tree->dead[word]);
}

KERNEL int32_t find_by_descent(const Storage *tree, int32_t key)
{
    for (int64_t position = 1; position <= tree->count;) {
        int64_t rank = subtree_at(tree->count, position).root;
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
        Subtree subtree = subtree_at(tree->count, position);
        int64_t left = counted_before(tree, subtree.root) - counted_before(tree, subtree.first);
        bool dead = is_dead(tree, subtree.root);
        if (dead && number == left + 1)
            return subtree.root;
        position = 2 * position + (number > left);
        number -= number > left ? left + dead : 0;
    }
    return NO_NODE;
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
    reset_tail(&work->tree.nodes[rank], 0);
    shared_set_bits(&work->tree.dead[rank / WORD_RANKS], bit_of(rank));
}
