/* What the engine and a benchmark program agree on. The engine runs it as
 *
 *     PROGRAM --report=FILE --list
 *     PROGRAM --report=FILE --case=INDEX [--iterations=N] [--samples=N] [--batch=N] [--count=PLAN]
 *
 * and it writes one JSON object to FILE (report.c). Programs outlive the engine that built them, so a change to either
 * side needs a new version. The warnings are here because both sides give them. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>

#define WARNING_UNOPTIMIZED "The program was built without optimisation; add -O2."
#define WARNING_SANITIZED "The program was built with a sanitizer, which slows it."
#define WARNING_EMPTY "It cannot be told from an empty loop, so its body may have been optimised away."
#define WARNING_UNEVEN "Its mean is over 10% from its median, which misses a cost that only some iterations pay."

enum {
    HARNESS_VERSION = 1,
    MAX_SAMPLES = 100000,
};

/* `title` is NAME/VARIANT. A glob that matches a name takes all its variants. */
static inline bool case_matches(const char *glob, const char *name, const char *title)
{
    return fnmatch(glob, name, 0) == 0 || fnmatch(glob, title, 0) == 0;
}

/* One interrupt can make a round look uneven, so a warning needs most of a case's rounds. */
typedef struct {
    int rounds, empty, uneven;
} Doubts;

static inline void doubts_add(Doubts *doubts, double median_ns, double mean_ns, double empty_loop_ns)
{
    doubts->rounds++;
    doubts->empty += median_ns <= 1.5 * empty_loop_ns;
    doubts->uneven += mean_ns > 1.1 * median_ns || mean_ns < 0.9 * median_ns;
}

static inline bool doubts_hold(const Doubts *doubts, int votes)
{
    return 3 * votes > 2 * doubts->rounds;
}
