/* engine:last-passed and engine:first-passed. docs/nightly.md gives the rules. */
#pragma once

#include "stages/vcs/revision/commits.h"

/* `question` holds the "revision" and what nights.h adds. Gives a described commit with one more member, "why". */
Json *passed_find(git_repository *repository, const Json *question, GError **error);
