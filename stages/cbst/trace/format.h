/* The constants of the trace format, version 1 (docs/cbst-traces.md). */
#pragma once

#include "engine/base/error.h"
#include "stages/cbst/include/engine/cbst_store.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define TRACE_MAGIC "DYNGCBT1"
#define TRACE_SIDE_MAGIC "DYNGCBB1"
#define TRACE_MAX_BODY_BYTES (UINT64_C(1) << 40)

enum {
    TRACE_VERSION = 1,
    TRACE_MAGIC_BYTES = 8,
    TRACE_HEAD_BYTES = 16,
    TRACE_RECORD_HEAD_BYTES = 12,
    TRACE_FULL_MAX = 4096,
    TRACE_OP_KINDS = ENGINE_CBST_COMPACT + 1,
    TRACE_BIN_KINDS = 3,
};

typedef enum {
    TAG_HEADER = 1,
    TAG_TREE,
    TAG_OP,
    TAG_EVENT,
    TAG_BATCH,
    TAG_NOTE,
    TAG_END,
} TraceTag;

typedef enum {
    TYPE_INTEGER = 1,
    TYPE_STRING,
    TYPE_ARRAY,
    TYPE_STRINGS,
} TraceType;

typedef enum {
    STORAGE_INLINE,
    STORAGE_SIDE_FILE,
    STORAGE_HASH_ONLY,
    STORAGE_NULL,
} TraceStorage;

typedef enum {
    PRE_CHANGED,
    PRE_SAME,
    PRE_FIRST,
} TracePre;

/* In the order of EngineCbstRecord. */
typedef enum {
    COLUMN_KEY,
    COLUMN_AVAIL,
    COLUMN_LENGTH,
    COLUMN_SIZE,
    COLUMN_OCCUPANCY,
    COLUMN_TAIL_CAPACITY,
    COLUMN_VALUE,
    COLUMN_TAIL_BASE,
    COLUMN_SEGMENTS,
    COLUMN_ROW_LEN,
    COLUMN_TERMINATED,
    COLUMN_COUNT,
} KeyColumn;

/* In the order of EngineCbstScalars. */
typedef enum {
    SCALAR_FIXED_SIZE,
    SCALAR_NUM_RECORDS,
    SCALAR_BUMP,
    SCALAR_ALIGNMENT,
    SCALAR_SCRATCH_ITEMS,
    SCALAR_SCRATCH_PAYLOAD,
    SCALAR_DEVICE_BYTES,
    SCALAR_D,
    SCALAR_COUNT,
} Scalar;

typedef struct {
    int64_t values[SCALAR_COUNT];
} Scalars;

extern const char *const trace_op_names[TRACE_OP_KINDS + 1]; /* ends with NULL */
extern const char *const trace_column_names[COLUMN_COUNT];
extern const char *const trace_scalar_names[SCALAR_COUNT];
extern const char *const trace_bin_names[TRACE_BIN_KINDS]; /* "bins.fill", in the order of EngineCbstBins */

static inline bool trace_op_builds(EngineCbstOpKind kind)
{
    return kind == ENGINE_CBST_CONSTRUCT || kind == ENGINE_CBST_REBUILD;
}

/* Where an item, or a row of a build, starts in the payload; for the one after the last, where that ends. It lies
 * within the payload even if the inputs are malformed. */
int64_t trace_item_start(const EngineCbstOp *op, int64_t item);
/* The three counts of one of trace_bin_names. */
const int64_t *trace_bin_counts(const EngineCbstBins *bins, int kind);
/* The keys that an operation names: those that it was given, or for an insert those that it gave. */
EngineCbstArray trace_named_keys(const EngineCbstOp *op, EngineCbstArray mapping);
/* X.blob for X.cbt, and X.blob.zst for X.cbt.zst. */
char *trace_side_path(const char *trace_path);
/* That, or its plain or compressed counterpart if only that one exists. */
char *trace_find_side_path(const char *trace_path);
/* Whether a `hash_only` list (may be NULL) has the entry DATASET:WHAT. */
bool trace_lists_hash_only(const char *const *entries, const char *dataset, const char *what);
