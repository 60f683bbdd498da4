/* What the engine itself and its tests use of the counter engine, besides counters.h. */
#pragma once

#include "stages/measure/counters/counters.h"
#include "stages/measure/counters/kernel.h"

/* As engine_counters_new. With `for_children`, a pass counts what the calling process starts, from the exec on:
 *
 *     open (in any mode), start, spawn the child and wait without reaping it,
 *     engine_counters_child_ended, reap, stop, close
 *
 * That process has one thread and no other children, and is a subreaper. */
EngineCounters *engine_counters_new_on(const EngineKernel *kernel, const char *plan, bool for_children);
void engine_counters_child_ended(EngineCounters *counters, pid_t child);
