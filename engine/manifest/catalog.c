#include "engine/manifest/catalog.h"

#include "engine/base/text.h"

struct Catalog {
    GPtrArray *added;
    GHashTable *newest;
    GHashTable *groups; /* by group_key */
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
    catalog->groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->newest);
    g_hash_table_unref(catalog->groups);
    g_ptr_array_unref(catalog->added);
    g_free(catalog);
}

static char *group_key(const char *section_name, const char *name)
{
    return g_strconcat(section_name, " ", name, NULL);
}

void catalog_add(Catalog *catalog, const Section *section, const Node *key, const Node *body)
{
    CatalogEntry *entry = g_new(CatalogEntry, 1);
    *entry = (CatalogEntry){ section, key, body, catalog_find(catalog, section, key->text) };
    g_ptr_array_add(catalog->added, entry);
    g_hash_table_add(catalog->newest, entry);
    g_autofree char *group = group_key(section->name, key->text);
    g_hash_table_remove(catalog->groups, group);
}

void catalog_add_group(Catalog *catalog, const char *section_name, const Node *key, const Node *names)
{
    GPtrArray *members = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < node_length(names); i++) {
        const GPtrArray *inner = catalog_find_group(catalog, section_name, node_value(names, i)->text);
        for (guint j = 0; j < (inner ? inner->len : 1); j++) {
            const Node *member = inner ? inner->pdata[j] : node_value(names, i);
            if (g_hash_table_add(seen, (void *)member->text))
                g_ptr_array_add(members, (void *)member);
        }
    }
    g_hash_table_insert(catalog->groups, group_key(section_name, key->text), members);
}

const GPtrArray *catalog_find_group(const Catalog *catalog, const char *section_name, const char *name)
{
    g_autofree char *key = group_key(section_name, name);
    return g_hash_table_lookup(catalog->groups, key);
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
