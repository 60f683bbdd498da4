#include "engine/audit/auditor.h"

static void add_producers(const StepIndex *index, const Json *step, GPtrArray *found, GHashTable *seen)
{
    const Json *inputs = json_get(json_get(step, "identity"), "inputs");
    json_each (origin, json_get(step, "from")) {
        const char *output;
        bool gathered = text_is(json_text(json_get(inputs, origin->string), "type"), "gather");
        g_autoptr(GPtrArray) producers = step_index_producers(index, origin->valuestring, gathered, &output);
        for (guint i = 0; i < producers->len; i++)
            if (g_hash_table_add(seen, producers->pdata[i]))
                g_ptr_array_add(found, producers->pdata[i]);
    }
}

bool audit_add_lineage(Json *findings, const Campaign *campaign, const char *reference, GError **error)
{
    const Json *last;
    if (!campaign_find_output(campaign, reference, &last, error))
        return fail_prefix(error, "--lineage");
    g_auto(StepIndex) index;
    step_index_init(&index, campaign->record);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(found, (Json *)last);
    g_hash_table_add(seen, (Json *)last);
    Json *lineage = json_add_array(findings, "lineage");
    for (guint i = 0; i < found->len; i++) {
        json_add_copy(lineage, NULL, found->pdata[i]);
        add_producers(&index, found->pdata[i], found, seen);
    }
    return true;
}
