/* Finds out by trial what this host counts, and shares the events out over passes in which each is exact. */
#pragma once

#include "stages/measure/counters/event.h"

/* Drops or places each event, and returns the number of passes. Those that take a hardware counter and are not in
 * pass 0 did not fit beside the ones that are. With `tallies_apart` the tallies get a pass of their own. */
size_t engine_schedule(const EngineKernel *kernel, Event *events, size_t count, bool estimates, bool tallies_apart);
