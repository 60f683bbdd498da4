#include "stages/cbst/catalog.h"

#include "engine/manifest/bind.h"
#include "engine/manifest/manifest.h"
#include "engine/manifest/yaml_file.h"
#include "stages/cbst/policy.h"
#include "stages/cbst/trace/originals.h"

/* The entries of other kinds are skipped, but for one that is `wanted` (optional). */
static bool add_file(NodePool *pool, Catalog *catalog, const Section *section, const char *path, const char *wanted,
                     GError **error)
{
    const Node *root = yaml_file_read(pool, path, path, error);
    const Node *entries = node_get(root, section->name);
    if (entries && entries->type != NODE_MAP && !entries->blank)
        return fail_expected(error, entries, section->name, "a map of named entries");
    for (guint i = 0; i < node_length(entries); i++) {
        const Node *owner = node_get(node_value(entries, i), "for");
        if (owner && text_is(owner->text, section->owner))
            catalog_add(catalog, section, node_key(entries, i), node_value(entries, i));
        else if (wanted && text_is(node_key(entries, i)->text, wanted))
            return fail_at(error, &node_key(entries, i)->where, "the %s '%s' needs 'for: %s'", section->noun, wanted,
                           section->owner);
    }
    return root != NULL;
}

Json *cbst_catalog_entry(const Section *section, const char *name, char *const *files, GError **error)
{
    g_autoptr(NodePool) pool = node_pool_new();
    g_autoptr(Catalog) catalog = catalog_new();
    g_autofree char *shipped = shipped_path("catalog", section->name, error);
    if (!shipped || !add_file(pool, catalog, section, shipped, NULL, error))
        return NULL;
    for (; files && *files; files++)
        if (!add_file(pool, catalog, section, *files, name, error))
            return NULL;
    g_auto(Binder) binder;
    binder_init(&binder, (Scope){ pool, catalog, "/" });
    Node written = { NODE_SCALAR, .literal = true, .where = { node_pool_origin(pool, "replay", "/") }, .text = name };
    return bind_value(&binder, &(Field){ section->noun, FIELD_ENTRY, .section = section }, &written, error);
}

Json *cbst_catalog_presets(GError **error)
{
    g_autoptr(Json) presets = cJSON_CreateObject();
    for (const Original *original = originals; original->repo; original++) {
        Json *entry = cbst_catalog_entry(&cbst_policy_section, original->policy, NULL, error);
        if (!entry)
            return NULL;
        json_add(presets, original->policy, entry);
    }
    return g_steal_pointer(&presets);
}
