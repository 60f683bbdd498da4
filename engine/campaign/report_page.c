/* report_page: the verdict first, then what the kinds present, the steps and their provenance. */
#include "engine/campaign/entry.h"
#include "engine/campaign/kept.h"
#include "engine/campaign/report.h"
#include "engine/campaign/report_provenance.h"
#include "engine/campaign/report_steps.h"

enum {
    RATIOS_AT_A_GLANCE = 8, /* with more, the worse ones are named at the top */
    MAX_WORSE_NAMED = 5,
};

static bool was_judged(const Registry *registry, const Json *steps)
{
    step_groups_each (group, steps) {
        const Kind *kind = kept_kind(registry, group.first);
        if (kind && kind->role == ROLE_JUDGE && group.states[STATE_RAN] > 0)
            return true;
    }
    return false;
}

static void add_banner(View *view, const Json *record, bool judged, EntryEvidence evidence)
{
    const char *status = json_text(record, "status");
    if (!text_is(status, "ok")) {
        view_banner(view, TONE_BAD,
                    json_bool(record, "interrupted") ? "Interrupted"
                    : text_is(status, "refused")     ? "Refused"
                                                     : "Failed");
        return;
    }
    g_autofree char *text = g_strconcat(judged ? "Passed the gate" : "Finished, with no gate",
                                        !evidence.lacks_claims ? ""
                                        : evidence.has_claims  ? "; some figures are no claim"
                                                               : "; its figures are no claim",
                                        NULL);
    view_banner(view, evidence.lacks_claims ? TONE_WARNING : TONE_GOOD, text);
}

static void add_evidence_tile(Block *tiles, EntryEvidence evidence)
{
    if (evidence.classes)
        tiles_add(tiles, "Evidence class", evidence.classes, evidence.lacks_claims ? TONE_WARNING : TONE_NONE,
                  !evidence.lacks_claims ? "verdicts are claims"
                  : evidence.has_claims  ? "some verdicts are no claim"
                                         : "verdicts are no claim");
}

static bool is_ratio(const Json *entry)
{
    return text_is(json_text(entry, "type"), ENTRY_RATIO);
}

/* Returns how many there are. */
static int64_t add_ratio_tile(Block *tiles, const View *view, EntryEvidence evidence)
{
    g_autoptr(Json) counts = cJSON_CreateObject();
    int64_t ratios = 0;
    json_each (entry, view->entries) {
        if (!is_ratio(entry))
            continue;
        Json *count = (Json *)json_get(counts, json_text(entry, "verdict"));
        if (count)
            count->valuedouble++;
        else
            json_add_number(counts, json_text(entry, "verdict"), 1);
        ratios++;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    json_each (count, counts)
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", format_count((int64_t)count->valuedouble).text,
                               count->string);
    if (ratios > 0)
        tiles_add(tiles, "Comparisons", text->str, TONE_NONE,
                  !evidence.lacks_claims ? "each against its baseline"
                  : evidence.has_claims  ? "some are no claim"
                                         : "no claim");
    return ratios;
}

static void add_worse_ratios(View *view)
{
    int count = 0;
    json_each (entry, view->entries)
        if (is_ratio(entry) && json_int(entry, "tone") == TONE_BAD && ++count <= MAX_WORSE_NAMED)
            view_item(view, "%s, %s: %s", json_text(entry, "step"), json_text(entry, "name"),
                      json_text(entry, "wording"));
    if (count > MAX_WORSE_NAMED)
        view_item(view, "%d more are worse than their baseline", count - MAX_WORSE_NAMED);
}

static void add_verdict(View *view, const Registry *registry, const Json *record)
{
    const Json *steps = json_get(record, "steps");
    g_auto(EntryEvidence) evidence = entries_evidence(view);
    StepGroup all = step_group_of_all(steps);
    g_autofree char *states = step_group_describe(&all);
    view_begin(view, TOPIC_VERDICT);
    add_banner(view, record, was_judged(registry, steps), evidence);
    Block *tiles = view_tiles(view);
    add_evidence_tile(tiles, evidence);
    int64_t ratios = add_ratio_tile(tiles, view, evidence);
    tiles_add(tiles, "Steps", *states ? states : "none", TONE_NONE,
              format_short("in %s", format_duration(json_number(record, "wall_ns")).text).text);
    report_add_problems(view, steps);
    if (ratios > RATIOS_AT_A_GLANCE)
        add_worse_ratios(view);
    if (view->caveats->len > 0)
        view_paragraph(view, "No claim, because:");
    for (guint i = 0; i < view->caveats->len; i++)
        view_item(view, "%s", (const char *)view->caveats->pdata[i]);
}

/* A CI server must show red for whatever did not end well, even if no step is to blame. */
static void add_status_entry(View *view, const Json *record)
{
    json_each (entry, view->entries)
        if (json_int(entry, "result") == CASE_FAILED)
            return;
    Entry entry = entry_new("campaign", NULL);
    entry.name = entry.type;
    entry.verdict = entry.wording = json_bool(record, "interrupted") ? "interrupted" : json_text(record, "status");
    entry.result = CASE_FAILED;
    if (!text_is(json_text(record, "status"), "ok"))
        view_add_entry(view, &entry);
}

View *report_page(const Registry *registry, const Campaign *campaign, const Signature *signature, GError **error)
{
    const Json *record = campaign->record, *steps = json_get(record, "steps");
    const char *description = json_text(record, "description");
    g_autoptr(View) view = view_new();
    view->entries = cJSON_CreateArray();
    view->title = g_strdup(json_text(record, "name"));
    view->subtitle = g_strconcat(report_moment(json_text(record, "started")).text, " UTC", description ? " · " : NULL,
                                 description, NULL);
    if (!report_add_presentations(view, registry, campaign, error))
        return NULL;
    guint presented = view->blocks->len;
    add_verdict(view, registry, record);
    /* It goes before what the kinds have to say under its topic. */
    for (guint i = presented; i < view->blocks->len; i++)
        g_ptr_array_insert(view->blocks, (int)(i - presented), g_ptr_array_steal_index(view->blocks, i));
    report_add_absences(view, campaign);
    view_begin(view, TOPIC_STEPS);
    report_add_step_graph(view, steps);
    report_add_step_table(view, steps);
    report_add_published(view, steps);
    report_add_provenance(view, campaign, signature);
    report_add_step_entries(view, campaign);
    add_status_entry(view, record);
    return g_steal_pointer(&view);
}
