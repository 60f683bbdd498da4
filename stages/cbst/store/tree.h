/* A tree, and the run of one call on it. The host keeps the scalars and decides; the arrays stay on the device. */
#pragma once

#include "stages/cbst/store/device.h"

#define BROKEN_TREE "an earlier operation on this tree failed on the device"

/* Device memory that only grows. */
typedef struct {
    void *data;
    size_t bytes;
} Buffer;

enum {
    STORE_TEMPORARIES = 16
};

/* Its trees share the temporaries, so that a call in the steady state allocates nothing. */
typedef struct {
    Device *device;
    Buffer temporaries[STORE_TEMPORARIES];
} Store;

typedef struct {
    Buffer keys, nodes;
} NodeArrays;

typedef struct {
    Store *store;
    EngineCbstPolicy policy;
    Storage storage;
    NodeArrays arrays, spare;
    Buffer counts;
    int64_t records, dead, scratch_items, scratch_payload;
    uint32_t batches;
    bool tangled; /* rows may share slots, so the order of a batch's items matters */
    bool ended, broken;
} Tree;

typedef struct {
    Tree *tree;
    Device *device;
    EngineCbstResult *result;
    Work work;
    Tally tally; /* as last collected */
    int temporaries;
    int64_t items;   /* of the batch */
    Spread spread;   /* enough for its largest item */
    bool odd_values; /* it stores values that read as links or end marks */
    bool compacted;
} Run;

/* What it held is lost if it has to grow. */
void *buffer_reserve(Device *device, Buffer *buffer, size_t bytes);

/* Functions that return false have set the result's status, unless the device has failed. */
Run run_begin(Tree *tree, EngineCbstResult *result);
void *run_temporary(Run *run, int64_t count, size_t size);
const int32_t *run_upload(Run *run, EngineCbstArray array);
void run_clear_tally(Run *run);
void run_flat(Run *run, Job job, int64_t count);
/* For a job that writes to rows in place. */
void run_writers(Run *run, Job job, int64_t count, Spread spread);
void run_teams(Run *run, Job job, int64_t count);
/* Waits for the device and fetches the tally. */
bool run_collect(Run *run);
void run_count_bins(const Run *run, int64_t launches[BIN_COUNT]);
__attribute__((format(printf, 3, 4))) bool run_stop(Run *run, EngineCbstStatus status, const char *format, ...);
/* What the policy means by failing. */
EngineCbstStatus run_failure(const Run *run);

/* Checks a batch, reserves the scratch, uploads it and starts the clock. False also for an empty batch. */
bool batch_begin(Run *run, const EngineCbstOp *op);
/* False, and undefined, for an unbuilt tree. */
bool tree_check_built(Run *run);

/* Zeroed slots for a payload that needs `need` now. */
void payload_allocate(Run *run, Storage *storage, int64_t need);
/* Only raises the capacity. */
bool payload_grow(Run *run, int64_t need);
bool payload_make_room(Run *run, int64_t need);
void payload_keep_headroom(Run *run);
/* Before rows are written in place: tangled ones can reach any slot. */
void payload_prepare(Run *run);

/* Sets `keys` and `nodes` in `storage`. */
void nodes_reserve(Run *run, NodeArrays *arrays, Storage *storage, int64_t count);
/* Makes every node live. */
void nodes_clear_counts(Run *run);
/* Brings the counts of dead nodes up to date. Their total is in the tally once that is collected. */
void nodes_recount(Run *run);

void tree_construct(Run *run, const EngineCbstOp *op);
void tree_rebuild(Run *run, const EngineCbstOp *op);
void tree_insert(Run *run, const EngineCbstOp *op);
void tree_fill(Run *run, const EngineCbstOp *op);
void tree_erase(Run *run, const EngineCbstOp *op);
void tree_unfill(Run *run, const EngineCbstOp *op);
bool tree_compact(Run *run);

bool tree_read_keys(void *tree, int32_t *keys, EngineCbstMessage *error);
bool tree_read_subtree_avail(void *tree, int32_t *counts, EngineCbstMessage *error);
bool tree_read_records(void *tree, EngineCbstRanks nodes, EngineCbstRecord *records, EngineCbstMessage *error);
bool tree_read_rows(void *tree, EngineCbstRanks nodes, int32_t *values, int64_t value_count, EngineCbstMessage *error);
