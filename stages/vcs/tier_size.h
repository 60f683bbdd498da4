/* How big a tier is, worked out from its recipe: the limits, the switches that it needs, and the disk. */
#pragma once

#include "engine/kind.h"
#include "stages/vcs/tier.h"

extern const Switch tier_switches[];

bool tier_check_limits(const Tier *tier, GError **error);
/* Refuses an XL size, whatever the tier's name, unless `switches` names what allows it. */
bool tier_check_switches(const Tier *tier, const GPtrArray *switches, GError **error);

/* Estimates that err on the high side. */
double tier_repository_bytes(const Tier *tier);
double tier_checkout_bytes(const Tier *tier);
