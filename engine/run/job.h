/* A task as a job: JSON that holds all that a runner, on any host that sees the work folder, needs to carry it out. */
#pragma once

#include "engine/run/run.h"

/* Fails if a stored input has been damaged since it was made. */
Json *job_new(const Run *run, const Task *task, const Json *programs, int threads, GError **error);
/* The variables that the manifest gives the task's commands. */
Json *job_variables(const Task *task);
/* What an executor for other hosts needs besides. */
void job_add_place(const Run *run, const Task *task, Json *job);
