/* The fields of an op record as a TraceOp. */
#pragma once

#include "stages/cbst/trace/container.h"
#include "stages/cbst/trace/reader.h"

/* Owns what a TraceOp points to besides its record. A zeroed one is ready. */
typedef struct {
    Buffer keys, payload, prefix, starts, counts, mapping;
    char *exception, *read_error;
} OpCopies;

void op_copies_clear(OpCopies *copies);

bool op_record_parse(const Container *container, const RawRecord *record, OpCopies *copies, int64_t *out_tree,
                     TraceOp *out_op, GError **error);
