/* Records what a store does as a trace.
 *
 * Call trace_writer_add_tree and trace_writer_apply as often as needed, then trace_writer_finish. A file that was not
 * finished has no end record, and fails every replay. A thread may run until the writer is finished or freed. */
#pragma once

#include "engine/base/json.h"
#include "stages/cbst/trace/mirror.h"

typedef enum {
    TRACE_MODE_AUTO,   /* a digest is a delta once its tree has more than TRACE_FULL_MAX keys or row values */
    TRACE_MODE_FULL,   /* never */
    TRACE_MODE_DIGEST, /* always, but for a tree's first */
} TraceMode;

/* The writer copies what it needs. */
typedef struct {
    OpenStore store;
    EngineCbstPolicy policy;
    /* The bound catalog entry behind `policy`. It goes into the header, and a replay takes it by default. Its name
     * gives the header's `repo` and `commit` if it is that of an original's preset. */
    const Json *policy_entry;
    TraceMode mode;
    const char *const *hash_only; /* optional; sorted; DATASET:construct, DATASET:rebuild or DATASET:rows */
    const char *label;            /* optional */
    bool side_file;               /* large inputs go there, as the format says; otherwise the trace is one file */
    /* Of a large tree, reads only what the store says it touched, and fails if the whole differs at its end. */
    bool touched_only;
} TraceRecipe;

typedef struct TraceWriter TraceWriter;
typedef struct RecordedTree RecordedTree;

/* A path that ends in .zst is compressed. */
TraceWriter *trace_writer_new(const char *path, const TraceRecipe *recipe, GError **error);
/* Destroys the trees that are left in the store, which must still be open. */
void trace_writer_free(TraceWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceWriter, trace_writer_free)

/* The writer owns the tree. */
RecordedTree *trace_writer_add_tree(TraceWriter *writer, const char *dataset, int32_t capacity, int32_t alignment,
                                    GError **error);
bool trace_writer_destroy_tree(TraceWriter *writer, RecordedTree *tree, GError **error);

/* Runs the operation on the store and records it. The format has no place for a status other than ENGINE_CBST_OK and
 * ENGINE_CBST_EXCEPTION: such an operation is left out, and the tree takes no more. The mapping in `out_result` lasts
 * until the tree's next operation. */
bool trace_writer_apply(TraceWriter *writer, RecordedTree *tree, const EngineCbstOp *op, EngineCbstResult *out_result,
                        GError **error);

/* `out_content` (optional) is the SHA-256 of the uncompressed trace, for step_set_content. */
bool trace_writer_finish(TraceWriter *writer, Digest *out_content, GError **error);
