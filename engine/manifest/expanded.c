#include "engine/manifest/expanded.h"

static const Field anything = { "value", FIELD_ANY };
static const Field text = { "text", FIELD_TEXT };

static const Field part_fields[] = {
    { "from", FIELD_TEXT, "The name of the file, or the option, that gave it.", .required = true },
    { "programs", FIELD_MAP, "For each program that it names by a relative path, the way there from the manifest.",
      .required = true, .element = &text },
    { "content", FIELD_MAP,
      "Its YAML, in which every scalar is a text. One that was left blank, ~ or null is {blank: true, text}.",
      .required = true, .element = &anything },
    { 0 },
};
static const Field part = { "part", FIELD_OBJECT, .fields = part_fields };

static const Field expanded_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "direct", FIELD_BOOL, "Whether a command such as `engine time` made it.", .required = true },
    { "manifest", FIELD_OBJECT, "The manifest itself, without the vars that --set replaced.", .required = true,
      .fields = part_fields },
    { "settings", FIELD_LIST, "Each var that --set gave.", .required = true, .element = &part },
    { "catalogs", FIELD_LIST, "Each included file, in the order in which it counts.", .required = true,
      .element = &part },
    { 0 },
};

const Document expanded_document = {
    .name = "expanded",
    .help = "A campaign's manifest.json: the manifest that ran, with all that it includes.",
    .version = 1,
    .value = &(const Field){ "expanded", FIELD_OBJECT, .fields = expanded_fields },
};

enum {
    LINE_DEPTH = 2, /* each step and catalog entry gets a line */
};

static void append_text(GString *out, const char *value)
{
    json_append(out, &(Json){ .type = cJSON_String, .valuestring = (char *)value }, JSON_LINE);
}

/* Straight to text: a second tree of a large manifest would double the memory of a run. */
static void append_node(GString *out, const Node *node, int depth)
{
    if (node->type == NODE_SCALAR) {
        g_string_append(out, node->blank ? "{\"blank\":true,\"text\":" : "");
        append_text(out, node->text);
        g_string_append(out, node->blank ? "}" : "");
        return;
    }
    g_string_append_c(out, node->keys ? '{' : '[');
    for (guint i = 0; i < node_length(node); i++) {
        g_string_append(out, i > 0 ? "," : "");
        if (node->keys && depth < LINE_DEPTH)
            g_string_append_printf(out, "\n%*s", 4 + 2 * depth, "");
        if (node->keys) {
            append_text(out, node_key(node, i)->text);
            g_string_append_c(out, ':');
        }
        append_node(out, node_value(node, i), depth + 1);
    }
    g_string_append_c(out, node->keys ? '}' : ']');
}

static void add_part(Json *parent, const char *key, const Origin *origin, const Node *content)
{
    Json *entry = json_add_object(parent, key);
    g_autofree char *file = g_path_get_basename(origin->name);
    json_add_text(entry, "from", file);
    Json *programs = json_add_object(entry, "programs");
    GList *written = g_list_sort(g_hash_table_get_keys(origin->programs), (GCompareFunc)g_strcmp0);
    for (const GList *next = written; next; next = next->next)
        json_add_text(programs, next->data, g_hash_table_lookup(origin->programs, next->data));
    g_list_free(written);
    g_autoptr(GString) printed = g_string_new(NULL);
    append_node(printed, content, 0);
    json_add(entry, "content", cJSON_CreateRaw(printed->str));
}

/* A copy without `include`, whose paths tell where the project lies, and with `vars` if that is not NULL. */
static const Node *own_content(NodePool *pool, const Node *root, const Node *vars)
{
    Node *content = node_new(pool, NODE_MAP, root->where, NULL);
    for (guint i = 0; i < node_length(root); i++) {
        const Node *key = node_key(root, i);
        if (!text_is(key->text, "include"))
            node_add(content, key, vars && text_is(key->text, "vars") ? vars : node_value(root, i));
    }
    return content;
}

GString *manifest_expand(const Manifest *manifest)
{
    NodePool *pool = manifest->pool;
    const Node *root = manifest->root;
    g_autoptr(Json) settings = cJSON_CreateArray();
    Node *declared = node_new(pool, NODE_MAP, root->where, NULL);
    for (guint i = 0; i < node_length(manifest->vars); i++) {
        const Node *value = node_value(manifest->vars, i);
        bool was_set = value->where.origin != root->where.origin;
        Node *holder = was_set ? node_new(pool, NODE_MAP, value->where, NULL) : declared;
        node_add(holder, node_key(manifest->vars, i), value);
        if (was_set)
            add_part(settings, NULL, value->where.origin, holder);
    }
    g_autoptr(Json) expanded = document_new(&expanded_document);
    json_add_bool(expanded, "direct", root->literal);
    add_part(expanded, "manifest", root->where.origin, own_content(pool, root, declared));
    json_add(expanded, "settings", g_steal_pointer(&settings));
    Json *catalogs = json_add_array(expanded, "catalogs");
    for (guint i = 0; i < manifest->catalog_files->len; i++) {
        const Node *file = manifest->catalog_files->pdata[i];
        add_part(catalogs, NULL, file->where.origin, own_content(pool, file, NULL));
    }
    GString *out = g_string_new(NULL);
    json_append(out, expanded, JSON_PRETTY);
    return out;
}

static const Node *restore_part(NodePool *pool, const Json *entry, const char *project, bool literal)
{
    const Origin *origin = node_pool_origin(pool, json_text(entry, "from"), project);
    json_each (program, json_get(entry, "programs"))
        g_hash_table_insert(origin->programs, (char *)node_pool_text(pool, program->string),
                            (char *)node_pool_text(pool, program->valuestring));
    return node_of_json(pool, (Where){ origin }, json_get(entry, "content"), literal);
}

static GPtrArray *restore_parts(NodePool *pool, const Json *entries, const char *project)
{
    GPtrArray *parts = g_ptr_array_new();
    json_each (entry, entries)
        g_ptr_array_add(parts, (Node *)restore_part(pool, entry, project, false));
    return parts;
}

Manifest *manifest_restore(const Registry *registry, const Json *expanded, const char *project, GError **error)
{
    NodePool *pool = node_pool_new();
    const Node *root = restore_part(pool, json_get(expanded, "manifest"), project, json_bool(expanded, "direct"));
    g_autoptr(GPtrArray) settings = restore_parts(pool, json_get(expanded, "settings"), project);
    g_autoptr(GPtrArray) catalogs = restore_parts(pool, json_get(expanded, "catalogs"), project);
    return manifest_of_parts(registry, pool, root, settings, catalogs, error);
}
