/* How long a run still needs, from what each task took last time, what its siblings took and what it reports. */
#pragma once

#include "engine/run/run.h"

typedef struct {
    const Task *task;
    int64_t started_ns;
    double done; /* the share that it reports, or NAN */
    char *text;
} Activity;

typedef struct Estimate Estimate;

Estimate *estimate_new(const Run *run, int slots);
void estimate_free(Estimate *estimate);

/* `activities` holds those of the running tasks. `out_partial` tells that nothing is known of some tasks. */
double estimate_left_ns(Estimate *estimate, const GArray *activities, bool *out_partial);
