#include "engine/campaign/campaign.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/store/tree.h"

#include <stdlib.h>

static const Field text = { "text", FIELD_TEXT };
static const Field anything = { "value", FIELD_ANY };
static const Field artifact = { "artifact", FIELD_OBJECT, .fields = artifact_fields };

static const Field step_fields[] = {
    { "id", FIELD_TEXT, "The step and its axes, such as speed[seed=1].", .required = true },
    { "step", FIELD_TEXT, "Its name in the manifest.", .required = true },
    { "stage", FIELD_TEXT, "Its stage.", .required = true },
    { "kind", FIELD_TEXT, "Its kind, where the stage has several.", .required = true, .nullable = true },
    { "axes", FIELD_MAP, "The value of each axis.", .required = true, .element = &text },
    { "state", FIELD_CHOICE, "What became of it.", .required = true,
      .choices = (const char *const[]){ "ran", "cached", "failed", "skipped", NULL } },
    { "key", FIELD_DIGEST, "The SHA-256 of the canonical text of 'identity'; null if its inputs never existed.",
      .required = true, .nullable = true },
    { "outputs", FIELD_MAP, "Its outputs by name.", .required = true, .element = &artifact },
    { "log", FIELD_OBJECT, "What it printed, if anything.", .fields = artifact_fields },
    { "wall_ns", FIELD_INT, "How long it took when it ran.", .required = true },
    { "deterministic", FIELD_BOOL, "Whether its outputs can be pinned.", .required = true },
    { "pin", FIELD_CHOICE, "Present if the lock has a pin for it.",
      .choices = (const char *const[]){ "applies", "out_of_date", NULL } },
    { "message", FIELD_TEXT, "Why it failed, was skipped, mismatched or refused." },
    { "mismatched", FIELD_BOOL, "Present if it ran and found something wrong." },
    { "refused", FIELD_BOOL, "Present if it refused the campaign." },
    { "from", FIELD_MAP, "The STEP.OUTPUT behind each input that is no source.", .required = true, .element = &text },
    { "identity", FIELD_MAP, "Its recipe, inputs and programs.", .element = &anything },
    { "documents", FIELD_MAP, "In a report: the content of each JSON output that the campaign keeps.",
      .element = &anything },
    { 0 },
};

static const Field record_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "campaign", FIELD_TEXT, "In what a command prints: the campaign's folder." },
    { "name", FIELD_TEXT, "The manifest's name.", .required = true },
    { "id", FIELD_TEXT, "The time at which it started, which is also its folder's name.", .required = true },
    { "description", FIELD_TEXT, "The manifest's description." },
    { "engine", FIELD_TEXT, "The version of the engine that ran it.", .required = true },
    { "status", FIELD_CHOICE, "How it ended.", .required = true,
      .choices = (const char *const[]){ "ok", "failed", "refused", NULL } },
    { "interrupted", FIELD_BOOL, "Whether a signal ended it.", .required = true },
    { "started", FIELD_TEXT, "RFC 3339, in UTC.", .required = true },
    { "wall_ns", FIELD_INT, "How long it took.", .required = true },
    { "signer", FIELD_DIGEST, "The id of the key that signed it; only the signature shows that this is true." },
    { "steps", FIELD_LIST, "Each instance of each step, after those that it needs.", .required = true,
      .element = &(const Field){ "step", FIELD_OBJECT, .fields = step_fields } },
    { 0 },
};

const Document campaign_document = {
    .name = "campaign",
    .help = "A campaign's " CAMPAIGN_RECORD_FILE ", and what `engine run` and `engine report` print as JSON.",
    .version = 1,
    .value = &(const Field){ "campaign", FIELD_OBJECT, .fields = record_fields },
};

static char *folder_with_record(const char *parent, const char *name, const char *last)
{
    g_autofree char *folder = g_build_filename(parent, name, last, NULL);
    g_autofree char *record = g_build_filename(folder, CAMPAIGN_RECORD_FILE, NULL);
    /* Resolved, so that a newer campaign cannot take over `latest` while this one is read. */
    return g_file_test(record, G_FILE_TEST_EXISTS) ? realpath(folder, NULL) : NULL;
}

static char *find_folder(const char *argument, const char *results, GError **error)
{
    const char *parents[] = { "", results };
    for (size_t i = 0; i < G_N_ELEMENTS(parents) && parents[i]; i++) {
        char *folder = folder_with_record(parents[i], argument, NULL);
        if (folder || (folder = folder_with_record(parents[i], argument, CAMPAIGN_LATEST)))
            return folder;
    }
    if (!results) {
        fail_usage(error, "not a campaign folder: it has no " CAMPAIGN_RECORD_FILE);
        return NULL;
    }
    g_autoptr(GPtrArray) names = folder_names(results);
    g_autofree char *suggestion = names_suggest(names, argument);
    fail_usage(error, "'%s' is neither a campaign folder nor the name of a campaign in '%s'%s", argument, results,
               suggestion);
    return NULL;
}

Campaign *campaign_open(const char *argument, const char *results, GError **error)
{
    g_autoptr(Campaign) campaign = g_new0(Campaign, 1);
    if (!(campaign->folder = find_folder(argument, results, error)))
        return NULL;
    g_autofree char *path = g_build_filename(campaign->folder, CAMPAIGN_RECORD_FILE, NULL);
    campaign->record = document_read(&campaign_document, path, error);
    return campaign->record ? g_steal_pointer(&campaign) : NULL;
}

void campaign_free(Campaign *campaign)
{
    cJSON_Delete(campaign->record);
    g_free(campaign->folder);
    g_free(campaign->bundle);
    g_free(campaign);
}

static bool check_file(const Campaign *campaign, const char *path, const Json *output, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return fail_errno(error, "reading '%s'", path);
    if (!path_is_within(real, campaign->folder))
        return fail(error, "'%s' leads out of its campaign", path);
    g_autoptr(Tree) tree = tree_scan(path, NULL, error);
    Digest found;
    if (!tree || !tree_hash(tree, NULL, &found, error))
        return false;
    return text_is(digest_hex(&found).text, json_text(output, "sha256")) ||
           fail(error, "'%s' was changed: the campaign recorded %s, but it hashes to %s", path,
                json_text(output, "sha256"), digest_hex(&found).text);
}

char *campaign_file(const Campaign *campaign, const Json *output, GError **error)
{
    g_autofree char *path = g_build_filename(campaign->folder, json_text(output, "path"), NULL);
    return check_file(campaign, path, output, error) ? g_steal_pointer(&path) : NULL;
}
