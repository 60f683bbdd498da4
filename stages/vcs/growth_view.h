/* The part of a report that compares tiers. */
#pragma once

#include "engine/campaign/view.h"

/* `summaries` is an object with each tier's summary under its label. Adds nothing unless two tiers differ in size. */
void growth_view_add(View *view, const Json *summaries);
