/* What $name means at one place of a manifest. */
#pragma once

#include "engine/manifest/catalog.h"

typedef struct {
    NodePool *pool;
    const Catalog *catalog;
    const char *project; /* the manifest's folder */
    const Node *vars;
    const Node *axes;   /* a map from the step's axes to this instance's values; may be NULL */
    const Node *inputs; /* a map from its inputs to their paths as the step sees them, all of one Origin; or NULL */
    bool varies;        /* set once an axis or input is looked up: the result is then this instance's alone */
    bool stuck;         /* set once a name is not found */
    bool restored;      /* see Manifest */
} Scope;

/* The name in "$name" or "$name/rest", or NULL. */
char *scope_reference(const Node *node);
/* What the node stands for: itself, or the value of $name, or that value with "/rest" after it. */
const Node *scope_resolve(Scope *scope, const Node *node, GError **error);
/* The resolved items of a list, with the items of a var that is a list spliced in. A scalar is a list of one. */
GPtrArray *scope_resolve_items(Scope *scope, const Node *node, GError **error);
/* The absolute path that a resolved scalar names. */
char *scope_path(const Node *scalar);
