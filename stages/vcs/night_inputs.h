/* A record knows an input by its content, which may change from night to night. Where it came from may not. */
#pragma once

#include "engine/plan/plan.h"

/* Whether the manifest of the campaign in `folder` gave each of `tasks` the paths and outputs that it has now. Its
 * relative paths are read as if they had been written here, so a project may move. */
bool night_had_inputs(const char *folder, const GPtrArray *tasks);
