/* Slurm's commands. Jobs are known by their name, which is on disk before they are submitted, so no crash loses one. */
#pragma once

#include "engine/base/json.h"

typedef enum {
    FATE_PENDING,
    FATE_RUNNING,   /* or in any state that is not final */
    FATE_COMPLETED, /* the only success */
    FATE_DISRUPTED, /* by no fault of its own: worth another try */
    FATE_FAILED,
} Fate;

typedef struct {
    const char *name;
    const char *id; /* 12, or 12_3 in an array */
    const char *state;
    const char *reason;
    Fate fate;
    GStrv parts;
} SlurmJob;

bool slurm_check_installed(GError **error);
/* `options` is an array of texts; `node` is optional. More than one job makes an array. Returns the id that theirs
 * start with. */
char *slurm_submit(const char *name, const Json *options, const char *node, int count, const char *folder,
                   const char *script, GError **error);
/* The user's SlurmJobs that have one of these names, finished ones too until Slurm forgets them. An error says nothing
 * about the jobs. */
GArray *slurm_list(const GPtrArray *names, GError **error);
bool slurm_cancel(const char *name, bool only_pending, GError **error);

/* Whether a job that is pending for that reason asks for what it can never get. */
bool slurm_reason_is_final(const char *reason);
/* Whether a node that the job names is down or drained. */
bool slurm_reason_is_absent_node(const char *reason);
/* Whether a command failed for want of an answer, and not by a refusal. */
bool slurm_error_is_passing(const GError *error);
