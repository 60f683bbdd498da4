/* Puts a window's files into, or out of, the page cache, and checks that it happened. This must follow `setup`, so it
 * is done in the benchmark's own process. */
#pragma once

#include "stages/measure/harness/include/engine/bench.h"

typedef struct {
    const char *requested, *effective;      /* static; NULL if the cache was left alone */
    double resident_before, resident_after; /* shares; NAN if they cannot be known */
    const char *warning;                    /* static; NULL if it took hold */
} Regime;

Regime bench_apply_regime(BenchCache cache, char *const *files, size_t count);
