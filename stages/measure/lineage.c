#include "stages/measure/lineage.h"

#include "engine/base/text.h"

const Json *lineage_maker(const Json *record, const char *origin)
{
    const char *dot = strrchr(origin, '.');
    g_autofree char *id = dot ? g_strndup(origin, (size_t)(dot - origin)) : NULL;
    return id ? json_find(json_get(record, "steps"), "id", id) : NULL;
}

static void add_commit(Json *commits, const Json *step)
{
    const Json *identity = json_get(step, "identity");
    const char *revision = json_text(json_get(identity, "fields"), "revision");
    const char *id = json_text(json_get(identity, "resolved"), "commit");
    if (!revision || !id || text_is(json_text(json_find(commits, "revision", revision), "commit"), id))
        return;
    Json *commit = json_add_object(commits, NULL);
    json_add_text(commit, "revision", revision);
    json_add_text(commit, "commit", id);
}

Json *lineage_commits(const Json *record, const Json *step)
{
    Json *commits = cJSON_CreateArray();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    g_ptr_array_add(steps, (Json *)step);
    for (guint i = 0; i < steps->len; i++) {
        add_commit(commits, steps->pdata[i]);
        json_each (origin, json_get(steps->pdata[i], "from")) {
            const Json *maker = lineage_maker(record, origin->valuestring);
            if (maker && g_hash_table_add(seen, (Json *)maker))
                g_ptr_array_add(steps, (Json *)maker);
        }
    }
    return commits;
}
