#include "engine/campaign/report.h"

#include "engine/base/files.h"
#include "engine/campaign/kept.h"

enum {
    MAX_LISTED = 20,
};

static const char *const states[] = { "ran", "cached", "failed", "skipped" };

/* The instances of one step stand together in the record. Returns what follows the last of them. */
static const Json *end_of_step(const Json *first)
{
    const Json *next = first;
    while (next && text_is(json_text(next, "step"), json_text(first, "step")))
        next = next->next;
    return next;
}

static void add_step_row(Block *table, const Json *first, const Json *end)
{
    int64_t counts[G_N_ELEMENTS(states)] = { 0 }, wall_ns = 0, pinned = 0, outdated = 0;
    for (const Json *step = first; step != end; step = step->next) {
        const char *state = json_text(step, "state");
        for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
            counts[i] += text_is(state, states[i]);
        wall_ns += text_is(state, "cached") ? 0 : json_int(step, "wall_ns");
        pinned += text_is(json_text(step, "pin"), "applies") && !json_has(step, "message");
        outdated += text_is(json_text(step, "pin"), "out_of_date");
    }
    const char *kind = json_text(first, "kind");
    g_autofree char *label = g_strconcat(json_text(first, "stage"), kind ? "/" : NULL, kind, NULL);
    table_cell(table, json_text(first, "step"));
    table_cell(table, label);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        table_cell(table, counts[i] ? format_count(counts[i]).text : NULL);
    table_cell(table, wall_ns ? format_duration((double)wall_ns).text : NULL);
    table_cell(table, outdated ? format_short("%s out of date", format_count(outdated).text).text
                      : pinned ? format_short("%s met", format_count(pinned).text).text
                               : NULL);
}

static void add_steps(View *view, const Json *steps)
{
    Block *table = view_table(view);
    table_text_column(table, "step");
    table_text_column(table, "kind");
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        table_number_column(table, states[i]);
    table_number_column(table, "time");
    table_text_column(table, "pins");
    for (const Json *first = json_first(steps), *end; first; first = end)
        add_step_row(table, first, end = end_of_step(first));
}

static bool present_step(const Kind *kind, const Campaign *campaign, const Json *first, const Json *end, View *view,
                         GError **error)
{
    g_autoptr(GArray) instances = g_array_new(false, false, sizeof(Finished));
    g_autoptr(Json) all_files = cJSON_CreateArray();
    for (const Json *step = first; step != end; step = step->next) {
        if (!kept_is_whole(kind, step))
            continue;
        Json *files = kept_files(campaign, kind, step, error);
        if (!files)
            return false;
        Finished instance = { json_text(step, "id"), kind, json_get(step, "axes"), json_add(all_files, NULL, files) };
        g_array_append_val(instances, instance);
    }
    return instances->len == 0 || kind->present(&g_array_index(instances, Finished, 0), instances->len, view, error) ||
           fail_prefix(error, "step '%s'", json_text(first, "step"));
}

static void add_limited_item(View *view, int *count, const char *name, const char *text)
{
    if (++*count <= MAX_LISTED)
        view_item(view, "%s: %s", name, text);
    else if (*count == MAX_LISTED + 1)
        view_item(view, "more are in the JSON report");
}

static void add_published(View *view, const Json *steps)
{
    int count = 0;
    json_each (step, steps) {
        json_each (output, json_get(step, "outputs")) {
            if (!json_has(output, "path") || !g_str_has_prefix(json_text(output, "path"), "files/"))
                continue;
            if (count == 0)
                view_heading(view, "Published");
            add_limited_item(view, &count, json_text(step, "id"), json_text(output, "path"));
        }
    }
}

static void add_ending(View *view, const Campaign *campaign)
{
    const Json *record = campaign->record;
    g_autofree char *here = g_get_current_dir();
    g_autofree char *relative = path_relative_to(campaign->folder, here);
    view_paragraph(view, "Campaign: %s",
                   path_is_within(campaign->folder, here) ? relative + strlen("./") : campaign->folder);
    view_paragraph(view, "Status: %s%s, after %s.", json_text(record, "status"),
                   json_bool(record, "interrupted") ? " (interrupted; --resume keeps its measurements)" : "",
                   format_duration(json_number(record, "wall_ns")).text);
    int count = 0;
    json_each (step, json_get(record, "steps"))
        if (json_has(step, "message") && !text_is(json_text(step, "state"), "skipped"))
            add_limited_item(view, &count, json_text(step, "id"), json_text(step, "message"));
}

View *report_view(const Registry *registry, const Campaign *campaign, GError **error)
{
    const Json *record = campaign->record, *steps = json_get(record, "steps");
    g_autoptr(View) view = view_new();
    view_heading(view, "%s, %.19s UTC", json_text(record, "name"), json_text(record, "started"));
    if (json_has(record, "description"))
        view_paragraph(view, "%s", json_text(record, "description"));
    add_steps(view, steps);
    for (const Json *first = json_first(steps), *end; first; first = end) {
        const Kind *kind = kept_kind(registry, first);
        end = end_of_step(first);
        if (kind && kind->present && !present_step(kind, campaign, first, end, view, error))
            return NULL;
    }
    add_published(view, steps);
    add_ending(view, campaign);
    return g_steal_pointer(&view);
}

static bool add_documents(const Campaign *campaign, Json *step, GError **error)
{
    g_autoptr(Json) documents = cJSON_CreateObject();
    json_each (output, json_get(step, "outputs")) {
        const char *kept = json_text(output, "path");
        if (!kept || !g_str_has_prefix(kept, "steps/"))
            continue;
        g_autofree char *path = campaign_file(campaign, output, error);
        if (path && !g_str_has_suffix(kept, ".json"))
            continue;
        Json *document = path ? json_read_file(path, error) : NULL;
        if (!document)
            return false;
        json_add(documents, output->string, document);
    }
    if (documents->child)
        json_add(step, "documents", g_steal_pointer(&documents));
    return true;
}

Json *report_json(const Campaign *campaign, GError **error)
{
    g_autoptr(Json) report = cJSON_CreateObject();
    json_add_text(report, "campaign", campaign->folder);
    json_add_all(report, campaign->record);
    json_each (step, json_get(report, "steps"))
        if (!add_documents(campaign, (Json *)step, error))
            return NULL;
    return g_steal_pointer(&report);
}
