/* The search for the first bad commit in a history with merges. */
#pragma once

#include "engine/base/json.h"

typedef struct Bisection Bisection;

/* `range` is what git_revision_range gives, and is borrowed. Its first commit is taken to be bad. */
Bisection *bisection_new(const Json *range);
void bisection_free(Bisection *bisection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bisection, bisection_free)

/* The commit whose verdict would tell most, or NULL if none is left to try. */
const Json *bisection_next(Bisection *bisection);
void bisection_mark_good(Bisection *bisection, const Json *commit);
void bisection_mark_bad(Bisection *bisection, const Json *commit);
void bisection_skip(Bisection *bisection, const Json *commit);
/* The commits that may still be the first bad one, in the order of the range. */
GPtrArray *bisection_suspects(const Bisection *bisection);
