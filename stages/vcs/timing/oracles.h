/* Decides whether a run did what its operation says. What is expected comes from the fixture, never from the subject.
 */
#pragma once

#include "stages/measure/loop/bench.h"
#include "stages/vcs/timing/site.h"

/* Fills in the sample's oracle members. `oracle` is one of oracle_names, `parser` one of parser_names; each may be
 * NULL. */
void oracle_judge(Site *site, const char *oracle, const char *parser, Sample *sample);
