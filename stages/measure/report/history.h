/* The trend of each figure over the campaigns of one name, as JSON (history_document) and as a View. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/cli/cli.h"

extern const Document history_document;
extern const Verb verb_history;

typedef struct {
    bool fleet;             /* machines with the same hardware count as one host */
    char *const *confirmed; /* optional: the ids of campaigns at which a segment starts */
} HistoryRules;

typedef struct History History;

/* Borrows `rules`. */
History *history_new(const char *name, const HistoryRules *rules);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* Campaigns come in their order. `summaries` has those of the record's sound time steps, each under its id. */
void history_add(History *history, const Json *record, const Json *summaries, bool trusted);
void history_leave_out(History *history, const char *id, const char *reason);
/* Looks for change points, once, and returns the borrowed result. */
const Json *history_finish(History *history);

/* history_view.c */
View *history_view(const Json *history);
