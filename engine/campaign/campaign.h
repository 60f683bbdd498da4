/* A campaign folder, RESULTS/NAME/ID/, opened for reading. docs/formats.md describes it. */
#pragma once

#include "engine/store/artifact.h"

#define CAMPAIGN_RECORD_FILE "campaign.json"
#define CAMPAIGN_LATEST "latest"

extern const Document campaign_document;

typedef struct {
    char *folder;
    Json *record;
    char *bundle; /* the file that it was opened from, which reports name in place of `folder`; or NULL */
} Campaign;

/* `argument` is a campaign's folder, or NAME/ID or a NAME (its latest) under `results`, which may be NULL. */
Campaign *campaign_open(const char *argument, const char *results, GError **error);
void campaign_free(Campaign *campaign);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Campaign, campaign_free)

/* The path of the campaign's own copy of an output (a member of a step's "outputs" that has a "path"), after
 * checking it against the recorded digest. */
char *campaign_file(const Campaign *campaign, const Json *output, GError **error);
