/* A summary's cells and comparisons as a view's marks and entries. */
#pragma once

#include "engine/campaign/entry.h"

/* Red and green are for claims alone. */
Tone verdict_tone(const Json *comparison, bool is_claim);
Mark ratio_mark(const Json *comparison, bool is_claim);
/* With its times divided by `unit_ns`. */
Mark distribution_mark(const Json *cell, double unit_ns);
/* Whether the cells' distributions can be told apart on one axis of time. */
bool distributions_share_axis(const Json *cells);

/* Each figure and comparison, the host, and why they are no claim. */
void summary_add_entries(View *view, const char *step, const Json *summary);
