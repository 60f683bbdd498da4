/* What a run can be measured by. A metric is described by a JSON object with metric_fields. */
#pragma once

#include "engine/manifest/field.h"

/* Every run has these, and they come first among a measurement's metrics. */
enum {
    METRIC_WALL,
    METRIC_CPU,
    METRIC_MAX_RSS,
    STANDARD_METRICS,
};

typedef struct {
    const char *name;
    const char *unit;      /* "ns" and "bytes" are scaled when printed; any other is a label */
    const char *better;    /* "lower" or "higher" */
    const char *class;     /* "quantitative" barely disturbs what it measures; "diagnostic" only explains */
    const char *stability; /* "exact" (neither sampled nor scaled), "variable" or "advisory" */
    bool is_rate;          /* an amount a second, not a level */
    bool counted;          /* it comes from the counting pass, not from the timed run */
} Metric;

extern const Field metric_fields[];
extern const char *const metric_directions[]; /* NULL-terminated */
extern const Metric standard_metrics[STANDARD_METRICS];

/* Appends its description to an array. */
void metric_add(Json *metrics, const Metric *metric);
