/* The table of `engine size`, laid out as git-sizer's is. */
#pragma once

#include "engine/campaign/view.h"

/* The level of concern from which a row has no stars but exclamation marks. */
#define SIZE_CRITICAL_LEVEL 30

/* Adds the metrics of `stats` whose level of concern is at least `threshold`, and the objects behind them. */
void size_table_add(View *view, const Json *stats, double threshold);
