/* What a site asks of Slurm jobs. None of it enters a key. docs/slurm.md lists the fields. */
#pragma once

#include "engine/plan/plan.h"

#define PROFILE_VARIABLE "ENGINE_SLURM_PROFILE"

extern const Field profile_fields[];

/* Reads `path`, or else the file that PROFILE_VARIABLE names; with neither, gives the defaults. */
Json *profile_read(const char *path, GError **error);
/* The options of sbatch for a step of that name, as an array of texts. `threads` is 0 for one that uses all cores. */
Json *profile_options(const Json *profile, const char *step, bool measured, int threads);
