/* The folder in which one job runs:
 *
 *   work/            its current folder, empty
 *   in/NAME/FILE     a private copy of each input; a gather has its entries in in/NAME/
 *   out/NAME/        where each output is expected
 *   home/ tmp/ lock  its HOME, TMPDIR and host lock
 *   log              its standard output and error */
#pragma once

#include "engine/base/json.h"
#include "engine/store/holds.h"

enum {
    JOB_UMASK = 022,
};

typedef struct {
    const char *work; /* the work folder, which holds the objects */
    const char *path;
    Holds *holds; /* may be NULL */
    Json *ready;  /* the empty folders that the last job left, if that is known */
} JobFolder;

void job_folder_clear(JobFolder *folder);

/* Makes the folder, and adds to `job` the absolute "input_paths" and "output_paths". */
bool job_folder_prepare(JobFolder *folder, Json *job, GError **error);
/* Removes all that the job left. Its empty folders and an empty log stay for the next job: making them costs as much
 * as a shell. */
void job_folder_empty(JobFolder *folder, const Json *job);
char *job_folder_log_path(const JobFolder *folder);
/* A descriptor, or -1. */
int job_folder_open_log(const JobFolder *folder, GError **error);
/* The environment of the job, from nothing; or the caller's, if it runs there. */
GStrv job_folder_environment(const JobFolder *folder, const Json *job);
