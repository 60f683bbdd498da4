/* The process in which the runner has a job carried out. */
#pragma once

#include "engine/base/channel.h"
#include "engine/exec/job_folder.h"
#include "engine/kind.h"

#include <sys/types.h>

typedef struct {
    const Registry *registry;
    const JobFolder *folder;
    mode_t caller_umask;
} ChildSetting;

/* Starts it in a group of its own, in the job's folder and environment. It dies with the runner. `out_channel`
 * brings its events, and is cleared by the caller whatever happens. Returns its id, or -1. */
pid_t child_start(const ChildSetting *setting, const Json *job, Channel *out_channel, GError **error);
