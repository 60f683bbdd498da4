/* The fixture in a subject's own format. A folder of imports has a folder for each subject, with the `repository` and
 * its `identity`: a digest of the fixture, the program and the recipe that made it. */
#pragma once

#include "stages/vcs/timing/site.h"

/* Sets the tool's `import` if the step's input `imports` has one with the right identity. */
void import_find(Step *step, Tool *tool);
/* Runs the subject's `import` into `imports`, and sets the tool's. */
bool import_make(Step *step, const Ground *ground, Tool *tool, const char *imports, GError **error);
/* The `run` of ingest/vcs. */
bool ingest_vcs(Step *step, GError **error);
