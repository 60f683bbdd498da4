/* A schedule as a file, with all that a replay needs besides the program. */
#pragma once

#include "stages/schedules/explore.h"
#include "stages/schedules/protocol.h"

/* "assertion", "deadlock" and so on, from VERDICT_ASSERTION; ends with NULL. */
extern const char *const failure_kinds[];

/* "0 1x3 w2": a thread for each step, a count after x, and w before the waiter that a signal wakes. */
char *picks_format(const uint8_t *picks, uint32_t count);
bool picks_parse(const char *text, uint8_t out_picks[MAX_STEPS], uint32_t *out_count, GError **error);

/* The document of a failure that `job` found or replayed. `command` is the program and its arguments. */
Json *schedule_new(const WorkerJob *job, const Finding *finding, const Digest *program, char *const *command);
/* Reads the file, and puts its picks and the settings that they depend on into `job`. */
Json *schedule_read(const char *path, WorkerJob *job, GError **error);
/* Whether a replay took the steps that the file records. */
bool schedule_was_followed(const Json *schedule, const Finding *replayed);
