/* The executor that has Slurm run the jobs. docs/slurm.md tells how. */
#pragma once

#include "engine/exec/executor.h"
#include "engine/store/store.h"

typedef struct {
    Store *store; /* with an attempt, in whose folder the spools lie */
    const char *campaign;
    const Json *profile;
    const char *const *excluded; /* what is part of no tool's folder */
    GHashTable *open_steps;      /* the ids of the run's steps that have not ended, which the caller keeps up */
    int jobs;                    /* at once; 0 leaves it to the profile */
    bool resume;                 /* take over the jobs of killed engines; otherwise they are cancelled */
} SlurmSetting;

/* Borrows what the setting points to. */
Executor *slurm_executor_new(const SlurmSetting *setting, GError **error);
