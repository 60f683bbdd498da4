#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "engine/cli/verbs.h"
#include "engine/manifest/bind.h"
#include "engine/manifest/manifest.h"
#include "engine/manifest/yaml_file.h"

static void add_described(Json *rows, const char *name, const char *description)
{
    Json *row = json_add_object(rows, NULL);
    json_add_text(row, "name", name);
    json_add_text(row, "description", description);
}

static void list_kinds(const Registry *registry, Json *rows)
{
    g_autoptr(GPtrArray) kinds = registry_kinds(registry);
    for (guint i = 0; i < kinds->len; i++)
        add_described(rows, kind_label(kinds->pdata[i]).text, ((const Kind *)kinds->pdata[i])->help);
}

static void list_commands(const Registry *registry, Json *rows)
{
    g_autoptr(GPtrArray) verbs = cli_verbs(registry);
    for (guint i = 0; i < verbs->len; i++)
        add_described(rows, ((const Verb *)verbs->pdata[i])->name, ((const Verb *)verbs->pdata[i])->help);
}

static bool list_shipped(const char *shelf, Json *rows, GError **error)
{
    g_autoptr(GPtrArray) names = shipped_names(shelf);
    g_autoptr(NodePool) pool = node_pool_new();
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = shipped_path(shelf, names->pdata[i], error);
        const Node *root = path ? yaml_file_read(pool, path, path, error) : NULL;
        if (!root)
            return false;
        g_autofree char *name = g_strconcat(*shelf ? "" : "builtin:", names->pdata[i], NULL);
        add_described(rows, name, node_text(root, "description"));
    }
    return true;
}

static Json *drop_step(Json *taken_step, void *unused)
{
    cJSON_Delete(taken_step);
    return cJSON_CreateNull();
}

static void list_campaigns(const char *results, Json *rows)
{
    g_autoptr(GPtrArray) names = folder_names(results);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *parent = g_build_filename(results, names->pdata[i], NULL);
        g_autoptr(GPtrArray) ids = folder_names(parent);
        for (guint j = 0; j < ids->len; j++) {
            const char *id = ids->pdata[j];
            if (!g_ascii_isdigit(*id))
                continue;
            g_autofree char *folder = g_build_filename(parent, id, NULL);
            g_autoptr(Campaign) campaign = campaign_open_reduced(folder, NULL, &(StepReducer){ drop_step }, NULL);
            Json *row = json_add_object(rows, NULL);
            json_add_text(row, "name", names->pdata[i]);
            json_add_text(row, "status", campaign ? json_text(campaign->record, "status") : "unreadable");
            json_add_text(row, "campaign", folder);
        }
    }
}

static void add_group(const GPtrArray *members, const Node *key, Json *rows)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_add(names, (void *)((const Node *)members->pdata[i])->text);
    g_autofree char *joined = names_join(names, ", ");
    Json *row = json_add_object(rows, NULL);
    json_add_text(row, "name", key->text);
    json_add_text(row, "include", key->where.origin->name);
    json_add_format(row, "description", "A group: %s.", joined);
    Json *list = json_add_array(json_add_object(row, "group"), "members");
    for (guint i = 0; i < names->len; i++)
        json_add_text(list, NULL, names->pdata[i]);
}

static void list_groups(const Manifest *manifest, const char *section_name, Json *rows)
{
    for (guint i = 0; i < manifest->catalog_files->len; i++) {
        const Node *section = node_get(manifest->catalog_files->pdata[i], section_name);
        for (guint j = 0; j < node_length(section); j++) {
            const GPtrArray *members = catalog_find_group(manifest->catalog, section_name, node_key(section, j)->text);
            if (members)
                add_group(members, node_key(section, j), rows);
        }
    }
}

static bool list_entries(const Registry *registry, const char *section_name, Json *rows, GError **error)
{
    g_autoptr(Manifest) manifest = manifest_of_shipped_catalogs(registry, error);
    if (!manifest)
        return false;
    g_autoptr(GPtrArray) entries = catalog_entries(manifest->catalog, NULL);
    for (guint i = 0; i < entries->len; i++) {
        const CatalogEntry *entry = entries->pdata[i];
        if (!text_is(entry->section->name, section_name))
            continue;
        g_auto(Binder) binder;
        binder_init(&binder, manifest_scope(manifest));
        Json *fields = bind_catalog_entry(&binder, entry, error);
        if (!fields)
            return false;
        Json *row = json_add_object(rows, NULL);
        json_add_text(row, "name", entry->key->text);
        json_add_text(row, "include", entry->key->where.origin->name);
        json_add_text(row, "description", node_text(entry->body, "description"));
        json_add(row, "fields", fields);
    }
    list_groups(manifest, section_name, rows);
    return true;
}

static GPtrArray *all_listings(const Registry *registry)
{
    GPtrArray *listings = g_ptr_array_new();
    for (const Lane *const *lane = registry->lanes; *lane; lane++)
        for (const Listing *listing = (*lane)->listings; listing && listing->name; listing++)
            g_ptr_array_add(listings, (void *)listing);
    return listings;
}

static bool list_topic(const Cli *cli, const char *topic, Json *rows, GError **error)
{
    g_autoptr(GPtrArray) listings = all_listings(cli->registry);
    for (guint i = 0; i < listings->len; i++) {
        const Listing *listing = listings->pdata[i];
        if (text_is(topic, listing->name)) {
            listing->add_rows(rows);
            return true;
        }
    }
    if (text_is(topic, "manifests") || text_is(topic, "templates"))
        return list_shipped(text_is(topic, "templates") ? topic : "", rows, error);
    if (text_is(topic, "kinds"))
        list_kinds(cli->registry, rows);
    else if (text_is(topic, "commands"))
        list_commands(cli->registry, rows);
    else if (text_is(topic, "campaigns"))
        list_campaigns(cli->results, rows);
    else
        return list_entries(cli->registry, topic, rows, error);
    return true;
}

static GPtrArray *all_topics(const Registry *registry)
{
    GPtrArray *topics = g_ptr_array_new();
    g_ptr_array_add(topics, "commands");
    g_ptr_array_add(topics, "kinds");
    g_autoptr(GPtrArray) sections = registry_sections(registry);
    for (guint i = 0; i < sections->len; i++)
        if (!names_contain(topics, ((const Section *)sections->pdata[i])->name))
            g_ptr_array_add(topics, (void *)((const Section *)sections->pdata[i])->name);
    g_autoptr(GPtrArray) listings = all_listings(registry);
    for (guint i = 0; i < listings->len; i++)
        g_ptr_array_add(topics, (void *)((const Listing *)listings->pdata[i])->name);
    g_ptr_array_add(topics, "manifests");
    g_ptr_array_add(topics, "templates");
    g_ptr_array_add(topics, "campaigns");
    return topics;
}

static void add_rows(View *view, const Json *rows)
{
    if (!rows->child) {
        view_paragraph(view, "There are none.");
        return;
    }
    Block *table = view_table(view);
    json_each (member, rows->child)
        if (!cJSON_IsObject(member))
            table_text_column(table, member->string);
    json_each (row, rows)
        json_each (member, row)
            if (!cJSON_IsObject(member))
                table_cell(table, member->valuestring);
}

static bool run_list(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 1, error))
        return false;
    const char *wanted = cli->arguments[0];
    g_autoptr(GPtrArray) topics = all_topics(cli->registry);
    if (wanted && !names_contain(topics, wanted)) {
        g_autofree char *suggestion = names_suggest(topics, wanted);
        return fail_usage(error, "cannot list '%s'%s", wanted, suggestion);
    }
    g_autoptr(Json) lists = cJSON_CreateObject();
    g_autoptr(View) view = view_new();
    for (guint i = 0; i < topics->len; i++) {
        const char *topic = topics->pdata[i];
        if (wanted ? !text_is(topic, wanted) : text_is(topic, "campaigns"))
            continue;
        Json *rows = json_add_array(lists, topic);
        if (!list_topic(cli, topic, rows, error))
            return false;
        if (!wanted)
            view_heading(view, "%s", topic);
        add_rows(view, rows);
    }
    if (cli->json)
        cli_print_json(lists);
    else
        cli_print_view(view);
    return true;
}

const Verb verb_list = { "list", "[WHAT]", "List kinds, catalog entries, metrics, manifests, templates or campaigns.",
                         run_list };
