/* A small chart for each operation that grew most: its median time on every tier. */
#pragma once

#include "engine/campaign/view.h"
#include "stages/vcs/growth.h"

void growth_charts_add(View *view, const Json *summaries, const TierPair *pairs, size_t count);
