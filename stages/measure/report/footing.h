/* What a figure stands on: its host, its fixture and its reference. Figures on one footing form a trend. */
#pragma once

#include "engine/campaign/step_index.h"

/* `step` is as the record holds it. Without a `baseline` the figure is a time, whose inputs are what is under test. */
Json *footing_new(const StepIndex *index, const Json *step, const Json *summary, const char *baseline);
/* A phrase such as "new reference (input 'old')", or NULL if they are the same. In a `fleet`, machines with the same
 * hardware count as one host. */
char *footing_change(const Json *before, const Json *now, bool fleet);
