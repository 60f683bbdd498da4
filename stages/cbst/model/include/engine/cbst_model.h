/* A sequential model of one ESCHER CBST: a map from integer keys to rows of positive integers.
 *
 * It predicts, from the inputs alone, what ESCHER-GPU or MOSP_ESCHER does under the matching policy. Where they race
 * or corrupt memory it answers CBST_MODEL_UNDEFINED. It needs only libc: link with -lengine-cbst-model. A model belongs
 * to one thread at a time, and borrows its arguments only for the call. */
#ifndef ENGINE_CBST_MODEL_H
#define ENGINE_CBST_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CBST_MODEL_END INT32_MIN /* ends a row, as 0 does; any other negative slot -q continues it at offset q */

typedef enum {
    CBST_MODEL_SCAN,
    CBST_MODEL_COUNTS_OR_ZERO,
    CBST_MODEL_COUNTS_OR_SCAN,
} CbstModelOccupancy;

typedef struct {
    bool grows;
    bool compacts;
    bool headroom;
    bool geometric_scratch;
    bool checks_capacity;
    bool clamps_room;
    bool has_rebuild;
    bool has_compact;
    bool counts_bins;
    bool exits;
    CbstModelOccupancy occupancy;
    int32_t max_payload;
} CbstModelPolicy;

extern const CbstModelPolicy cbst_model_escher_gpu, cbst_model_mosp_escher, cbst_model_dyng_default;

typedef struct CbstModel CbstModel;

/* NULL without memory. The name appears only in reasons. An alignment that is not positive means 4. */
CbstModel *cbst_model_new(const CbstModelPolicy *policy, const char *name, int32_t capacity, int32_t alignment);
void cbst_model_free(CbstModel *model);

typedef enum {
    CBST_MODEL_OK,
    CBST_MODEL_EXCEPTION,   /* earlier changes stay, and the tree is still usable */
    CBST_MODEL_UNSUPPORTED, /* the policy lacks this operation; nothing changed */
    /* After these three, every operation is undefined. */
    CBST_MODEL_EXIT,
    CBST_MODEL_UNDEFINED,
    CBST_MODEL_NO_MEMORY,
} CbstModelStatus;

/* Of one operation. It is the model's, and lasts until the next. */
typedef struct {
    CbstModelStatus status;
    char reason[256];
    int growths, compactions;
    int64_t fill_launches[3], reuse_launches[3], unfill_launches[3]; /* for the thread, warp and block bins */
} CbstModelOutcome;

typedef struct {
    const int32_t *values;
    size_t count;
} CbstModelArray;

/* Item i holds the payload from prefix[i - 1], or 0, up to prefix[i]. */
typedef struct {
    CbstModelArray keys, payload, prefix;
} CbstModelBatch;

/* `counts` is optional. */
const CbstModelOutcome *cbst_model_construct(CbstModel *model, CbstModelArray keys, CbstModelArray starts,
                                             CbstModelArray flat, const CbstModelArray *counts);
const CbstModelOutcome *cbst_model_rebuild(CbstModel *model, CbstModelArray starts, CbstModelArray flat,
                                           int32_t capacity);
/* The model picks the keys, and writes one for each item to `mapping`. */
const CbstModelOutcome *cbst_model_insert(CbstModel *model, CbstModelBatch batch, int32_t *mapping);
const CbstModelOutcome *cbst_model_fill(CbstModel *model, CbstModelBatch batch);
const CbstModelOutcome *cbst_model_erase(CbstModel *model, CbstModelArray keys);
const CbstModelOutcome *cbst_model_unfill(CbstModel *model, CbstModelBatch batch);
const CbstModelOutcome *cbst_model_compact(CbstModel *model);

typedef struct {
    int64_t capacity;
    int64_t bump; /* the first unused slot */
    int64_t record_count;
    int64_t node_count; /* the record count, but 0 in an unbuilt tree */
    int64_t dead_count; /* what the root counts; -1 without nodes */
    int64_t alignment;
    int64_t scratch_items, scratch_payload;
    int64_t device_bytes;
} CbstModelScalars;

typedef struct {
    int32_t key;
    int32_t avail;  /* 1 if erased */
    int32_t value;  /* the offset of the row's first segment */
    int32_t length; /* that segment's slots */
    int32_t size;   /* the bump pointer after the operation that made the node */
    int32_t tail_base, tail_capacity, occupancy;
} CbstModelNode;

typedef struct {
    int64_t length;
    int64_t segments;
    bool terminated;
} CbstModelRow;

CbstModelScalars cbst_model_scalars(const CbstModel *model);
/* A node's rank is its index in key order, below node_count. cbst_model_find gives -1 for an absent key. */
int64_t cbst_model_find(const CbstModel *model, int32_t key);
CbstModelNode cbst_model_node(const CbstModel *model, int64_t rank);
/* Writes the row to `values`, unless that is NULL. */
CbstModelRow cbst_model_row(const CbstModel *model, int64_t rank, int32_t *values);
/* For reading a whole tree, faster than by ranks: the nodes in key order, from a `cursor` that starts at 0. There must
 * be one left. The row of such a node starts at its `value`. */
CbstModelNode cbst_model_next_node(const CbstModel *model, int64_t *cursor);
CbstModelRow cbst_model_row_at(const CbstModel *model, int64_t offset, int32_t *values);
/* Each fills node_count entries: the keys by rank, and the counts of dead nodes by heap position. */
void cbst_model_keys(const CbstModel *model, int32_t *keys);
void cbst_model_subtree_avail(const CbstModel *model, int32_t *counts);
int32_t cbst_model_slot(const CbstModel *model, int64_t offset);

/* What the last operation may have changed. */
typedef struct {
    bool everything;
    bool keys, subtree_avail;
    CbstModelArray ranks; /* of new and changed nodes, ascending; the model's, until the next operation */
} CbstModelChanges;

CbstModelChanges cbst_model_changes(CbstModel *model);

/* The layout of `count` nodes: a complete binary tree in heap order, whose in-order walk is the key order. */
int64_t cbst_model_rank_at(int64_t position, int64_t count);
int64_t cbst_model_position_of(int64_t rank, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
