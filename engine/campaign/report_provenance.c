#include "engine/campaign/report_provenance.h"

enum {
    MAX_ORIGINS = 40,
};

typedef struct {
    Block *table;
    GHashTable *seen;
    const char *step;
} Origins;

static void add_fact(Block *table, const char *label, const char *value)
{
    if (!value)
        return;
    table_cell(table, label);
    table_cell(table, value);
}

static void add_facts(View *view, const Campaign *campaign, const Signature *signature)
{
    const Json *record = campaign->record;
    g_autofree char *name = g_strconcat(json_text(record, "name"), "/", json_text(record, "id"), NULL);
    g_autofree char *signing = signature_describe(signature);
    Block *table = view_table(view);
    table_text_column(table, "");
    table_text_column(table, "");
    add_fact(table, "campaign", name);
    table_cell(table, "signature");
    table_toned_cell(table, signing, signature->state == SIGNATURE_TRUSTED ? TONE_GOOD : TONE_WARNING);
    add_fact(table, "signer's key", *signature->signer.text ? signature->signer.text : NULL);
    add_fact(table, "manifest", json_text(record, "manifest_sha256"));
    add_fact(table, "engine", json_text(record, "engine"));
    for (guint i = 0; i < view->hosts->len; i++)
        add_fact(table, "host", view->hosts->pdata[i]);
}

/* Each is listed once, with the first step that used it. */
static void add_origin(const Origins *origins, const char *role, const char *name, const char *value)
{
    if (!value || !g_hash_table_add(origins->seen, g_strconcat(name, "\n", value, NULL)) ||
        g_hash_table_size(origins->seen) > MAX_ORIGINS)
        return;
    table_cell(origins->table, role);
    table_cell(origins->table, name);
    table_cell(origins->table, origins->step);
    table_cell(origins->table, value);
}

static bool is_source(const Json *step, const Json *input)
{
    return !json_has(json_get(step, "from"), input->string) && json_has(input, "file");
}

Json *report_origins(const Json *step)
{
    const Json *identity = json_get(step, "identity");
    Json *origins = cJSON_CreateObject(), *sources = json_add_object(origins, "inputs");
    json_each (input, json_get(identity, "inputs"))
        if (is_source(step, input))
            json_add_copy(sources, input->string, input);
    json_add_copy(origins, "programs", json_get(identity, "programs"));
    json_add_copy(origins, "resolved", json_get(identity, "resolved"));
    /* What was resolved is listed by the step's id. */
    json_add_text(origins, "id", json_has(identity, "resolved") ? json_text(step, "id") : NULL);
    return origins;
}

static void add_sources(const Origins *origins, const Json *step)
{
    const Json *identity = json_get(step, "identity"), *resolved = json_get(identity, "resolved");
    add_origin(origins, "resolved", origins->step, cJSON_GetStringValue(resolved));
    json_each (found, cJSON_IsObject(resolved) ? resolved : NULL) {
        g_autofree char *name = g_strconcat(found->string, " of ", origins->step, NULL);
        add_origin(origins, "resolved", name, cJSON_GetStringValue(found));
    }
    json_each (input, json_get(identity, "inputs"))
        if (is_source(step, input))
            add_origin(origins, "source", json_text(input, "file"), json_text(input, "sha256"));
}

static void add_programs(const Origins *origins, const Json *step)
{
    json_each (program, json_get(json_get(step, "identity"), "programs"))
        add_origin(origins, "program", program->string, cJSON_GetStringValue(program));
}

static void add_origins(View *view, const Json *steps)
{
    static const char *const titles[] = { "made from", "name", "first used by", "digest or value" };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Block *table = view_table(view);
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_text_column(table, titles[i]);
    json_each (step, steps)
        add_sources(&(Origins){ table, seen, json_text(step, "id") }, step);
    json_each (step, steps)
        add_programs(&(Origins){ table, seen, json_text(step, "id") }, step);
    if (g_hash_table_size(seen) > MAX_ORIGINS)
        view_paragraph(view, "The JSON report has %s more.", format_count(g_hash_table_size(seen) - MAX_ORIGINS).text);
}

void report_add_provenance(View *view, const Campaign *campaign, const Signature *signature)
{
    view_begin(view, TOPIC_PROVENANCE);
    add_facts(view, campaign, signature);
    add_origins(view, json_get(campaign->record, "steps"));
    view_paragraph(view,
                   "This page is not signed. Given the campaign and the signer's public key, engine audit derives "
                   "every figure again from the raw rows.")
        ->tone = TONE_MUTED;
}
