/* Where the inputs of a step came from, by its campaign's record. */
#pragma once

#include "engine/base/json.h"

/* The record's step that made `origin`, such as "build.program"; or NULL. */
const Json *lineage_maker(const Json *record, const char *origin);
/* An array with a {revision, commit} for each commit that the step's inputs were made from, however indirectly. */
Json *lineage_commits(const Json *record, const Json *step);
