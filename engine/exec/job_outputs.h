/* Moves what a job left in its folder into the store. */
#pragma once

#include "engine/exec/job_folder.h"

/* Checks the outputs against the job's pins and, only if all are there and right, stores them and adds "outputs"
 * and, by object, "fingerprints" to `result`. A job that names a "staging" folder has them stored there. `contents`
 * holds the digests that step_set_content gave. */
bool job_outputs_store(const JobFolder *folder, const Json *job, const Json *contents, Json *result, GError **error);
/* Adds "log" to `result` if anything was printed. */
bool job_outputs_store_log(const JobFolder *folder, const Json *job, Json *result, GError **error);
