/* The named entries of the catalog sections, gathered from a manifest and what it includes. */
#pragma once

#include "engine/manifest/field.h"
#include "engine/manifest/node.h"

typedef struct CatalogEntry {
    const Section *section;
    const Node *key;
    const Node *body;
    const struct CatalogEntry *replaced; /* the earlier entry of that name */
} CatalogEntry;

typedef struct Catalog Catalog;

Catalog *catalog_new(void);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* An entry replaces an earlier one of its name, and takes its place in the order. */
void catalog_add(Catalog *catalog, const Section *section, const Node *key, const Node *body);
const CatalogEntry *catalog_find(const Catalog *catalog, const Section *section, const char *name);

/* A group is a name for a list of entries of the sections called `section_name`. It replaces an earlier group of its
 * name, and a later entry of that name replaces it. `names` is a list of scalars, of which some may name earlier
 * groups. */
void catalog_add_group(Catalog *catalog, const char *section_name, const Node *key, const Node *names);
/* The scalar Nodes that name the group's entries, each once; borrowed. NULL if there is no such group. */
const GPtrArray *catalog_find_group(const Catalog *catalog, const char *section_name, const char *name);

/* CatalogEntry, borrowed, in the order in which the names first came. `section` NULL gives those of all. */
GPtrArray *catalog_entries(const Catalog *catalog, const Section *section);
