#include "engine/campaign/report.h"

#include "engine/base/files.h"
#include "engine/campaign/kept.h"
#include "engine/campaign/report_steps.h"

enum {
    MAX_LISTED = 20,
};

static bool present_step(const Kind *kind, const Campaign *campaign, const StepGroup *group, View *view, GError **error)
{
    g_autoptr(GArray) instances = g_array_new(false, false, sizeof(Finished));
    g_autoptr(Json) all_files = cJSON_CreateArray();
    for (const Json *step = group->first; step != group->end; step = step->next) {
        if (!kept_is_whole(campaign, kind, step))
            continue;
        Json *files = kept_files(campaign, kind, step, error);
        if (!files)
            return false;
        Finished instance = { json_text(step, "id"), kind, json_get(step, "axes"), json_add(all_files, NULL, files) };
        g_array_append_val(instances, instance);
    }
    return instances->len == 0 || kind->present(&g_array_index(instances, Finished, 0), instances->len, view, error) ||
           fail_prefix(error, "step '%s'", json_text(group->first, "step"));
}

/* Where a page puts what a kind presents, unless that says otherwise. */
static Topic usual_topic(const Kind *kind, const StepGroup *group)
{
    if (kind->role != ROLE_ORDINARY)
        return group->refused > 0 && kind->role == ROLE_JUDGE ? TOPIC_MISMATCHES : TOPIC_EVIDENCE;
    return group->mismatched > 0 ? TOPIC_MISMATCHES : TOPIC_RESULTS;
}

bool report_add_presentations(View *view, const Registry *registry, const Campaign *campaign, GError **error)
{
    step_groups_each (group, json_get(campaign->record, "steps")) {
        const Kind *kind = kept_kind(registry, group.first);
        if (!kind || !kind->present)
            continue;
        view_begin(view, usual_topic(kind, &group));
        if (!present_step(kind, campaign, &group, view, error))
            return false;
    }
    return true;
}

static void add_limited_item(View *view, int *count, const char *name, const char *text)
{
    if (++*count <= MAX_LISTED)
        view_item(view, "%s: %s", name, text);
    else if (*count == MAX_LISTED + 1)
        view_item(view, "more are in the JSON report");
}

void report_add_published(View *view, const Json *steps)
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

void report_add_problems(View *view, const Json *steps)
{
    int count = 0;
    json_each (step, steps)
        if (json_has(step, "message") && !text_is(json_text(step, "state"), "skipped"))
            add_limited_item(view, &count, json_text(step, "id"), json_text(step, "message"));
}

void report_add_absences(View *view, const Campaign *campaign)
{
    int64_t count = 0;
    json_each (step, json_get(campaign->record, "steps"))
        json_each (output, json_get(step, "outputs"))
            count += json_has(output, "path") && kept_was_left_behind(campaign, step, output);
    if (count > 0)
        view_paragraph(view, "This copy of the campaign lacks %s, such as raw rows or results that no gate passed.",
                       format_plural(count, "file").text);
}

static void add_ending(View *view, const Campaign *campaign)
{
    const Json *record = campaign->record;
    g_autofree char *here = g_get_current_dir();
    g_autofree char *relative = path_relative_to(campaign->folder, here);
    const char *folder = path_is_within(campaign->folder, here) ? relative + strlen("./") : campaign->folder;
    view_paragraph(view, "Campaign: %s", campaign->bundle ? campaign->bundle : folder);
    view_paragraph(view, "Status: %s%s, after %s.", json_text(record, "status"),
                   json_bool(record, "interrupted") ? " (interrupted; --resume keeps its measurements)" : "",
                   format_duration(json_number(record, "wall_ns")).text);
    report_add_problems(view, json_get(record, "steps"));
}

View *report_view(const Registry *registry, const Campaign *campaign, GError **error)
{
    const Json *record = campaign->record, *steps = json_get(record, "steps");
    g_autoptr(View) view = view_new();
    view_heading(view, "%s, %.19s UTC", json_text(record, "name"), json_text(record, "started"));
    if (json_has(record, "description"))
        view_paragraph(view, "%s", json_text(record, "description"));
    report_add_step_table(view, steps);
    if (!report_add_presentations(view, registry, campaign, error))
        return NULL;
    report_add_published(view, steps);
    report_add_absences(view, campaign);
    add_ending(view, campaign);
    return g_steal_pointer(&view);
}

static bool add_documents(const Campaign *campaign, Json *step, GError **error)
{
    g_autoptr(Json) documents = cJSON_CreateObject();
    json_each (output, json_get(step, "outputs")) {
        const char *kept = json_text(output, "path");
        if (!kept || !g_str_has_prefix(kept, "steps/") || kept_was_left_behind(campaign, step, output))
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

const Json *report_json(Campaign *campaign, GError **error)
{
    Json *record = campaign->record;
    json_each (step, json_get(record, "steps"))
        if (!add_documents(campaign, (Json *)step, error))
            return NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(record, "campaign");
    json_add_text(record, "campaign", campaign->bundle ? campaign->bundle : campaign->folder);
    return record;
}

ShortText report_moment(const char *started)
{
    ShortText moment = format_short("%.16s", started);
    g_strdelimit(moment.text, "T", ' ');
    return moment;
}
