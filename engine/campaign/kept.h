/* What a campaign folder keeps of a step, an item of its record's "steps", for the hooks of its kind. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/kind.h"

/* NULL if this engine has no such kind. */
const Kind *kept_kind(const Registry *registry, const Json *step);
/* Whether the campaign has a copy of each output that the kind keeps. */
bool kept_is_whole(const Kind *kind, const Json *step);
/* The paths of those copies by name, each checked against its digest. The step must be whole. */
Json *kept_files(const Campaign *campaign, const Kind *kind, const Json *step, GError **error);
