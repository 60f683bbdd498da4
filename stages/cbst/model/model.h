/* What the model's files share. A function that returns bool has called model_stop when it returns false. */
#pragma once

#include "include/engine/cbst_model.h"

#include <stdlib.h>
#include <string.h>

enum {
    NO_NODE = -1,
    THREAD_BIN = 0,
};

typedef struct {
    CbstModelNode fields;
    int32_t smaller, larger; /* while it is dead: its children in the treap of free slots */
    bool dropped;
    bool touched; /* by the current operation */
} Node;

/* Nodes are known by their index here, their id. An insert drops nodes from anywhere but adds them only at the end,
 * so dropped ones stay as gaps until they are the majority, and a Fenwick tree of the gaps turns ids into ranks. */
typedef struct {
    Node *all;
    int64_t end; /* of the ids in use */
    int64_t count;
    int64_t room;  /* of every array here; 0 or a power of two */
    int32_t *gaps; /* the Fenwick tree */
    bool ascending;

    int32_t *subtree_avail; /* by heap position; 0 from `count` on */
    int32_t *uncounted;     /* reused nodes that subtree_avail still takes for dead */
    int64_t uncounted_count;
    int32_t free_root;

    int32_t *touched;
    int64_t touched_count;
    int32_t *touched_ranks;
} Nodes;

/* Only a prefix of the capacity takes memory; the rest reads 0. */
typedef struct {
    int32_t *slots;
    int64_t written, allocated;
    int64_t capacity, bump;
    bool entangled; /* rows may share slots, so that a write to one can change any */
} Payload;

struct CbstModel {
    CbstModelPolicy policy;
    char name[128];
    int64_t alignment, record_count, scratch_items, scratch_payload;
    Nodes nodes;
    Payload payload;
    bool ended;
    CbstModelOutcome outcome;
    CbstModelChanges changes;
};

static inline int64_t smaller_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline bool is_end_mark(int32_t slot)
{
    return slot == 0 || slot == CBST_MODEL_END;
}

static inline bool is_link(int32_t slot)
{
    return slot < 0 && slot != CBST_MODEL_END;
}

/* The slots of an overflow segment, or of a compacted row. */
static inline int64_t padded_slots(int64_t values)
{
    return (values + 4) / 4 * 4;
}

static inline void set_tail(CbstModelNode *node, int64_t base, int64_t slots, int64_t occupancy)
{
    node->tail_base = (int32_t)base;
    node->tail_capacity = (int32_t)larger_of(slots - 1, 0);
    node->occupancy = (int32_t)occupancy;
}

static inline int compare_values(const void *a, const void *b)
{
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

/* model.c */
bool model_begin(CbstModel *model);
bool model_stop(CbstModel *model, CbstModelStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define model_undefined(model, ...) model_stop(model, CBST_MODEL_UNDEFINED, __VA_ARGS__)
#define model_fail(model, ...)                                                                                         \
    model_stop(model, (model)->policy.exits ? CBST_MODEL_EXIT : CBST_MODEL_EXCEPTION, __VA_ARGS__)
/* Zeroed; the caller frees it. */
void *model_allocate(CbstModel *model, int64_t count, size_t size);
bool model_check_built(CbstModel *model);

/* batch.c. The `Item`s of a batch are the caller's to free. */
typedef struct {
    const int32_t *values;
    int64_t count;
    int64_t id; /* of its node, or NO_NODE */
} Item;

/* 0, 1 or 2, for an item that a thread, a warp or a block takes. */
static inline int bin_of(const Item *item)
{
    return (item->count >= 32) + (item->count >= 1024);
}

/* Checks the batch and reserves scratch for it. */
Item *model_open_batch(CbstModel *model, CbstModelBatch batch);
/* Gives each item the node of its key, and touches that. */
bool model_find_items(CbstModel *model, CbstModelArray keys, Item *items);
void model_count_launches(const CbstModel *model, int64_t launches[3], const Item *items, int64_t count);

/* payload.c */
/* The slots from `offset` on, to read and write until the next call; NULL if they leave the capacity. */
int32_t *model_slots(CbstModel *model, int64_t offset, int64_t count);
/* The same for slots that start with the item's values. */
int32_t *model_write_item(CbstModel *model, int64_t offset, int64_t count, const Item *item);
bool model_read_slot(CbstModel *model, int64_t offset, int32_t *out_slot);
/* Writes the item, zeros and a final end mark at the bump pointer, and moves that on. */
bool model_append_segment(CbstModel *model, const Item *item, int64_t slots);
void model_clear_from(CbstModel *model, int64_t offset);
bool model_make_room(CbstModel *model, int64_t need);
bool model_keep_headroom(CbstModel *model);
/* Before a write that trusts the node's occupancy. */
void model_trust_occupancy(CbstModel *model, const CbstModelNode *node);

/* nodes.c */
void model_clear_nodes(Nodes *nodes);
bool model_reserve_nodes(CbstModel *model, int64_t more);
void model_append_node(Nodes *nodes, const CbstModelNode *fields);
void model_drop_dead_nodes(Nodes *nodes);
int64_t model_rank_of(const Nodes *nodes, int64_t id);
int64_t model_id_at_rank(const Nodes *nodes, int64_t rank);
int64_t model_id_at_position(const Nodes *nodes, int64_t position);
int64_t model_id_of_key(const Nodes *nodes, int32_t key);
void model_touch(Nodes *nodes, int64_t id);
/* Adds to the counts of dead nodes from this one up to the root. */
void model_count_dead(Nodes *nodes, int64_t id, int32_t change);
void model_recount(Nodes *nodes);

/* free_slots.c: the dead nodes in the order of (length, rank). */
void model_add_free(Nodes *nodes, int64_t id);
void model_remove_free(Nodes *nodes, int64_t id);
/* The first of at least that length, or NO_NODE. */
int64_t model_first_free(const Nodes *nodes, int64_t length);

/* compact.c */
bool model_compact(CbstModel *model);
