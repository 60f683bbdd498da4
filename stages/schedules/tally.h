/* What the workers of a search found, taken together. */
#pragma once

#include "stages/schedules/crew.h"

/* The result of a search that has ended, with no "failures" yet. */
Json *tally_result(const Crew *crew);

typedef struct {
    const Finding *first;
    uint64_t count;
} Cause;

/* The ways in which it failed, as Causes in the order of the search. They borrow from the crew. */
GArray *tally_causes(const Crew *crew);
