#include "engine/manifest/scope.h"

#include "engine/base/text.h"

char *scope_reference(const Node *node)
{
    if (node->type != NODE_SCALAR || node->literal || node->text[0] != '$')
        return NULL;
    const char *name = node->text + 1;
    size_t length = identifier_length(name);
    return length > 0 && (name[length] == '\0' || name[length] == '/') ? g_strndup(name, length) : NULL;
}

static const Node *look_up(Scope *scope, const char *name)
{
    const Node *value = node_get(scope->axes, name);
    if (!value)
        value = node_get(scope->inputs, name);
    scope->varies |= value != NULL;
    return value ? value : node_get(scope->vars, name);
}

static void report_unknown(const Scope *scope, const Node *node, const char *name, GError **error)
{
    g_autoptr(GPtrArray) known = node_key_names(scope->axes);
    g_ptr_array_extend_and_steal(known, node_key_names(scope->inputs));
    g_ptr_array_extend_and_steal(known, node_key_names(scope->vars));
    fail_unknown(error, &node->where, "var or axis", name, known);
}

const Node *scope_resolve(Scope *scope, const Node *node, GError **error)
{
    g_autofree char *name = scope_reference(node);
    if (!name)
        return node;
    const Node *value = look_up(scope, name);
    if (!value) {
        scope->stuck = true;
        report_unknown(scope, node, name, error);
        return NULL;
    }
    const char *rest = node->text + 1 + strlen(name);
    if (!*rest)
        return value;
    if (value->type != NODE_SCALAR || !*value->text) {
        g_autofree char *found = node_describe(value);
        fail_at(error, &node->where, "'$%s' starts a path, but it holds %s", name, found);
        return NULL;
    }
    g_autofree char *path = g_strconcat(value->text, rest, NULL);
    Node *joined = node_new(scope->pool, NODE_SCALAR, value->where, path);
    joined->literal = true;
    return joined;
}

GPtrArray *scope_resolve_items(Scope *scope, const Node *node, GError **error)
{
    const Node *list = scope_resolve(scope, node, error);
    if (!list)
        return NULL;
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    if (list->type != NODE_LIST) {
        if (!list->blank)
            g_ptr_array_add(items, (void *)list);
        return g_steal_pointer(&items);
    }
    size_t weight = 0;
    for (guint i = 0; i < node_length(list); i++) {
        const Node *item = scope_resolve(scope, node_value(list, i), error);
        if (!item)
            return NULL;
        if ((weight += item->weight) > NODE_MAX_WEIGHT) {
            fail_at(error, &node->where, "more than the limit of %s values, counting those of vars",
                    format_count(NODE_MAX_WEIGHT).text);
            return NULL;
        }
        if (item->type == NODE_LIST && item != node_value(list, i))
            g_ptr_array_extend(items, item->values, NULL, NULL);
        else
            g_ptr_array_add(items, (void *)item);
    }
    return g_steal_pointer(&items);
}

char *scope_path(const Node *scalar)
{
    /* Dots stay: "link/.." is not the folder that holds the link. */
    const char *text = scalar->text;
    while (g_str_has_prefix(text, "./") && text[2] != '/')
        text += 2;
    return *text == '/' ? g_strdup(text) : g_build_filename(scalar->where.origin->folder, text, NULL);
}
