/* Rebuilds the state of a trace's trees from their digests, and checks every recorded hash against it. A failed check
 * means that the trace contradicts itself.
 *
 * The hashes that run over a whole tree wait until several can be computed side by side, so a fault may be told some
 * operations after its own. */
#pragma once

#include "stages/cbst/trace/reader.h"

/* A zeroed one is a tree before its first operation. */
typedef struct {
    TreeState state;
    bool has_state; /* it has had a digest, and no operation since lacked one */
    TreeHashes hashes;
} TrackedTree;

/* An operation, as a report names it. */
typedef struct {
    int64_t index, seq, tree, tree_op;
    uint64_t offset;
    EngineCbstOpKind kind;
} OpPlace;

typedef void (*TrackerFault)(const OpPlace *place, const char *cause, void *data);

typedef struct Tracker Tracker;

Tracker *tracker_new(TrackerFault tell, void *data);
void tracker_free(Tracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracker, tracker_free)

/* False after a fault that was found at once; the tree is then of no more use. */
bool tracker_advance(Tracker *tracker, TrackedTree *tree, const TraceOp *op, const OpPlace *place);
/* Does the checks that are waiting. */
void tracker_flush(Tracker *tracker);
