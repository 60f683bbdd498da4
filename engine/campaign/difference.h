/* What differs between two campaigns, step by step, as JSON (difference_document) and as a View.
 *
 * Two campaigns agree if they have the same steps, each ended the same way, every deterministic output is the same (by
 * its logical content, where it has one) and no measured result differs. Another recipe, input, program or host is
 * listed too, as it may be the cause, but is no disagreement by itself. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/campaign/view.h"

extern const Document difference_document;
/* An item of a step's "results", which a kind's `compare` gives. */
extern const Field difference_result_fields[];

/* Campaigns may be opened with it, which keeps most of their steps as text. */
extern const StepReducer difference_reducer;

/* `works` (optional, NULL-terminated) are work folders, or others with their layout of objects. The files that differ
 * within a folder are named where each side is in one of them or in its campaign.
 * Read "agree", and under "steps" each "id", "agrees", and the "text" of its "changes" and "results". */
Json *difference_new(const Registry *registry, const Campaign *before, const Campaign *after, const char *const *works,
                     GError **error);
/* difference_view.c: its first line says whether they agree. */
View *difference_view(const Json *difference);
