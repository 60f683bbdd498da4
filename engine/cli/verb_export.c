#include "engine/audit/audit.h"
#include "engine/base/files.h"
#include "engine/bundle/supply.h"
#include "engine/cli/verbs.h"
#include "engine/signing/secret.h"
#include "engine/signing/signature.h"

#include <stdlib.h>

typedef struct {
    const Campaign *campaign;
    Store *store;
    const GArray *secrets;
    Json *members;
    GHashTable *packed; /* the names of objects */
} Export;

static bool add_object(const Export *export, const Holding *holding, GError **error)
{
    g_autofree char *own = object_path(export->campaign->folder, &holding->artifact);
    const char *name = own + strlen(export->campaign->folder) + 1;
    if (!g_hash_table_add(export->packed, g_strdup(name)) || access(own, F_OK) == 0)
        return true;
    g_autofree char *path = supply_find(export->campaign, export->store, holding, error);
    if (!path)
        return false;
    json_add_text(export->members, name, path);
    if (secret_check_absent(export->secrets, path, error))
        return true;
    supply_blame(holding, error);
    return fail_prefix(error, "no bundle was written");
}

static bool add_objects(const Export *export, bool all, int64_t *out_left_out, GError **error)
{
    g_autoptr(GArray) holdings = holdings_list(export->campaign->record);
    for (guint i = 0; i < holdings->len; i++) {
        const Holding *holding = &g_array_index(holdings, Holding, i);
        if (holding->path)
            continue;
        if (!all && !holding_is_essential(holding))
            *out_left_out += holding->role == HOLDING_REPEATABLE;
        else if (!add_object(export, holding, error))
            return false;
    }
    return true;
}

/* The signer's key and the exporter's. */
static GArray *keys_to_hide(const Campaign *campaign)
{
    GArray *keys = trusted_keys(NULL, NULL);
    PublicKey signer;
    g_autoptr(Json) statement = signature_statement(campaign->folder, &signer, NULL);
    if (statement)
        g_array_append_val(keys, signer);
    return keys;
}

static char *nearest_real_folder(const char *folder)
{
    char *real = realpath(folder, NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    return real || text_is(parent, folder) ? real : nearest_real_folder(parent);
}

static bool check_target(const Campaign *campaign, const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail_usage(error, "-o: '%s' is not a regular file", path);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *real = nearest_real_folder(parent);
    if (real && path_is_within(real, campaign->bundle ? campaign->bundle_folder : campaign->folder))
        return fail_usage(error, "-o: '%s' is inside the campaign, which would then fail its audit", path);
    return folder_make(parent, error);
}

static void print_result(const Cli *cli, const char *path, int64_t left_out)
{
    struct stat status = { 0 };
    stat(path, &status);
    g_autoptr(Json) result = cJSON_CreateObject();
    json_add_text(result, "bundle", path);
    json_add_int(result, "bytes", status.st_size);
    json_add_int(result, "outputs_left_out", left_out);
    if (cli->json) {
        cli_print_json(result);
        return;
    }
    printf("Wrote %s (%s).\n", path, format_bytes((double)status.st_size).text);
    if (left_out > 0)
        printf("It leaves out %s that can be generated again; --all packs everything.\n",
               format_plural(left_out, "output").text);
}

static bool run_export(Cli *cli, GError **error)
{
    g_autofree char *path = NULL;
    gboolean all = false;
    const GOptionEntry options[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The bundle, such as NAME.tar.zst", "FILE" },
        { "all", 0, 0, G_OPTION_ARG_NONE, &all, "Also pack the logs, and the outputs that can be generated again" },
        { 0 },
    };
    if (!cli_parse(cli, options, 1, 1, error))
        return false;
    if (!path || !*path || text_is(path, "-"))
        return fail_usage(error, "name the bundle's file: engine export CAMPAIGN -o FILE");
    g_autoptr(Campaign) campaign = audit_open(cli->arguments[0], cli->results, error);
    if (!campaign || !check_target(campaign, path, error) ||
        !audit_demand(campaign, &(AuditRules){ cli->registry }, error))
        return false;
    g_autoptr(Store) store = store_open(cli->work, STORE_LOOK, error);
    g_autoptr(GArray) secrets = keys_to_hide(campaign);
    g_autoptr(GHashTable) packed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Json) members = cJSON_CreateObject();
    json_add_text(members, BUNDLE_CAMPAIGN_FOLDER, campaign->folder);
    int64_t left_out = 0;
    if (!store || !add_objects(&(Export){ campaign, store, secrets, members, packed }, all, &left_out, error))
        return false;
    /* Other runs must not wait for the index while this one packs. */
    store_pause(store);
    if (!bundle_pack(path, members, all, error))
        return false;
    print_result(cli, path, left_out);
    return true;
}

const Verb verb_export = { "export", "CAMPAIGN -o FILE", "Pack a campaign and its sources into one .tar.zst.",
                           run_export };
