/* The folder in which one job runs:
 *
 *   work/            its current folder, empty
 *   in/NAME/FILE     a private copy of each input; a gather has its entries in in/NAME/
 *   out/NAME/        where each output is expected
 *   home/ tmp/ lock  its HOME, TMPDIR and host lock
 *   log              its standard output and error */
#pragma once

#include "engine/base/json.h"

typedef struct {
    const char *work; /* the work folder, which holds the objects */
    const char *path;
} JobFolder;

/* Makes the folder, and adds to `job` the absolute "input_paths" and "output_paths". */
bool job_folder_prepare(const JobFolder *folder, Json *job, GError **error);
/* Removes all that the job left. Its empty folders stay for the next job: making them costs as much as a shell. */
void job_folder_empty(const JobFolder *folder, const Json *job);
/* The environment of the job, from nothing; or the caller's, if it runs there. */
GStrv job_folder_environment(const JobFolder *folder, const Json *job);
/* Checks the outputs against the job's pins and, only if all are there and right, stores them and adds "outputs"
 * and "fingerprints" to `result`. `contents` holds the digests that step_set_content gave. */
bool job_folder_store_outputs(const JobFolder *folder, const Json *job, const Json *contents, Json *result,
                              GError **error);
/* Adds "log" to `result` if anything was printed. */
void job_folder_store_log(const JobFolder *folder, Json *result);
