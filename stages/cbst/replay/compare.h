/* Sets one operation of a store against the trace's. */
#pragma once

#include "stages/cbst/replay/field_set.h"
#include "stages/cbst/trace/mirror.h"
#include "stages/cbst/trace/reader.h"

enum {
    NO_KEY = -1,
    MAX_LISTED_KEYS = 100, /* of one field in one operation; the others are only counted */
};

typedef void (*TellDifference)(const char *field, int64_t key, const char *expected, const char *actual, void *data);

typedef struct {
    const CbstFieldSet *fields;
    bool rows_in_order;
    TellDifference tell;
    void *data;
    int64_t differences, left_out;
    int64_t by_column[COLUMN_COUNT]; /* rows count under COLUMN_KEY */
} Comparison;

typedef struct {
    bool growth, compaction;
} Events;

/* Each compares what is known at one point: whether the operation could be run, its results, and the states. */

/* False if the store gave no state to compare. */
bool compare_status(Comparison *comparison, const TraceOp *op, const EngineCbstResult *result);
void compare_results(Comparison *comparison, const TraceOp *op, const EngineCbstResult *result, const Mirror *mirror);
/* Returns the trace's events. */
Events compare_events(Comparison *comparison, const TraceOp *op, const TreeState *recorded,
                      const EngineCbstResult *result, const Mirror *mirror);
/* Looks only at what changed on either side, so the states must have agreed before. */
void compare_states(Comparison *comparison, const TreeState *recorded, const TreeState *stored);

void comparison_add(Comparison *comparison, const char *field, int64_t key, const char *expected, const char *actual);
