/* What a subject's program can do here: its version, and which requirements it meets. */
#pragma once

#include "stages/vcs/timing/site.h"

/* Runs, under the subject's isolation, each command that its requirements and those of `operations` (may be NULL)
 * name. Keeps the answers in the tool, and adds the version to its facts. */
bool probe_tool(const Ground *ground, Tool *tool, const Json *operations, GError **error);

/* Why it can carry out no operation, or NULL. */
const char *probe_obstacle(const Tool *tool, const Facts *facts);
/* Why it cannot carry out this one, or NULL. */
const char *probe_skip_reason(const Tool *tool, const Facts *facts, const Json *operation);
/* The commands to time: the recipe's own, or its older form. */
const Json *probe_timed(const Tool *tool, const Facts *facts, const Json *operation);
