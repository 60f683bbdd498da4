/* One round of one case, in this process: setup, the timing pass, the counting pass, check and teardown. */
#pragma once

#include "stages/measure/counters/regime.h"
#include "stages/measure/harness/suite.h"

/* Each number pins what is otherwise found by trying, and overrides the case's own. */
typedef struct {
    uint64_t iterations, samples, batch;
    const char *count_plan; /* NULL counts nothing */
} Settings;

/* Times are for one iteration, or a window's totals. What was not measured is NAN. */
typedef struct {
    char failure[1024];
    bool check_failed;
    uint64_t iterations, samples;
    double wall_ns, mean_ns, cpu_ns, empty_loop_ns;
    double cycles; /* the wall time, by the speed that the processor had just then */
    double metrics[MAX_METRICS];
    Regime regime;
    uint64_t batch, counted_iterations;
    char *counts; /* engine_counters_report's, or NULL; the caller frees it */
} Outcome;

void bench_try(const BenchSuite *suite, const BenchEntry *entry, const Settings *settings, Outcome *outcome);

/* Sorts the values. */
double bench_median(double *values, size_t count);
