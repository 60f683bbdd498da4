/* What the operations hand to the kernels. Every pointer here is to device memory. Valid C and CUDA C++. */
#pragma once

#include <engine/cbst_store.h>

/* Jobs that take one thread for each index: `void NAME(const Work *, int64_t index)`. */
#define FLAT_JOBS(X)                                                                                                   \
    X(find_links)                                                                                                      \
    X(erase_key)                                                                                                       \
    X(count_word)                                                                                                      \
    X(read_subtree)                                                                                                    \
    X(size_surplus)                                                                                                    \
    X(list_for_match)                                                                                                  \
    X(first_fit)                                                                                                       \
    X(take_slot)                                                                                                       \
    X(keep_live)

/* Jobs that go by degree bin. One thread calls `int64_t NAME_plan(const Work *, int64_t index)`, which returns the
 * slots that the item spans, or NOTHING_TO_DO. A team of that bin then calls `void NAME(const Work *, Team, index)`. */
#define TEAM_JOBS(X)                                                                                                   \
    X(build_node)                                                                                                      \
    X(fill_tail)                                                                                                       \
    X(fill_overflow)                                                                                                   \
    X(unfill_row)                                                                                                      \
    X(reuse_slot)                                                                                                      \
    X(append_row)                                                                                                      \
    X(measure_row)                                                                                                     \
    X(move_row)                                                                                                        \
    X(read_record)                                                                                                     \
    X(read_row)

#define JOB_NAME(name) JOB_##name,
typedef enum {
    FLAT_JOBS(JOB_NAME) TEAM_JOBS(JOB_NAME)
} Job;
#undef JOB_NAME

enum {
    NOTHING_TO_DO = -1,
    NO_NODE = -1,
    WARP_BIN_FROM = 32,
    BLOCK_BIN_FROM = 1024,
    WORD_RANKS = 32,
};

typedef enum {
    BIN_THREAD,
    BIN_WARP,
    BIN_BLOCK,
    BIN_COUNT,
} Bin;

/* Why an operation is undefined. */
typedef enum {
    FLAW_NONE,
    FLAW_REPEATED_KEY,
    FLAW_OUTSIDE,
    FLAW_ENDLESS_CHAIN,
    FLAW_OVERFULL,
    FLAW_EMPTY_DEAD_ROW,
} Flaw;

/* 32 bytes, so that an item costs one memory sector. */
typedef struct __attribute__((aligned(16))) {
    int32_t length, size, occupancy, tail_capacity, value, tail_base;
    int32_t claim; /* the last batch that named it */
} Node;

typedef struct {
    int32_t *payload;
    int32_t *keys; /* by rank */
    Node *nodes;   /* by rank */
    /* A subtree is a range of ranks, so its count of dead nodes is the difference of two running counts. */
    uint32_t *dead;         /* a bit for each rank */
    uint32_t *counted;      /* those bits at the last recount */
    int64_t *counted_up_to; /* for each word, the counted bits in it and before it */
    int64_t count;
    int64_t capacity, bump, alignment;
    int64_t held; /* the slots that exist; the rest of the capacity reads as 0 */
    bool ordered; /* the keys ascend */
} Storage;

/* What the kernels tell the host. */
typedef struct {
    int64_t slots, rows, dead; /* totals of scans */
    int32_t flaw, tangled, unordered, largest_key;
    int32_t bins[BIN_COUNT]; /* 1 if an item fell into it */
} Tally;

typedef struct {
    int32_t rank;
    int32_t first; /* fill: the first of its values that has no place yet */
    int64_t link;  /* fill: the slot that is to link to its overflow segment */
} Item;

typedef struct {
    Storage tree;
    Storage next; /* the arrays that will replace the tree's */
    Tally *tally;

    const int32_t *keys, *values, *prefix, *starts, *counts, *ranks; /* the inputs; NULL if there are none */
    Item *items;
    int64_t *ends;     /* for each index its slots, then their running sum */
    int64_t *ordinals; /* insert: for each item 1 if it is surplus, then the running sum */
    int32_t *table;    /* unfill: two entries for each listed value */

    uint64_t *order;     /* insert: the candidates by size, then the dead slots by length */
    int32_t *dead_ranks; /* by the slot's number */
    int64_t *lead;       /* for each candidate, by how much the place of its slot exceeds its own */
    int64_t candidates, dead;

    int32_t *out; /* the mapping, or what a read asks for */
    EngineCbstRecord *records;

    int32_t claim;
    bool scans_occupancy, clamps_room, second_pass;
} Work;
