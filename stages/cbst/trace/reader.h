/* Streams a trace, plain or Zstandard, with its side file. Every error names the file and the offset. A trace that
 * lacks its end record, or whose process ended inside an operation, is an error too. */
#pragma once

#include "stages/cbst/trace/state.h"

typedef struct {
    char *repo, *mode;
    GStrv hash_only;
    char *policy; /* JSON, in a trace that the engine recorded; else NULL */
} TraceHeader;

typedef struct {
    int64_t id;
    char *dataset;
    int32_t capacity, alignment;
} TraceTree;

typedef struct {
    const Packed32 *values; /* NULL where the trace says that they are as before */
    size_t count;
    uint64_t hash;
} TraceList;

typedef struct {
    bool full;
    int64_t node_count;
    TraceList keys, subtree;
    Records records;
    const Packed64 *key_hashes; /* optional */
    size_t key_hash_count;
    uint64_t hash;
    int64_t duplicate_keys;
    const char *read_error; /* or NULL */
} TraceDigest;

typedef struct {
    int64_t index, seq; /* `index` counts the trace's operations from 0 */
    uint64_t offset;
    EngineCbstOp input;  /* with aligned arrays */
    const char *lacking; /* why `input` is incomplete; NULL if it is whole */
    bool hash_only;      /* that is why */
    int64_t pre_matches; /* a TracePre, or -1 */
    uint64_t pre_hash;
    Scalars before, after;
    const char *exception; /* its type; NULL if the operation returned */
    bool has_mapping, has_compact_return, has_bins, has_digest;
    EngineCbstArray mapping;
    int64_t compact_return;
    int64_t bins[TRACE_BIN_KINDS][3];
    TraceDigest digest;
} TraceOp;

typedef enum {
    ENTRY_TREE,
    ENTRY_OP,
    ENTRY_DESTROY,
    ENTRY_END,
} TraceEntryType;

/* What it points to lasts until the next one is read. */
typedef struct {
    TraceEntryType type;
    const TraceTree *tree; /* of all but the end; one that was declared, and not yet destroyed */
    TraceOp op;
} TraceEntry;

typedef struct TraceReader TraceReader;

TraceReader *trace_reader_open(const char *path, GError **error);
void trace_reader_free(TraceReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceReader, trace_reader_free)

const TraceHeader *trace_reader_header(const TraceReader *reader);
/* Not to be called after an error or ENTRY_END. */
bool trace_reader_next(TraceReader *reader, TraceEntry *out_entry, GError **error);
/* `cause` with the file and the offset before it. */
char *trace_reader_locate(const TraceReader *reader, uint64_t offset, const char *cause);
