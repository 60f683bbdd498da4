/* Runs the tasks of a Run: each as soon as its inputs exist, from the cache where its key is known, and
 * measurements only while nothing else runs. */
#pragma once

#include "engine/run/run.h"

typedef struct {
    int slots;
    bool keep_going;
    bool resume;
    bool locked;
    bool rerun_commands; /* whatever the cache holds */
    /* NULL runs the steps on this host. With one, `slots` counts Slurm jobs, and may be 0. */
    const Json *slurm_profile;
} Schedule;

/* Fills in every outcome. A step that fails, or SIGINT, SIGTERM or SIGHUP, is no error: see run_exit_code. */
bool scheduler_run(Run *run, const Schedule *schedule, GError **error);
