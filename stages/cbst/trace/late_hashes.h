/* The hashes of an op record that run over a whole tree. The writer leaves their fields blank, and they are filled in
 * for several records at once, side by side. A zeroed LateHashes has none waiting. */
#pragma once

#include "stages/cbst/trace/encoder.h"
#include "stages/cbst/trace/state.h"

enum {
    LATE_OPS = FNV_QUEUE_JOBS / 2, /* each may queue two lists */
};

typedef struct {
    TreeHashes *tree; /* as of its last operation that was filled in */
    Scalars after;
    bool new_keys, new_subtree;
    Blank pre, keys, subtree, state; /* `pre` is 0 in a tree's first operation */
} LateOp;

typedef struct {
    LateOp ops[LATE_OPS];
    FnvQueue lists, states;
} LateHashes;

void late_hashes_clear(LateHashes *late);
/* Copies what it needs of `state`. True if it can take no more before late_hashes_fill. */
bool late_hashes_add(LateHashes *late, const LateOp *op, const TreeState *state);
void late_hashes_fill(LateHashes *late, Encoder *encoder);
