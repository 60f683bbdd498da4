/* What one run of one arm gave. */
#pragma once

#include "engine/base/json.h"
#include "stages/measure/launch.h"

#define COMPARABILITY_STAMP "comparability"

typedef enum {
    ORACLE_NONE, /* there is none, or it could not read; never a pass */
    ORACLE_PASSED,
    ORACLE_FAILED,
} OracleResult;

/* Starts zeroed, but for `counting`. The loop frees the texts. */
typedef struct {
    /* Set by the loop where this round must also have a counting pass: in the first few rounds, or in all of them if
     * a counted metric is judged. */
    bool counting;

    Usage usage;
    char *error; /* the timed command ended wrongly: this is no sample, and the arm runs no more of this cell */
    OracleResult oracle;
    const char *oracle_reader; /* static */
    char *oracle_note;         /* why it failed or could not read */

    /* Above 0, the values are for one of this many iterations. They then include "wall", and `usage` is only that of
     * the process round them. */
    int64_t iterations;
    Json *values, *absent, *estimated, *stamps, *notes;
} Sample;

void sample_clear(Sample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sample, sample_clear)

/* `metric` is one of the Bench's. A later call for the same one replaces an earlier. */
void sample_set(Sample *sample, const char *metric, double value);
/* A scaled value: it is labelled, and feeds no verdict. */
void sample_set_estimate(Sample *sample, const char *metric, double value);
void sample_set_absent(Sample *sample, const char *metric, const char *reason);
/* How it was measured, such as "coverage": "partial". The summary lists each key's different values. */
void sample_stamp(Sample *sample, const char *key, const char *value);
/* The run did other work than other subjects', so it gets no ratio to any that lacks the same mark. */
void sample_set_not_comparable(Sample *sample, const char *reason);
/* A warning for the reader. The summary lists each different one once, so keep changing figures out of it. */
void sample_note(Sample *sample, const char *note);
/* Warns if its `usage` says that processes outlived the run. */
void sample_note_leftovers(Sample *sample);

/* Adds all of it to a run row. */
void sample_fill_row(const Sample *sample, Json *row);
