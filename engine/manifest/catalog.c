#include "engine/manifest/catalog.h"

#include "engine/base/text.h"

struct Catalog {
    GPtrArray *added;
    GHashTable *newest;
};

static guint hash_entry(const void *data)
{
    return g_str_hash(((const CatalogEntry *)data)->key->text);
}

static gboolean same_name(const void *a, const void *b)
{
    const CatalogEntry *left = a, *right = b;
    return left->section == right->section && text_is(left->key->text, right->key->text);
}

Catalog *catalog_new(void)
{
    Catalog *catalog = g_new0(Catalog, 1);
    catalog->added = g_ptr_array_new_with_free_func(g_free);
    catalog->newest = g_hash_table_new(hash_entry, same_name);
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->newest);
    g_ptr_array_unref(catalog->added);
    g_free(catalog);
}

void catalog_add(Catalog *catalog, const Section *section, const Node *key, const Node *body)
{
    CatalogEntry *entry = g_new(CatalogEntry, 1);
    *entry = (CatalogEntry){ section, key, body, catalog_find(catalog, section, key->text) };
    g_ptr_array_add(catalog->added, entry);
    g_hash_table_add(catalog->newest, entry);
}

const CatalogEntry *catalog_find(const Catalog *catalog, const Section *section, const char *name)
{
    return g_hash_table_lookup(catalog->newest, &(CatalogEntry){ .section = section, .key = &(Node){ .text = name } });
}

GPtrArray *catalog_entries(const Catalog *catalog, const Section *section)
{
    GPtrArray *entries = g_ptr_array_new();
    for (guint i = 0; i < catalog->added->len; i++) {
        const CatalogEntry *entry = catalog->added->pdata[i];
        if (!entry->replaced && (!section || entry->section == section))
            g_ptr_array_add(entries, g_hash_table_lookup(catalog->newest, entry));
    }
    return entries;
}
