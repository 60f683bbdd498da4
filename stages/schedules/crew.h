/* The processes of a program that carry out one job, and the memory that they share with the engine. */
#pragma once

#include "engine/base/files.h"
#include "stages/schedules/explore.h"
#include "stages/schedules/protocol.h"

typedef struct {
    const Exploration *exploration;
    char **command; /* borrowed */
    Shared *shared;
    size_t size;
    int count;
    Fd memory, output;
} Crew;

/* Makes room for `count` workers, and gives them a copy of `job`. */
Crew *crew_new(const Exploration *exploration, char **command, const WorkerJob *job, int count, GError **error);
void crew_free(Crew *crew);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Crew, crew_free)

/* Runs them to their end, and tells them to stop at `deadline_ns` of the monotonic clock. */
bool crew_run(Crew *crew, int64_t deadline_ns, GError **error);
/* Replaces this process by `words`, which must in turn start the one worker. Returns only on failure. */
bool crew_exec(Crew *crew, char **words, GError **error);
/* The last lines that the program wrote while it was traced. */
char *crew_output(const Crew *crew, int lines);

/* Zeroed but for its picks, which are too many for the stack and mostly never touched. */
WorkerJob *worker_job_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkerJob, g_free)
