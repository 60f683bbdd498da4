/* Replays one trace on a store in this process, and tells what it finds as it goes. supervisor.h runs this where a
 * store can do no harm, and makes reports of it. */
#pragma once

#include "stages/cbst/replay/counters.h"
#include "stages/cbst/trace/mirror.h"
#include "stages/cbst/trace/tracker.h"

#include <stdatomic.h>

/* All is borrowed, and the three are bound catalog entries. */
typedef struct {
    const Json *fields;
    const Json *policy;  /* NULL: the one that the trace was recorded under */
    const Json *presets; /* for that, the originals' policies by name */
    /* Reads only what the store says that an operation touched. Each tree is still read whole at its end. */
    bool touched_only;
} ReplayRules;

typedef struct {
    char *path;
    /* What its trace set says: an object with `mode` and `hash_only`. NULL leaves it to the trace's header, which
     * can excuse a hash-only rebuild but not the mode `batches`. */
    Json *allowance;
} ReplayTrace;

typedef enum {
    CALL_NONE,
    CALL_OPEN,
    CALL_CREATE_TREE,
    CALL_APPLY,
    CALL_READ,
    CALL_DESTROY_TREE,
    CALL_CLOSE,
    CALL_COUNT,
} StoreCall;

/* How far it has come. It holds no pointer, so that another process can watch it. */
typedef struct {
    atomic_uint calls;
    atomic_int call; /* the StoreCall that is going on */
    OpPlace place;   /* `tree` is 0 outside any tree, and `tree_op` is -1 outside any operation */
    int64_t counters[COUNTER_COUNT];
} ReplayProgress;

void progress_enter(ReplayProgress *progress, StoreCall call);

/* Takes `value`. `list` is "mismatches" or "trees" for an item of those in the report, or "policy" for its name. */
typedef void (*ReplayListener)(const char *list, Json *value, void *data);

/* `progress` must be zeroed. Whatever is wrong with the trace or the store is a mismatch. */
void replay_trace(OpenStore store, const ReplayRules *rules, const ReplayTrace *trace, ReplayProgress *progress,
                  ReplayListener listener, void *data);

/* What an item of "trees" may have as its "verdict". */
extern const char *const tree_verdicts[];

/* An item of "mismatches". `dataset` may be NULL. */
Json *mismatch_new(const OpPlace *place, const char *dataset, const char *field, int64_t key, const char *expected,
                   const char *actual);
