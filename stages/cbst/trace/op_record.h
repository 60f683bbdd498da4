/* The fields of an op record as a TraceOp. */
#pragma once

#include "stages/cbst/trace/container.h"
#include "stages/cbst/trace/reader.h"

/* Owns what a TraceOp points to besides its record. A zeroed one is ready. */
typedef struct {
    char *exception, *read_error;
} OpTexts;

void op_texts_clear(OpTexts *texts);

bool op_record_parse(const Container *container, const RawRecord *record, OpTexts *texts, int64_t *out_tree,
                     TraceOp *out_op, GError **error);
