/* From what a benchmark process reported of one case to a Sample. */
#pragma once

#include "stages/measure/counting/counting.h"
#include "stages/measure/harness/protocol.h"

typedef struct {
    const Json *listed;       /* the case */
    const Json *build;        /* its program's facts */
    const Json *metric_names; /* from function_grid_add_metrics */
    const Counting *counting;
    Doubts *doubts; /* of the case's rounds so far; this one is added */
    bool may_warn;  /* there were enough rounds to go by */
} FunctionCase;

/* Appends the metrics that every case but a window has. */
void function_add_loop_metrics(Json *metrics);
bool function_is_loop_metric(const char *name);
/* The step's counters, and those that every window has. */
Counting *function_window_counting_new(const Json *fields, GError **error);
/* What is known of a case before it runs: its labels, and warnings about its build. */
void function_sample_describe(const FunctionCase *subject, Sample *sample);
/* A report that makes no sense is the sample's error. */
void function_sample_take(const FunctionCase *subject, const Json *report, Sample *sample);
