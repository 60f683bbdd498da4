/* Puts files into, or out of, the page cache, and checks that it happened. It needs only libc, as a window's files
 * must be treated in the benchmark's own process, after its `setup`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *requested, *effective;      /* static; NULL if the cache was left alone */
    double resident_before, resident_after; /* shares; NAN if they cannot be known */
    const char *warning;                    /* static; NULL if it took hold */
} Regime;

Regime engine_apply_regime(bool cold, char *const *files, size_t count);
