/* What a campaign folder keeps of a step, an item of its record's "steps", for the hooks of its kind. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/kind.h"

/* NULL if this engine has no such kind. */
const Kind *kept_kind(const Registry *registry, const Json *step);
/* Whether an output that has a "path" is absent in the way that it is from a checkout of published results: it is no
 * JSON (raw rows), or a summary that is gone together with them, as no gate passed it. */
bool kept_was_left_behind(const Campaign *campaign, const Json *step, const Json *output);
/* Whether the step made each output that its kind keeps, and the campaign still has those that its hooks read. */
bool kept_is_whole(const Campaign *campaign, const Kind *kind, const Json *step);
/* Their paths by name, each checked against its digest unless it was left behind. The step must be whole. */
Json *kept_files(const Campaign *campaign, const Kind *kind, const Json *step, GError **error);
