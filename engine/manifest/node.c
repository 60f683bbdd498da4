#include "engine/manifest/node.h"

#include "engine/base/text.h"

enum {
    LINEAR_SEARCH_KEYS = 16,
    MAX_QUOTED_LETTERS = 60,
};

struct NodePool {
    GStringChunk *texts;
    GPtrArray *nodes;
    GPtrArray *origins;
};

static void node_free(void *data)
{
    Node *node = data;
    g_clear_pointer(&node->keys, g_ptr_array_unref);
    g_clear_pointer(&node->values, g_ptr_array_unref);
    g_clear_pointer(&node->by_key, g_hash_table_unref);
    g_free(node);
}

static void origin_free(void *data)
{
    Origin *origin = data;
    g_hash_table_unref(origin->programs);
    g_free(origin);
}

NodePool *node_pool_new(void)
{
    NodePool *pool = g_new0(NodePool, 1);
    pool->texts = g_string_chunk_new(16384);
    pool->nodes = g_ptr_array_new_with_free_func(node_free);
    pool->origins = g_ptr_array_new_with_free_func(origin_free);
    return pool;
}

void node_pool_free(NodePool *pool)
{
    g_string_chunk_free(pool->texts);
    g_ptr_array_unref(pool->nodes);
    g_ptr_array_unref(pool->origins);
    g_free(pool);
}

const char *node_pool_text(NodePool *pool, const char *text)
{
    return g_string_chunk_insert(pool->texts, text);
}

const Origin *node_pool_origin(NodePool *pool, const char *name, const char *folder)
{
    Origin *origin = g_new(Origin, 1);
    *origin =
        (Origin){ node_pool_text(pool, name), node_pool_text(pool, folder), g_hash_table_new(g_str_hash, g_str_equal) };
    g_ptr_array_add(pool->origins, origin);
    return origin;
}

Node *node_new(NodePool *pool, NodeType type, Where where, const char *text)
{
    Node *node = g_new(Node, 1);
    *node = (Node){
        .type = type,
        .where = where,
        .text = text ? node_pool_text(pool, text) : NULL,
        .keys = type == NODE_MAP ? g_ptr_array_new() : NULL,
        .values = type == NODE_SCALAR ? NULL : g_ptr_array_new(),
        .weight = 1 + (text ? strlen(text) / sizeof(Node) : 0),
    };
    g_ptr_array_add(pool->nodes, node);
    return node;
}

/* The key's position from 1, or 0. */
static guint find_key(const Node *map, const char *key)
{
    if (map->by_key)
        return GPOINTER_TO_UINT(g_hash_table_lookup(map->by_key, key));
    for (guint i = 0; i < map->keys->len; i++)
        if (text_is(node_key(map, i)->text, key))
            return i + 1;
    return 0;
}

static void index_keys(Node *map)
{
    if (!map->by_key)
        map->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = g_hash_table_size(map->by_key); i < map->keys->len; i++)
        g_hash_table_insert(map->by_key, (void *)node_key(map, i)->text, GUINT_TO_POINTER(i + 1));
}

void node_add(Node *parent, const Node *key, const Node *value)
{
    parent->weight += value->weight + (key ? key->weight - 1 : 0);
    parent->height = MAX(parent->height, value->height + 1);
    guint position = key ? find_key(parent, key->text) : 0;
    if (position) {
        parent->values->pdata[position - 1] = (void *)value;
        return;
    }
    g_ptr_array_add(parent->values, (void *)value);
    if (!key)
        return;
    g_ptr_array_add(parent->keys, (void *)key);
    if (parent->keys->len > LINEAR_SEARCH_KEYS)
        index_keys(parent);
}

const Node *node_of_json(NodePool *pool, Where where, const Json *value, bool literal)
{
    bool blank = json_bool(value, "blank");
    NodeType type = cJSON_IsArray(value) ? NODE_LIST : cJSON_IsObject(value) && !blank ? NODE_MAP : NODE_SCALAR;
    const char *text = blank ? json_text(value, "text") : cJSON_GetStringValue(value);
    Node *node = node_new(pool, type, where, text || type != NODE_SCALAR ? text : "");
    node->blank = blank;
    node->literal = literal;
    json_each (item, blank ? NULL : value)
        node_add(node, type == NODE_MAP ? node_new(pool, NODE_SCALAR, where, item->string) : NULL,
                 node_of_json(pool, where, item, literal));
    return node;
}

const Node *node_get(const Node *map, const char *key)
{
    guint position = map && map->type == NODE_MAP ? find_key(map, key) : 0;
    return position ? node_value(map, position - 1) : NULL;
}

GPtrArray *node_key_names(const Node *map)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < node_length(map); i++)
        g_ptr_array_add(names, (void *)node_key(map, i)->text);
    return names;
}

char *node_describe(const Node *node)
{
    if (node->type != NODE_SCALAR)
        return g_strdup(node->type == NODE_LIST ? "a list" : "a map");
    if (!*node->text)
        return g_strdup("nothing");
    if (g_utf8_strlen(node->text, -1) <= MAX_QUOTED_LETTERS)
        return g_strdup_printf("'%s'", node->text);
    g_autofree char *start = g_utf8_substring(node->text, 0, MAX_QUOTED_LETTERS);
    return g_strdup_printf("'%s...'", start);
}

void error_set_at(GError **error, const Where *where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (where->line > 0)
        fail_usage(error, "%s:%d:%d: %s", where->origin->name, where->line, where->column, message);
    else
        fail_usage(error, "%s: %s", where->origin->name, message);
}

void error_set_expected(GError **error, const Node *node, const char *name, const char *expected)
{
    g_autofree char *found = node_describe(node);
    fail_at(error, &node->where, "'%s' takes %s, but found %s", name, expected, found);
}

void error_set_unknown(GError **error, const Where *where, const char *what, const char *name, const GPtrArray *known)
{
    g_autofree char *suggestion = names_suggest(known, name);
    fail_at(error, where, "unknown %s '%s'%s", what, name, suggestion);
}
