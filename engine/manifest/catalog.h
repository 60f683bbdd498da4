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
/* CatalogEntry, borrowed, in the order in which the names first came. `section` NULL gives those of all. */
GPtrArray *catalog_entries(const Catalog *catalog, const Section *section);
