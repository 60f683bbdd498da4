/* bench_present: a time step's summaries as tables. */
#include "engine/campaign/view.h"
#include "stages/measure/bench.h"
#include "stages/measure/summary.h"

enum {
    MAX_REASONS_SHOWN = 12,
};

static double bound(const Json *interval, int index)
{
    return cJSON_GetNumberValue(cJSON_GetArrayItem(interval, index));
}

static ShortText format_ratio(double ratio)
{
    return format_short("%.*f", ratio >= 100 ? 0 : ratio >= 10 ? 1 : ratio >= 0.1 ? 3 : 5, ratio);
}

static const char *describe_oracle(const Json *cell)
{
    if (json_has(cell, "oracle_ok"))
        return json_bool(cell, "oracle_ok") ? "ok" : "FAILED";
    return json_has(cell, "oracle_note") ? "unread" : NULL;
}

static void add_cell_row(Block *table, const Json *cell, bool names_subject)
{
    table_cell(table, json_text(cell, "cell"));
    table_cell(table, names_subject ? json_text(cell, "subject") : NULL);
    static const char *const times[] = { "median_ns", "mean_ns", "min_ns", "max_ns" };
    bool measured = json_has(cell, "median_ns");
    table_cell(table, measured ? format_count(json_int(cell, "runs")).text : "-");
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        table_cell(table, measured ? format_duration(json_number(cell, times[i])).text : "-");
    double floor = json_number(cell, json_has(cell, "floor") ? "floor" : "calibration_floor");
    table_cell(table, isnan(floor) ? NULL : format_percent(floor).text);
    table_cell(table, json_has(cell, "max_rss_bytes") ? format_bytes(json_number(cell, "max_rss_bytes")).text : NULL);
    table_cell(table, describe_oracle(cell));
}

static void add_cells(View *view, const Json *summary)
{
    static const char *const titles[] = { "runs", "median", "mean", "min", "max", "floor", "memory" };
    const char *first_subject = NULL;
    bool several_subjects = false;
    json_each (cell, json_get(summary, "cells")) {
        if (json_has(cell, "skip_reason"))
            continue;
        several_subjects |= first_subject && !text_is(first_subject, json_text(cell, "subject"));
        first_subject = json_text(cell, "subject");
    }
    Block *table = view_table(view);
    table_text_column(table, several_subjects || !first_subject ? "" : first_subject);
    table_text_column(table, "subject");
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_number_column(table, titles[i]);
    table_text_column(table, "oracle");
    json_each (cell, json_get(summary, "cells"))
        if (!json_has(cell, "skip_reason"))
            add_cell_row(table, cell, several_subjects);
}

static char *describe_verdict(const Json *comparison, bool is_claim)
{
    const char *verdict = json_text(comparison, "verdict");
    if (!text_is(verdict, "unresolved"))
        return g_strconcat(verdict, is_claim ? "" : " (no claim)", NULL);
    if (json_has(comparison, "reason"))
        return g_strconcat("unresolved: ", json_text(comparison, "reason"), NULL);
    return g_strdup_printf("unresolved: would show about %s", format_percent(json_number(comparison, "mde")).text);
}

static void add_comparisons(View *view, const Json *summary)
{
    const Json *first = json_first(json_get(summary, "comparisons"));
    if (!first)
        return;
    g_autofree char *ratio_title = g_strconcat("against ", json_text(first, "baseline"), NULL);
    Block *table = view_table(view);
    table_text_column(table, "");
    table_text_column(table, "subject");
    table_number_column(table, ratio_title);
    table_text_column(table, "interval");
    table_text_column(table, "verdict");
    for (const Json *comparison = first; comparison; comparison = comparison->next) {
        const Json *interval = json_get(comparison, "ci");
        g_autofree char *verdict = describe_verdict(comparison, json_bool(summary, "claim_eligible"));
        table_cell(table, json_text(comparison, "cell"));
        table_cell(table, json_text(comparison, "subject"));
        table_cell(table, json_has(comparison, "ratio")
                              ? format_short("%sx", format_ratio(json_number(comparison, "ratio")).text).text
                              : "-");
        table_cell(table, json_length(interval) == 2 ? format_short("%s to %s", format_ratio(bound(interval, 0)).text,
                                                                    format_ratio(bound(interval, 1)).text)
                                                           .text
                                                     : NULL);
        table_cell(table, verdict);
    }
}

/* One point for each subject and reason. */
static void add_skips(View *view, const Json *summary)
{
    g_autoptr(Json) groups = cJSON_CreateObject();
    json_each (cell, json_get(summary, "cells")) {
        if (!json_has(cell, "skip_reason"))
            continue;
        g_autofree char *title =
            g_strdup_printf("%s was skipped (%s)", json_text(cell, "subject"), json_text(cell, "skip_reason"));
        Json *group = (Json *)json_get(groups, title);
        json_add_text(group ? group : json_add_array(groups, title), NULL, json_text(cell, "cell"));
    }
    int cell_count = json_length(json_get(summary, "cells")) / MAX(json_length(json_get(summary, "subjects")), 1);
    json_each (group, groups) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        json_each (name, group)
            g_ptr_array_add(names, name->valuestring);
        g_autofree char *list = names_join(names, ", ");
        view_item(view, "%s in %s.", group->string, (int)names->len == cell_count ? "every cell" : list);
    }
}

static const char *explain_class(const Json *summary)
{
    const char *class = json_text(summary, "evidence_class");
    if (!json_bool(summary, "claim_eligible"))
        return "These figures are for development and are no claim, because:";
    if (text_is(class, CLASS_QUIET))
        return "The host was shown to be quiet; verdicts are claims.";
    return text_is(class, CLASS_SHARED) ? "Only effects above the measured floor count; verdicts are claims."
                                        : "The host met a policy of this project's own; verdicts are claims.";
}

static void add_evidence(View *view, const Json *summary)
{
    json_each (note, json_get(summary, "notes"))
        view_item(view, "%s", note->valuestring);
    json_each (cell, json_get(summary, "cells")) {
        if (json_has(cell, "calibration_floor") && !json_has(cell, "floor")) {
            view_item(view, "The floors shown are the calibration's.");
            break;
        }
    }
    view_paragraph(view, "Evidence: %s. %s", json_text(summary, "evidence_class"), explain_class(summary));
    int shown = 0, count = json_length(json_get(summary, "reasons"));
    json_each (reason, json_get(summary, "reasons"))
        if (shown++ < MAX_REASONS_SHOWN)
            view_item(view, "%s", reason->valuestring);
    if (count > MAX_REASONS_SHOWN)
        view_item(view, "%d more are in the summary.", count - MAX_REASONS_SHOWN);
}

bool bench_present(const Finished *instances, size_t count, View *view, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Json) summary = document_read(&summary_document, json_text(instances[i].files, "summary"), error);
        if (!summary)
            return false;
        view_heading(view, "%s", instances[i].id);
        add_cells(view, summary);
        add_comparisons(view, summary);
        add_skips(view, summary);
        add_evidence(view, summary);
    }
    return true;
}
