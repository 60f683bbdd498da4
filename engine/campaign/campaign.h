/* A campaign folder, RESULTS/NAME/ID/, or a bundle, opened for reading. docs/formats.md describes both. */
#pragma once

#include "engine/bundle/bundle.h"
#include "engine/campaign/record_format.h"
#include "engine/manifest/manifest.h"
#include "engine/store/artifact.h"

#define CAMPAIGN_RECORD_FILE "campaign.json"
#define CAMPAIGN_MANIFEST_FILE "manifest.json"
#define CAMPAIGN_PINS_FILE "pins.lock"
#define CAMPAIGN_LATEST "latest"

typedef struct {
    char *folder;
    Json *record;
    char *bundle;        /* what it was opened from, which reports name in place of `folder`; or NULL */
    char *bundle_folder; /* holds `folder` and the bundle's objects */
    Unpacked *unpacked;
} Campaign;

/* `argument` is a campaign's folder, a bundle (packed or not), or NAME/ID or a NAME (its latest) under `results`, which
 * may be NULL. */
Campaign *campaign_open(const char *argument, const char *results, GError **error);
/* The same for one too large to hold whole. `reducer` may be NULL. */
Campaign *campaign_open_reduced(const char *argument, const char *results, const StepReducer *reducer, GError **error);
void campaign_free(Campaign *campaign);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Campaign, campaign_free)

/* The path of the campaign's own copy of an output (a member of a step's "outputs" that has a "path"), after
 * checking it against the recorded digest. */
char *campaign_file(const Campaign *campaign, const Json *output, GError **error);
/* The same for any output or source that the campaign or its bundle has a copy of. `kept` is the output's "path", or
 * NULL. Without such a copy it returns NULL and sets no error. */
char *campaign_copy(const Campaign *campaign, const Artifact *wanted, const char *kept, GError **error);

/* A table from each step's id to that step, which borrows both. */
GHashTable *campaign_steps_by_id(const Campaign *campaign);
/* The output, or the log, that STEP.OUTPUT names. `out_step` is optional. */
const Json *campaign_find_output(const Campaign *campaign, const char *reference, const Json **out_step,
                                 GError **error);
/* The manifest that ran, as if it lay in `project`; see manifest/expanded.h. */
Manifest *campaign_manifest(const Campaign *campaign, const Registry *registry, const char *project, GError **error);
