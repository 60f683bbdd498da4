/* Checks YAML against a field table and gives the JSON that field.h describes. */
#pragma once

#include "engine/manifest/scope.h"

typedef struct {
    Scope scope;
    /* What the fields brought in, for the key. Each is borrowed. */
    GPtrArray *commands; /* scalar Nodes */
    GPtrArray *programs; /* texts as bound: a name, an absolute path, or a path from the project */
    Node *sources;       /* a map from field names to resolved paths */
} Binder;

void binder_init(Binder *binder, Scope scope);
void binder_clear(Binder *binder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Binder, binder_clear)

/* Refuses a node that is no map, and any key that none of the NULL-terminated `tables` has. */
bool bind_check_keys(const Node *map, const char *name, const Field *const *tables, GError **error);
/* Binds the members of `map` that `fields` names, and ignores the others. */
Json *bind_members(Binder *binder, const Field *fields, const Node *map, GError **error);
Json *bind_value(Binder *binder, const Field *field, const Node *node, GError **error);
Json *bind_catalog_entry(Binder *binder, const CatalogEntry *entry, GError **error);

/* What any catalog entry may have besides its section's fields. */
extern const Field entry_fields[];
