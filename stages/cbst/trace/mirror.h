/* A tree in a store, with a copy of its state. Nothing that the store answers is taken on trust: an answer that
 * cannot be true is an error. */
#pragma once

#include "stages/cbst/trace/state.h"

typedef struct {
    const EngineCbstStore *table;
    void *handle; /* from its `open` */
} OpenStore;

/* A zeroed one has no tree. */
typedef struct {
    const EngineCbstStore *table;
    void *tree;
    Scalars before, after; /* the last operation */
    int64_t node_count;
    TreeState state;
    Buffer mapping, answer, rows;
} Mirror;

bool mirror_init(Mirror *mirror, OpenStore store, const EngineCbstPolicy *policy, const char *dataset, int32_t capacity,
                 int32_t alignment, GError **error);
void mirror_clear(Mirror *mirror);

/* Runs the operation and reads the scalars. The result's texts are terminated, and its mapping lasts until the next
 * one. */
bool mirror_apply(Mirror *mirror, const EngineCbstOp *op, EngineCbstResult *out_result, GError **error);
void mirror_read_scalars(Mirror *mirror);

typedef struct {
    bool touched_only;               /* take the store's word for what its last operation touched, if it gives one */
    size_t max_keys, max_row_values; /* beyond which the answer is not even read */
} MirrorReading;

/* Brings `state` up to date. After an error it is of no more use. */
bool mirror_read_state(Mirror *mirror, MirrorReading reading, GError **error);

/* Empty unless it was an insert that returned. */
EngineCbstArray store_mapping(const EngineCbstOp *op, const EngineCbstResult *result);
/* The text of a store's message, which may lack its NUL, as a terminal can show it. */
char *store_message(const EngineCbstMessage *message);
