/* Counts events inside a benchmark's own process. It needs only libc, as it is linked into users' programs (CMake:
 * the objects of engine_counters). The engine's side is in stages/measure/counting/counting.h: it writes the plan that
 * goes in and reads the report that comes out. Both are printable ASCII without line feeds.
 *
 * A body that can be run again is counted after it was timed:
 *
 *     counters = engine_counters_new(plan);
 *     for (pass = 0; pass < engine_counters_passes(counters); pass++) {
 *         engine_counters_open(counters, pass, ENGINE_COUNT_BATCHES);
 *         for (each batch, with the same iterations in every pass) {
 *             engine_counters_start(counters);
 *             body(state, iterations);
 *             engine_counters_stop(counters);
 *         }
 *         engine_counters_close(counters);
 *     }
 *     report = engine_counters_report(counters);
 *
 * A window runs once, and is timed and counted together:
 *
 *     engine_counters_window_begin(counters);
 *     body(state);
 *     wall_ns = engine_counters_window_end(counters);
 *     report = engine_counters_report(counters);
 *
 * All calls come from one thread. Threads that exist when a pass or window opens are counted, as are threads and
 * processes started within it. What cannot be counted is no failure: the report gives the reason. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct EngineCounters EngineCounters;

typedef enum {
    ENGINE_COUNT_BATCHES, /* a bracket holds about 1 ms of iterations, so its own few microseconds vanish */
    ENGINE_COUNT_CALLS,   /* a bracket holds one call, so the cheapest valid kind is used */
} EngineCountMode;

/* Tries each event, and leaves none open. An empty plan counts nothing. NULL if the plan is malformed or memory ran
 * out. With tracepoints this call and each close can take 50 ms for each. */
EngineCounters *engine_counters_new(const char *plan);
void engine_counters_free(EngineCounters *counters);

/* How often the body's iterations must be repeated; may be 0. */
size_t engine_counters_passes(const EngineCounters *counters);
void engine_counters_open(EngineCounters *counters, size_t pass, EngineCountMode mode);
/* What happens between a stop and the next start is not counted. */
void engine_counters_start(EngineCounters *counters);
void engine_counters_stop(EngineCounters *counters);
void engine_counters_close(EngineCounters *counters);

void engine_counters_window_begin(EngineCounters *counters);
/* Forgets what the window has counted so far. */
void engine_counters_window_restart(EngineCounters *counters);
/* Returns the window's wall time in nanoseconds, which holds none of the counters' own reads. */
int64_t engine_counters_window_end(EngineCounters *counters);

/* The totals, absences and stamps since the last report. The caller frees it; NULL if memory ran out. */
char *engine_counters_report(EngineCounters *counters);
