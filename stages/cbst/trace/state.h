/* What is known of one tree, from a trace or from a store. It is brought up to date after each operation, and then
 * tells which keys changed, so that hashing and comparing cost no more than that. A zeroed one is empty.
 *
 * An update is state_begin, then any of state_set_keys, state_set_subtree and state_put, in that order, and
 * state_end. */
#pragma once

#include "stages/cbst/trace/fnv.h"
#include "stages/cbst/trace/format.h"

/* The records of some keys, in key order. */
typedef struct {
    size_t count;
    const Packed32 *columns[COLUMN_COUNT]; /* no row_len is negative */
    const Packed64 *row_hashes;            /* optional */
    const Packed32 *rows;                  /* back to back; NULL if only their hashes are known */
} Records;

typedef struct {
    int32_t rank;
    bool moved; /* the key was there before, with another value, tail_base, tail_capacity or segments */
} Change;

typedef struct {
    size_t count, capacity;
    int32_t *columns[COLUMN_COUNT]; /* by rank, as are the next three */
    uint64_t *row_hashes, *record_hashes;
    int64_t *row_starts; /* in `rows`, or negative */
    Buffer rows;
    size_t row_values;  /* the sum of row_len */
    size_t kept_values; /* those of them that are in `rows` */
    size_t rowless;     /* keys whose row is known by its hash only */
    size_t recordless;  /* keys that have no record yet */
    Buffer subtree;

    /* Since state_begin. */
    bool keys_changed, subtree_changed;
    Buffer changes;
    size_t next_rank; /* after the last record that was put */
} TreeState;

typedef struct {
    uint64_t keys, subtree, state;
} TreeHashes;

void state_clear(TreeState *state);

void state_begin(TreeState *state);
/* The keys that stay keep their records. Fails unless they ascend strictly. */
bool state_set_keys(TreeState *state, const Packed32 *keys, size_t count, GError **error);
void state_set_subtree(TreeState *state, const Packed32 *counts, size_t count);
/* The records may come in several pieces. Fails on a key that is out of order or not in the list. */
bool state_put(TreeState *state, const Records *records, GError **error);
/* Fails if a key is left without a record. */
bool state_end(TreeState *state, GError **error);

/* Hashes the rows and records that changed. Returns the rank of the first row that had been given another hash,
 * or -1. */
int64_t state_hash_changes(TreeState *state);
/* The state hash up to the record hashes. */
uint64_t state_hash_head(const Scalars *after, uint64_t keys_hash, uint64_t subtree_hash);

static inline FnvJob state_keys_job(const TreeState *state)
{
    return (FnvJob){ state->columns[COLUMN_KEY], state->count * sizeof(int32_t), FNV_START };
}

static inline FnvJob state_subtree_job(const TreeState *state)
{
    return (FnvJob){ state->subtree.data, state->subtree.size, FNV_START };
}

static inline FnvJob state_records_job(const TreeState *state, uint64_t head)
{
    return (FnvJob){ state->record_hashes, state->count * sizeof(uint64_t), head };
}

/* By ascending rank. */
static inline const Change *state_changes(const TreeState *state, size_t *out_count)
{
    *out_count = state->changes.size / sizeof(Change);
    return (const Change *)state->changes.data;
}

static inline bool state_has_changed(const TreeState *state)
{
    return state->changes.size > 0 || state->keys_changed || state->subtree_changed;
}

/* NULL if only its hash is known. */
static inline const int32_t *state_row(const TreeState *state, size_t rank)
{
    return state->row_starts[rank] < 0 ? NULL : (const int32_t *)state->rows.data + state->row_starts[rank];
}

/* -1 if there is no such key. */
int64_t state_find(const TreeState *state, int32_t key);

/* For qsort and bsearch. */
int compare_int32(const void *a, const void *b);
