/* YAML as a tree of untyped nodes that know where they were written. Aliases and merge keys are already applied. */
#pragma once

#include "engine/base/json.h"

enum {
    NODE_MAX_WEIGHT = 4000000, /* of a file, and of a list with its vars spliced in */
};

typedef struct {
    const char *name;   /* as messages show it */
    const char *folder; /* absolute; what the paths in it are relative to */
    /* For each program that it has named by a relative path, the way there from the project. Texts of the pool. */
    GHashTable *programs;
} Origin;

typedef struct {
    const Origin *origin;
    int line, column; /* from 1; 0 for a value that is in no file */
} Where;

typedef enum {
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
} NodeType;

typedef struct Node {
    NodeType type;
    bool blank;   /* nothing was written, or an unquoted ~ or null */
    bool literal; /* part of a var's value, in which $name is only text */
    Where where;
    const char *text;
    GPtrArray *keys;   /* of a map: scalar Nodes */
    GPtrArray *values; /* of a map or list */
    GHashTable *by_key;
    size_t weight; /* its nodes and text, with aliases expanded */
    int height;
} Node;

/* Owns nodes, their text and their origins. */
typedef struct NodePool NodePool;
NodePool *node_pool_new(void);
void node_pool_free(NodePool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NodePool, node_pool_free)

const char *node_pool_text(NodePool *pool, const char *text);
const Origin *node_pool_origin(NodePool *pool, const char *name, const char *folder);
/* `text` is for a scalar. */
Node *node_new(NodePool *pool, NodeType type, Where where, const char *text);
/* `key` is NULL for a list. A key that the map has keeps its place and takes the new value. */
void node_add(Node *parent, const Node *key, const Node *value);

/* Every scalar of `value` is a text, or {blank: true, text}. */
const Node *node_of_json(NodePool *pool, Where where, const Json *value, bool literal);

/* These three take NULL and nodes of any type. */
const Node *node_get(const Node *map, const char *key);

static inline const char *node_text(const Node *map, const char *key)
{
    const Node *member = node_get(map, key);
    return member ? member->text : NULL;
}

static inline guint node_length(const Node *node)
{
    return node && node->values ? node->values->len : 0;
}

static inline const Node *node_key(const Node *map, guint index)
{
    return map->keys->pdata[index];
}

static inline const Node *node_value(const Node *parent, guint index)
{
    return parent->values->pdata[index];
}

/* The keys of a map, borrowed. */
GPtrArray *node_key_names(const Node *map);
/* "a list", "a map", "nothing" or the quoted text. */
char *node_describe(const Node *node);

void error_set_at(GError **error, const Where *where, const char *format, ...) G_GNUC_PRINTF(3, 4);
void error_set_expected(GError **error, const Node *node, const char *name, const char *expected);
void error_set_unknown(GError **error, const Where *where, const char *what, const char *name, const GPtrArray *known);

/* Each sets a usage error of the form file:line:column: message. */
#define fail_at(error, ...) (error_set_at(error, __VA_ARGS__), error_false())
#define fail_expected(error, ...) (error_set_expected(error, __VA_ARGS__), error_false())
#define fail_unknown(error, ...) (error_set_unknown(error, __VA_ARGS__), error_false())
