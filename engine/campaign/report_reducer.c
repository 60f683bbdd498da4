#include "engine/campaign/report_reducer.h"

#include "engine/campaign/report_provenance.h"

/* A plain step is only printed. */
static Json *reduce_to_text(Json *taken_step, void *unused)
{
    if (!record_step_is_plain(taken_step))
        return taken_step;
    g_autoptr(Json) step = taken_step;
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, step, JSON_PRETTY);
    g_string_replace(g_string_truncate(text, text->len - 1), "\n", "\n    ", 0);
    return cJSON_CreateRaw(text->str);
}

/* A page lists each origin with the first step that had it. */
static Json *reduce_to_outline(Json *step, void *seen)
{
    g_autoptr(Json) origins = report_origins(step);
    Digest digest = json_hash(origins);
    record_outline_step(step);
    if (g_hash_table_add(seen, g_strdup(digest_hex(&digest).text)))
        json_add(step, "identity", g_steal_pointer(&origins));
    return step;
}

const StepReducer *report_reducer_init(ReportReducer *reducer, bool for_json)
{
    reducer->origins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reducer->reducer = (StepReducer){ for_json ? reduce_to_text : reduce_to_outline, reducer->origins };
    return &reducer->reducer;
}

void report_reducer_clear(ReportReducer *reducer)
{
    g_hash_table_unref(reducer->origins);
}
