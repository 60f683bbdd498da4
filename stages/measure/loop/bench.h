/* The measuring loop that every kind of the `time` stage shares.
 *
 * A kind describes its cells and subjects and says how to run one of them once. bench_run does the rest: a twin for
 * each subject, warm-up, seeded order, host probes, early stopping, the raw rows and the summary. When the step is a
 * calibration it writes the calibration's outputs instead, so a kind needs no code for that. */
#pragma once

#include "engine/step.h"
#include "stages/measure/loop/metric.h"
#include "stages/measure/loop/sample.h"

/* Ends the field table of such a kind, before its { 0 }. */
/* clang-format off */
#define BENCH_FIELDS \
    { "runs", FIELD_INT, "A fixed number of rounds; without it a cell stops at its verdicts or its budget.", \
      .min = 1, .max = 1000000 }, \
    { "min_runs", FIELD_INT, "Instead of runs: the fewest rounds, whatever the verdicts and the budget.", \
      .min = 1, .max = 1000000 }, \
    { "max_runs", FIELD_INT, "Instead of runs: the most rounds.", .min = 1, .max = 1000000 }, \
    { "budget", FIELD_DURATION, "How long a cell may take, unless a verdict needs more rounds.", .fallback = "10s" }, \
    { "warmup", FIELD_INT, "Rounds before the first that counts.", .fallback = "1", .max = 1000000 }, \
    { "seed", FIELD_INT, "Decides the order within each round; by default a new one each time." }, \
    { "judge", FIELD_LIST, "The metrics that get verdicts.", .fallback = "wall", \
      .element = &(const Field){ "metric", FIELD_TEXT } }, \
    { "run_timeout", FIELD_DURATION, "A run that takes longer is killed, and fails its cell.", .fallback = "1h", \
      .min = 1 }
/* clang-format on */

/* Refuses those of them that do not go together. bench_run calls it; a Kind's `check` may, to tell it sooner. */
bool bench_check(const Json *fields, GError **error);

/* Its Kind takes these as its outputs, recheck and present. */
extern const Port bench_outputs[];
bool bench_recheck(const Finished *step, Findings *findings, GError **error);
bool bench_present(const Finished *instances, size_t count, View *view, GError **error);

typedef struct {
    const char *name;
    /* Optional; copied onto each of its rows. A calibration holds only for the same facts, so they say what the
     * subject is (its program's digest and version) and hold nothing that changes from run to run. */
    const Json *facts;
} BenchSubject;

typedef struct {
    const char *name;
    const Json *facts; /* optional; copied onto each of its rows and into the summary */
} BenchCell;

/* A subject or its twin. All arms' folders have names of one length. */
typedef struct {
    size_t subject;
    bool twin;
    const char *name;   /* "git", "git_aa" */
    const char *folder; /* absolute, empty and its own */
    void *state;        /* the kind's */
} Arm;

typedef struct {
    const BenchCell *cells;
    size_t cell_count;
    const BenchSubject *subjects; /* the first is the baseline */
    size_t subject_count;
    /* Optional; copied onto every row. A calibration holds only for the same "fixture_spec_sha256" and
     * "fixture_manifest_sha256" among them, and the same inputs. */
    const Json *facts;
    const Json *metrics;    /* optional: an array (metric_add) of those that it gives besides the standard ones */
    bool baseline_per_cell; /* cells have subjects of their own, and the first that is not skipped is the baseline */
    int64_t lone_rounds;    /* optional: enough for a cell in which nothing is compared, if fewer than the first look */
    void *data;

    /* Optional. Why the subject cannot run the cell, or NULL. A subject that can run none gets no arms. */
    const char *(*skip_reason)(void *data, size_t cell, size_t subject);
    /* Optional. Every arm is opened, then every arm settled, before the first run. Each for which open_arm was
     * called is closed, even if that call failed. */
    bool (*open_arm)(void *data, Arm *arm, GError **error);
    bool (*settle_arm)(void *data, Arm *arm, GError **error);
    void (*close_arm)(void *data, Arm *arm);
    /* One run, with its set-up, oracle and teardown. `round` counts from 0 within the cell, warm-up included. An
     * error fails the whole step: it is for what is not the subject's fault.
     *
     * The processor time of this process and of all its descendants counts as the engine's own load, provided that
     * they are waited for. */
    bool (*run)(void *data, Arm *arm, size_t cell, int64_t round, Sample *sample, GError **error);
} Bench;

bool bench_run(Step *step, const Bench *bench, GError **error);
