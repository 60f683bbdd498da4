/* Differences of what the kernel adds up for every process: rusage, and files in /proc. None needs a privilege. */
#pragma once

#include "stages/measure/counters/event.h"

typedef enum {
    TALLY_FILE_IO_PRESSURE,
    TALLY_FILE_MEMORY_PRESSURE,
    TALLY_FILE_CPU_PRESSURE,
    TALLY_FILE_SCHEDULE,
    TALLY_FILE_IO,
    TALLY_FILES,
} TallyFile;

typedef struct {
    bool reads[LAYERS];
    int fds[TALLY_FILES];
    int64_t totals[ENGINE_TALLIES];
    bool missing[ENGINE_TALLIES];
    int64_t own_reads, own_bytes; /* of those files; they are none of the body's I/O */
} Tallies;

Layer engine_tally_layer(EngineTally tally);

/* Prepares to read the tallies among `events`, for the calling thread; the clock is always read. */
void engine_tallies_open(Tallies *tallies, const Event *events, size_t count);
/* `sign` is -1 at a bracket's start and 1 at its stop. */
void engine_tallies_read(Tallies *tallies, Layer layer, int sign);
/* After an empty bracket: gives those events what it counted as their cost, and starts again from 0. */
void engine_tallies_take_costs(Tallies *tallies, Event *events, size_t count);
/* After a stop: takes the run-queue wait from what engine_tallies_child_wait gave, instead of the calling thread's. */
void engine_tallies_set_wait(Tallies *tallies, int64_t wait_ns);
/* After a stop: takes a wall time from inside the bracket, and cuts its parts down to fit. */
void engine_tallies_set_wall(Tallies *tallies, int64_t wall_ns);
/* Of a child that has ended and is not yet reaped; -1 if the kernel does not say. */
int64_t engine_tallies_child_wait(Tallies *tallies, pid_t child);
/* Gives those events their outcomes. */
void engine_tallies_close(Tallies *tallies, Event *events, size_t count);
