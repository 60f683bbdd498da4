/* The inside of a job's process: what the runner's child, or the worker that it becomes, does with a job. */
#pragma once

#include "engine/step.h"

enum {
    STEP_CHANNEL_FD = 3, /* a socket to the runner: progress, notes, and at last any error */
};

/* The kind that carries the job out, which for a rehearsal is the rehearsed one. */
const Kind *job_kind(const Registry *registry, const Json *job);
/* Returns the exit code for the process. `registry` is NULL in a worker, which cannot be a judge. */
int step_process_run(const Registry *registry, const Kind *kind, RunFunction run, const Json *job);
