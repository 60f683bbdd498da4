/* What git sees of the results: nothing, but for the summaries of a campaign that passed a gate. */
#pragma once

#include "engine/run/run.h"

/* Hides every campaign in RESULTS/NAME, unless that folder has rules already. */
bool git_rules_hide_all(const char *folder, GError **error);
/* The set of PlanSteps whose kept JSON outputs are for git. */
GHashTable *git_rules_admitted(const Run *run);
/* Lets git see these paths of a campaign's folder, if there are any, with its record and signature. */
bool git_rules_show(const char *folder, const GPtrArray *paths, GError **error);
