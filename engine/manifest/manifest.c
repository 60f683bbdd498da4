#include "engine/manifest/manifest.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/manifest/bind.h"
#include "engine/manifest/yaml_file.h"

#include <errno.h>
#include <stdlib.h>

#define BUILTIN "builtin:"

enum {
    MAX_INCLUDE_DEPTH = 32,
};

static const Field text = { "text", FIELD_TEXT, .verbatim = true };
static const Field anything = { "value", FIELD_ANY };

const Field manifest_fields[] = {
    { "version", FIELD_INT, "The version of the manifest language: 1.", .required = true, .min = 1, .max = 1,
      .verbatim = true },
    { "name", FIELD_TEXT, "The campaign's name, and its folder under the results.", .required = true,
      .verbatim = true },
    { "description", FIELD_TEXT, "A line for reports and `engine list`.", .verbatim = true },
    { "include", FIELD_LIST, "Catalogs: builtin:NAME, or a path from this file.", .element = &text,
      .structural = true },
    { "vars", FIELD_MAP, "Values that steps use as $name, and that --set overrides.", .element = &anything,
      .structural = true },
    { "steps", FIELD_MAP, "The steps by name.", .required = true, .element = &anything, .structural = true },
    { 0 },
};

const Field catalog_file_fields[] = {
    { "version", FIELD_INT, "The version of the manifest language: 1.", .min = 1, .max = 1, .verbatim = true },
    { "name", FIELD_TEXT, "The catalog's name.", .verbatim = true },
    { "description", FIELD_TEXT, "What it holds.", .verbatim = true },
    { "include", FIELD_LIST, "More catalogs: builtin:NAME, or a path from this file.", .element = &text,
      .structural = true },
    { 0 },
};

typedef struct {
    Manifest *manifest;
    GPtrArray *sections;
    GPtrArray *open_files; /* real paths, outermost first */
    GHashTable *read_files;
} Loader;

static void loader_init(Loader *loader, const Registry *registry)
{
    Manifest *manifest = g_new0(Manifest, 1);
    *manifest = (Manifest){ .registry = registry,
                            .pool = node_pool_new(),
                            .catalog = catalog_new(),
                            .project = "/",
                            .catalog_files = g_ptr_array_new() };
    *loader = (Loader){ manifest, registry_sections(registry), g_ptr_array_new(),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
}

static void loader_clear(Loader *loader)
{
    g_clear_pointer(&loader->manifest, manifest_free);
    g_ptr_array_unref(loader->sections);
    g_ptr_array_unref(loader->open_files);
    g_hash_table_unref(loader->read_files);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loader, loader_clear)

static bool check_top_level(const Loader *loader, const Node *root, const Field *fields, GError **error)
{
    if (root->type != NODE_MAP)
        return fail_at(error, &root->where, root->blank ? "the file is empty" : "the file must hold a YAML map");
    g_autofree Field *section_keys = g_new0(Field, loader->sections->len + 1);
    for (guint i = 0; i < loader->sections->len; i++)
        section_keys[i].name = ((const Section *)loader->sections->pdata[i])->name;
    if (!bind_check_keys(root, "file", (const Field *[]){ fields, section_keys, NULL }, error))
        return false;
    g_auto(Binder) binder;
    binder_init(&binder, manifest_scope(loader->manifest));
    g_autoptr(Json) bound = bind_members(&binder, fields, root, error);
    return bound != NULL;
}

static bool add_group(const Loader *loader, const char *section_name, const Node *key, const Node *names,
                      GError **error)
{
    for (guint i = 0; i < node_length(names); i++)
        if (node_value(names, i)->type != NODE_SCALAR)
            return fail_expected(error, node_value(names, i), key->text, "a list of names");
    if (node_length(names) == 0)
        return fail_at(error, &names->where, "the group '%s' is empty", key->text);
    catalog_add_group(loader->manifest->catalog, section_name, key, names);
    return true;
}

/* An entry without `for` belongs to the first kind that reads the section. */
static bool add_entry(const Loader *loader, const char *section_name, const Node *key, const Node *body, GError **error)
{
    if (body->type == NODE_LIST)
        return add_group(loader, section_name, key, body, error);
    if (body->type != NODE_MAP)
        return fail_expected(error, body, key->text, "a map, or a list of names for a group");
    const Node *owner = node_get(body, "for");
    if (owner && !owner->text)
        return fail_expected(error, owner, "for", "STAGE/KIND");
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    for (guint i = 0; i < loader->sections->len; i++) {
        const Section *section = loader->sections->pdata[i];
        if (!text_is(section->name, section_name))
            continue;
        if (!owner || text_is(owner->text, section->owner)) {
            catalog_add(loader->manifest->catalog, section, key, body);
            return true;
        }
        g_ptr_array_add(owners, (void *)section->owner);
    }
    return !owner || fail_unknown(error, &owner->where, "reader of this section", owner->text, owners);
}

static bool add_sections(const Loader *loader, const Node *root, GError **error)
{
    for (guint i = 0; i < node_length(root); i++) {
        const char *name = node_key(root, i)->text;
        const Node *entries = node_value(root, i);
        if (field_find(manifest_fields, name))
            continue;
        if (entries->type != NODE_MAP && !entries->blank)
            return fail_expected(error, entries, name, "a map of named entries");
        for (guint j = 0; j < node_length(entries); j++)
            if (!add_entry(loader, name, node_key(entries, j), node_value(entries, j), error))
                return false;
    }
    return true;
}

static bool add_catalogs(Loader *loader, const Node *root, GError **error);

static bool read_catalog_file(Loader *loader, const char *path, const char *name, const Where *where, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return fail_at(error, where, "cannot include '%s': %s", name, g_strerror(errno));
    if (names_contain(loader->open_files, real) || loader->open_files->len >= MAX_INCLUDE_DEPTH)
        return fail_at(error, where, "including '%s' forms a cycle, or goes more than %d files deep", name,
                       MAX_INCLUDE_DEPTH);
    if (!g_hash_table_add(loader->read_files, g_strdup(real)))
        return true;
    g_ptr_array_add(loader->open_files, real);
    const Node *root = yaml_file_read(loader->manifest->pool, path, name, error);
    bool added = root && check_top_level(loader, root, catalog_file_fields, error) && add_catalogs(loader, root, error);
    g_ptr_array_remove(loader->open_files, real);
    g_ptr_array_add(loader->manifest->catalog_files, (Node *)root);
    return added;
}

static bool include(Loader *loader, const Node *item, GError **error)
{
    if (item->type != NODE_SCALAR)
        return fail_expected(error, item, "include", "builtin:NAME, without a space, or a path");
    if (g_str_has_prefix(item->text, BUILTIN)) {
        g_autoptr(GError) cause = NULL;
        g_autofree char *path = shipped_path("catalog", item->text + strlen(BUILTIN), &cause);
        return cause ? fail_at(error, &item->where, "%s", cause->message)
                     : read_catalog_file(loader, path, item->text, &item->where, error);
    }
    g_autofree char *path = scope_path(item);
    g_autofree char *beside = g_path_get_dirname(item->where.origin->name);
    bool as_written = *item->text == '/' || text_is(beside, ".");
    g_autofree char *name = as_written ? g_strdup(item->text) : g_build_filename(beside, item->text, NULL);
    return read_catalog_file(loader, path, name, &item->where, error);
}

static bool add_catalogs(Loader *loader, const Node *root, GError **error)
{
    const Node *includes = node_get(root, "include");
    if (includes) {
        Scope scope = manifest_scope(loader->manifest);
        g_autoptr(GPtrArray) items = scope_resolve_items(&scope, includes, error);
        if (!items)
            return false;
        for (guint i = 0; i < items->len; i++)
            if (!include(loader, items->pdata[i], error))
                return false;
    }
    return add_sections(loader, root, error);
}

/* An entry that uses a step's axis or input can only be checked where a step takes it. */
static bool check_entries(const Manifest *manifest, GError **error)
{
    g_autoptr(GPtrArray) entries = catalog_entries(manifest->catalog, NULL);
    for (guint i = 0; i < entries->len; i++) {
        g_auto(Binder) binder;
        binder_init(&binder, manifest_scope(manifest));
        g_autoptr(GError) cause = NULL;
        g_autoptr(Json) bound = bind_catalog_entry(&binder, entries->pdata[i], &cause);
        if (!bound && !binder.scope.stuck) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
    return true;
}

static const Node *literal_copy(NodePool *pool, const Node *node)
{
    Node *copy = node_new(pool, node->type, node->where, node->text);
    copy->literal = true;
    for (guint i = 0; i < node_length(node); i++)
        node_add(copy, node->keys ? node_key(node, i) : NULL, literal_copy(pool, node_value(node, i)));
    return copy;
}

static bool read_vars(Manifest *manifest, const Node *root, GError **error)
{
    const Node *vars = node_get(root, "vars");
    manifest->vars = node_new(manifest->pool, NODE_MAP, root->where, NULL);
    if (vars && vars->type != NODE_MAP && !vars->blank)
        return fail_expected(error, vars, "vars", "a map");
    for (guint i = 0; i < node_length(vars); i++) {
        if (!manifest_check_variable(node_key(vars, i), "a var", error))
            return false;
        node_add(manifest->vars, node_key(vars, i), literal_copy(manifest->pool, node_value(vars, i)));
    }
    return true;
}

static bool apply_setting(Manifest *manifest, const char *setting, GError **error)
{
    const char *equals = strchr(setting, '=');
    if (!equals || !g_utf8_validate(setting, -1, NULL))
        return fail_usage(error, "--set %s: expected NAME=VALUE, in UTF-8", setting);
    g_autofree char *name = g_strndup(setting, (size_t)(equals - setting));
    g_autofree char *label = g_strconcat("--set ", name, NULL);
    g_autofree char *here = realpath(".", NULL);
    Where where = { node_pool_origin(manifest->pool, label, here ? here : "/") };
    const Node *declared = node_get(manifest->vars, name);
    if (!declared) {
        g_autoptr(GPtrArray) known = node_key_names(manifest->vars);
        return fail_unknown(error, &where, "var", name, known);
    }
    bool is_list = declared->type == NODE_LIST || (node_get(declared, "from") && node_get(declared, "to"));
    Node *value = node_new(manifest->pool, is_list ? NODE_LIST : NODE_SCALAR, where, is_list ? NULL : equals + 1);
    g_auto(GStrv) items = g_strsplit(is_list ? equals + 1 : "", ",", -1);
    for (char **item = items; *item; item++)
        node_add(value, NULL, node_new(manifest->pool, NODE_SCALAR, where, g_strstrip(*item)));
    node_add(manifest->vars, node_new(manifest->pool, NODE_SCALAR, where, name), literal_copy(manifest->pool, value));
    return true;
}

/* In a shipped manifest, a var that is "." means the caller's folder, not the installation's. */
static bool point_vars_here(Manifest *manifest, GError **error)
{
    for (guint i = 0; i < node_length(manifest->vars); i++) {
        g_autofree char *setting = g_strconcat(node_key(manifest->vars, i)->text, "=.", NULL);
        if (text_is(node_value(manifest->vars, i)->text, ".") && !apply_setting(manifest, setting, error))
            return false;
    }
    return true;
}

static bool read_own_fields(const Loader *loader, const Node *root, GError **error)
{
    Manifest *manifest = loader->manifest;
    if (!check_top_level(loader, root, manifest_fields, error))
        return false;
    manifest->root = root;
    manifest->project = root->where.origin->folder;
    manifest->name = node_get(root, "name")->text;
    manifest->description = node_text(root, "description");
    manifest->steps = node_get(root, "steps");
    if (manifest->steps->type != NODE_MAP || node_length(manifest->steps) == 0)
        return fail_expected(error, manifest->steps, "steps", "a map with at least one named step");
    return manifest_check_name(node_get(root, "name"), "campaign", error) && read_vars(manifest, root, error);
}

static bool read_manifest(Loader *loader, const Node *root, char *const *settings, GError **error)
{
    Manifest *manifest = loader->manifest;
    if (!read_own_fields(loader, root, error))
        return false;
    if (g_str_has_prefix(root->where.origin->name, BUILTIN) && !point_vars_here(manifest, error))
        return false;
    for (char *const *setting = settings; setting && *setting; setting++)
        if (!apply_setting(manifest, *setting, error))
            return false;
    return add_catalogs(loader, root, error) && check_entries(manifest, error);
}

/* Other commands take a bare name, so one is often given here too. */
static char *find_manifest(const char *argument, GError **error)
{
    if (g_str_has_prefix(argument, BUILTIN))
        return shipped_path("", argument + strlen(BUILTIN), error);
    if (g_file_test(argument, G_FILE_TEST_EXISTS) && !g_file_test(argument, G_FILE_TEST_IS_DIR))
        return g_strdup(argument);
    g_autofree char *file = g_strconcat(argument, ".yaml", NULL), *shipped = shipped_path("", argument, NULL);
    if (g_file_test(file, G_FILE_TEST_EXISTS))
        fail_usage(error, "there is no manifest '%s'; did you mean '%s'?", argument, file);
    else if (shipped)
        fail_usage(error, "there is no manifest '%s'; did you mean '" BUILTIN "%s'?", argument, argument);
    else
        return g_strdup(argument);
    return NULL;
}

Manifest *manifest_load(const Registry *registry, const char *argument, char *const *settings, GError **error)
{
    g_auto(Loader) loader;
    loader_init(&loader, registry);
    Manifest *manifest = loader.manifest;
    manifest->path = find_manifest(argument, error);
    const Node *root = manifest->path ? yaml_file_read(manifest->pool, manifest->path, argument, error) : NULL;
    return root && read_manifest(&loader, root, settings, error) ? g_steal_pointer(&loader.manifest) : NULL;
}

Manifest *manifest_of_step(const Registry *registry, const char *name, const Json *step, GError **error)
{
    g_auto(Loader) loader;
    loader_init(&loader, registry);
    g_autoptr(Json) whole = cJSON_CreateObject();
    json_add_text(whole, "version", "1");
    json_add_text(whole, "name", name);
    json_add_copy(json_add_object(whole, "steps"), name, step);
    g_autofree char *here = g_get_current_dir();
    NodePool *pool = loader.manifest->pool;
    loader.manifest->path = g_strdup(name);
    const Node *root = node_of_json(pool, (Where){ node_pool_origin(pool, name, here) }, whole, true);
    return read_manifest(&loader, root, NULL, error) ? g_steal_pointer(&loader.manifest) : NULL;
}

Manifest *manifest_of_parts(const Registry *registry, NodePool *pool, const Node *root, const GPtrArray *settings,
                            const GPtrArray *catalog_files, GError **error)
{
    g_auto(Loader) loader;
    loader_init(&loader, registry);
    Manifest *manifest = loader.manifest;
    node_pool_free(manifest->pool);
    manifest->pool = pool;
    manifest->restored = true;
    manifest->path = g_build_filename(root->where.origin->folder, root->where.origin->name, NULL);
    if (!read_own_fields(&loader, root, error))
        return NULL;
    for (guint i = 0; i < settings->len; i++) {
        const Node *vars = settings->pdata[i];
        for (guint j = 0; vars->keys && j < node_length(vars); j++)
            node_add(manifest->vars, node_key(vars, j), literal_copy(pool, node_value(vars, j)));
    }
    for (guint i = 0; i < catalog_files->len; i++) {
        const Node *file = catalog_files->pdata[i];
        if (!check_top_level(&loader, file, catalog_file_fields, error) || !add_sections(&loader, file, error))
            return NULL;
        g_ptr_array_add(manifest->catalog_files, (Node *)file);
    }
    return add_sections(&loader, root, error) ? g_steal_pointer(&loader.manifest) : NULL;
}

Manifest *manifest_of_shipped_catalogs(const Registry *registry, GError **error)
{
    g_auto(Loader) loader;
    loader_init(&loader, registry);
    Where where = { node_pool_origin(loader.manifest->pool, "engine", "/") };
    g_autoptr(GPtrArray) names = shipped_names("catalog");
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *item = g_strconcat(BUILTIN, names->pdata[i], NULL);
        if (!include(&loader, node_new(loader.manifest->pool, NODE_SCALAR, where, item), error))
            return NULL;
    }
    return g_steal_pointer(&loader.manifest);
}

void manifest_free(Manifest *manifest)
{
    catalog_free(manifest->catalog);
    g_ptr_array_unref(manifest->catalog_files);
    node_pool_free(manifest->pool);
    g_free(manifest->path);
    g_free(manifest);
}

Scope manifest_scope(const Manifest *manifest)
{
    return (Scope){ manifest->pool, manifest->catalog, manifest->project, manifest->vars,
                    .restored = manifest->restored };
}
