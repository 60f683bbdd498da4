#include "engine/campaign/step_index.h"

#include <string.h>

void step_index_init(StepIndex *index, const Json *record)
{
    index->by_id = g_hash_table_new(g_str_hash, g_str_equal);
    index->instances = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    json_each (step, json_get(record, "steps")) {
        g_hash_table_insert(index->by_id, (char *)json_text(step, "id"), (Json *)step);
        GPtrArray *instances = g_hash_table_lookup(index->instances, json_text(step, "step"));
        if (!instances)
            g_hash_table_insert(index->instances, (char *)json_text(step, "step"), instances = g_ptr_array_new());
        g_ptr_array_add(instances, (Json *)step);
    }
}

void step_index_clear(StepIndex *index)
{
    g_hash_table_unref(index->by_id);
    g_hash_table_unref(index->instances);
}

GPtrArray *step_index_producers(const StepIndex *index, const char *origin, const char **out_output)
{
    const char *dot = strrchr(origin, '.');
    *out_output = dot ? dot + 1 : origin;
    g_autofree char *name = g_strndup(origin, dot ? (size_t)(dot - origin) : 0);
    GPtrArray *instances = g_hash_table_lookup(index->instances, name);
    if (instances)
        return g_ptr_array_ref(instances);
    GPtrArray *producers = g_ptr_array_new();
    if (g_hash_table_contains(index->by_id, name))
        g_ptr_array_add(producers, g_hash_table_lookup(index->by_id, name));
    return producers;
}

GPtrArray *step_index_lineage(const StepIndex *index, const Json *step)
{
    GPtrArray *lineage = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(lineage, (Json *)step);
    g_hash_table_add(seen, (Json *)step);
    for (guint i = 0; i < lineage->len; i++) {
        json_each (origin, json_get(lineage->pdata[i], "from")) {
            const char *output;
            g_autoptr(GPtrArray) producers = step_index_producers(index, origin->valuestring, &output);
            for (guint j = 0; j < producers->len; j++)
                if (g_hash_table_add(seen, producers->pdata[j]))
                    g_ptr_array_add(lineage, producers->pdata[j]);
        }
    }
    return lineage;
}
