#include "engine/campaign/campaign.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/manifest/expanded.h"
#include "engine/signing/provenance.h"
#include "engine/store/objects.h"

#include <stdlib.h>

static bool folder_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
}

static bool is_unpacked_bundle(const char *folder)
{
    return !folder_has(folder, CAMPAIGN_RECORD_FILE) &&
           (folder_has(folder, BUNDLE_INDEX_FILE) || folder_has(folder, BUNDLE_CAMPAIGN_FOLDER "/" PROVENANCE_FILE));
}

/* With only its signature left, a campaign is still one, and damaged. */
static char *folder_of_campaign(const char *parent, const char *name, const char *last)
{
    g_autofree char *folder = g_build_filename(parent, name, last, NULL);
    bool is_one =
        folder_has(folder, CAMPAIGN_RECORD_FILE) || folder_has(folder, PROVENANCE_FILE) || is_unpacked_bundle(folder);
    /* Resolved, so that a newer campaign cannot take over `latest` while this one is read. */
    return is_one ? realpath(folder, NULL) : NULL;
}

/* A checkout of published results has no link to the latest. Ids start with the time. */
static char *folder_of_newest(const char *parent, const char *name)
{
    g_autofree char *home = g_build_filename(parent, name, NULL);
    g_autoptr(GPtrArray) ids = folder_names(home);
    for (guint i = folder_has(home, CAMPAIGN_LATEST) ? 0 : ids->len; i-- > 0;)
        if (g_ascii_isdigit(*(const char *)ids->pdata[i]))
            return folder_of_campaign(parent, name, ids->pdata[i]);
    return NULL;
}

static char *find_folder(const char *argument, const char *results)
{
    const char *parents[] = { "", results };
    for (size_t i = 0; i < G_N_ELEMENTS(parents) && parents[i]; i++) {
        char *folder = folder_of_campaign(parents[i], argument, NULL);
        if (folder || (folder = folder_of_campaign(parents[i], argument, CAMPAIGN_LATEST)))
            return folder;
    }
    char *newest = NULL;
    for (size_t i = 0; !newest && i < G_N_ELEMENTS(parents) && parents[i]; i++)
        newest = folder_of_newest(parents[i], argument);
    return newest;
}

static bool fail_to_find(const char *argument, const char *results, GError **error)
{
    if (!results)
        return fail_usage(error, "not a campaign folder: it has no " CAMPAIGN_RECORD_FILE);
    g_autoptr(GPtrArray) names = folder_names(results);
    if (names_contain(names, argument))
        return fail_usage(error, "the latest campaign of '%s' is not in '%s'; `engine list campaigns` shows what is",
                          argument, results);
    g_autofree char *suggestion =
        names->len > 0 ? names_suggest(names, argument) : g_strdup("; --results DIR says where campaigns are kept");
    return fail_usage(error, "'%s' holds no campaign named '%s', nor is that a campaign's folder or a bundle%s",
                      results, argument, suggestion);
}

static bool locate(Campaign *campaign, const char *argument, const char *results, GError **error)
{
    g_autofree char *folder = find_folder(argument, results);
    if (folder && !is_unpacked_bundle(folder)) {
        campaign->folder = g_steal_pointer(&folder);
        return true;
    }
    if (!folder && g_regex_match_simple("^builtin:|\\.ya?ml$", argument, 0, 0))
        return fail_usage(error, "'%s' is a manifest; give the 'name' in it, a campaign's folder or a bundle",
                          argument);
    if (!folder && !g_file_test(argument, G_FILE_TEST_IS_REGULAR))
        return fail_to_find(argument, results, error);
    if (!folder && !(campaign->unpacked = bundle_unpack(argument, error)))
        return false;
    campaign->bundle = folder ? g_strdup(folder) : g_canonicalize_filename(argument, NULL);
    campaign->bundle_folder = g_strdup(folder ? folder : campaign->unpacked->folder);
    campaign->folder = g_build_filename(campaign->bundle_folder, BUNDLE_CAMPAIGN_FOLDER, NULL);
    return true;
}

Campaign *campaign_open(const char *argument, const char *results, GError **error)
{
    return campaign_open_reduced(argument, results, NULL, error);
}

Campaign *campaign_open_reduced(const char *argument, const char *results, const StepReducer *reducer, GError **error)
{
    g_autoptr(Campaign) campaign = g_new0(Campaign, 1);
    if (!locate(campaign, argument, results, error))
        return NULL;
    g_autofree char *path = g_build_filename(campaign->folder, CAMPAIGN_RECORD_FILE, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        campaign->record =
            reducer ? record_read_reduced(path, reducer, error) : document_read(&campaign_document, path, error);
    else
        fail(error, "'%s' has no " CAMPAIGN_RECORD_FILE, argument);
    return campaign->record ? g_steal_pointer(&campaign) : NULL;
}

void campaign_free(Campaign *campaign)
{
    cJSON_Delete(campaign->record);
    g_free(campaign->folder);
    g_free(campaign->bundle);
    g_free(campaign->bundle_folder);
    g_clear_pointer(&campaign->unpacked, unpacked_free);
    g_free(campaign);
}

static bool check_file(const char *home, const char *path, const char *recorded, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return fail_errno(error, "reading '%s'", path);
    if (!path_is_within(real, home))
        return fail(error, "'%s' leads out of its campaign", path);
    g_autoptr(Tree) tree = tree_scan(path, NULL, error);
    Digest found;
    if (!tree || !tree_hash(tree, NULL, &found, error))
        return false;
    return text_is(digest_hex(&found).text, recorded) ||
           fail(error, "'%s' was changed: the campaign recorded %s, but it hashes to %s", path, recorded,
                digest_hex(&found).text);
}

char *campaign_file(const Campaign *campaign, const Json *output, GError **error)
{
    g_autofree char *path = g_build_filename(campaign->folder, json_text(output, "path"), NULL);
    return check_file(campaign->folder, path, json_text(output, "sha256"), error) ? g_steal_pointer(&path) : NULL;
}

char *campaign_copy(const Campaign *campaign, const Artifact *wanted, const char *kept, GError **error)
{
    const char *homes[] = { campaign->folder, campaign->bundle_folder };
    for (size_t i = 0; i < G_N_ELEMENTS(homes) && homes[i]; i++) {
        g_autofree char *path = kept ? g_build_filename(homes[i], kept, NULL) : object_path(homes[i], wanted);
        if (kept || access(path, F_OK) == 0)
            return check_file(homes[i], path, digest_hex(&wanted->digest).text, error) ? g_steal_pointer(&path) : NULL;
    }
    return NULL;
}

GHashTable *campaign_steps_by_id(const Campaign *campaign)
{
    GHashTable *steps = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (step, json_get(campaign->record, "steps"))
        g_hash_table_insert(steps, (char *)json_text(step, "id"), (Json *)step);
    return steps;
}

static const Json *find_step(const Json *steps, const char *id, GError **error)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    g_autoptr(GPtrArray) instances = g_ptr_array_new();
    json_each (step, steps) {
        if (text_is(json_text(step, "id"), id))
            return step;
        g_ptr_array_add(ids, (void *)json_text(step, "id"));
        if (text_is(json_text(step, "step"), id))
            g_ptr_array_add(instances, (void *)step);
    }
    if (instances->len == 1)
        return instances->pdata[0];
    g_autofree char *suggestion = names_suggest(ids, id);
    if (instances->len > 1)
        fail_usage(error, "step '%s' has %u instances; name one, such as '%s'", id, instances->len,
                   json_text(instances->pdata[0], "id"));
    else
        fail_usage(error, "the campaign has no step '%s'%s", id, suggestion);
    return NULL;
}

const Json *campaign_find_output(const Campaign *campaign, const char *reference, const Json **out_step, GError **error)
{
    const char *dot = strrchr(reference, '.');
    if (!dot || strchr(dot, ']')) {
        fail_usage(error, "expected STEP.OUTPUT, but found '%s'", reference);
        return NULL;
    }
    g_autofree char *id = g_strndup(reference, (size_t)(dot - reference));
    const Json *step = find_step(json_get(campaign->record, "steps"), id, error);
    const Json *output = json_get(json_get(step, "outputs"), dot + 1);
    if (!output && text_is(dot + 1, "log"))
        output = json_get(step, "log");
    if (out_step)
        *out_step = step;
    if (output || !step)
        return output;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_each (other, json_get(step, "outputs"))
        g_ptr_array_add(names, other->string);
    g_autofree char *suggestion = names_suggest(names, dot + 1);
    if (text_is(dot + 1, "log"))
        fail(error, "step '%s' printed nothing", id);
    else if (names->len == 0 && json_has(step, "message"))
        fail(error, "step '%s' has no outputs (%s: %s)", id, json_text(step, "state"), json_text(step, "message"));
    else
        fail_usage(error, "step '%s' has no output '%s'%s", id, dot + 1, suggestion);
    return NULL;
}

Manifest *campaign_manifest(const Campaign *campaign, const Registry *registry, const char *project, GError **error)
{
    const char *recorded = json_text(campaign->record, "manifest_sha256");
    if (!recorded) {
        fail(error, "the version of the engine that made this campaign did not keep its manifest");
        return NULL;
    }
    g_autofree char *path = g_build_filename(campaign->folder, CAMPAIGN_MANIFEST_FILE, NULL);
    g_autoptr(Json) expanded =
        check_file(campaign->folder, path, recorded, error) ? document_read(&expanded_document, path, error) : NULL;
    return expanded ? manifest_restore(registry, expanded, project, error) : NULL;
}
