/* bench_present: a time step's summaries as tables. */
#include "stages/measure/report/present.h"

#include "stages/measure/judge/summary.h"
#include "stages/measure/loop/bench.h"
#include "stages/measure/report/present_marks.h"
#include "stages/measure/report/wording.h"

enum {
    MAX_REASONS_SHOWN = 12,
    LEAST_RUNS_DRAWN = 10,
    METRICS_PER_TABLE = 8,
};

Page page_begin(View *view, const char *id, const Json *summary)
{
    if (id)
        view_heading(view, "%s", id);
    view->topic = TOPIC_TIMES;
    summary_add_entries(view, id, summary);
    Page page = { summary, json_get(summary, "cells"), view };
    page.shares_axis = distributions_share_axis(page.cells);
    json_each (cell, page.cells) {
        page.names_cells |= !text_is(json_text(cell, "cell"), SOLE_CELL);
        if (json_has(cell, "skip_reason"))
            continue;
        page.names_subjects |= page.only_subject && !text_is(page.only_subject, json_text(cell, "subject"));
        page.only_subject = json_text(cell, "subject");
    }
    page.names_subjects |= !page.names_cells;
    return page;
}

Block *page_start_table(const Page *page)
{
    Block *table = view_table(page->view);
    table_text_column(table, page->names_subjects || !page->only_subject ? "" : page->only_subject);
    table_text_column(table, "subject");
    return table;
}

void page_start_row(const Page *page, Block *table, const Json *item)
{
    table_cell(table, page->names_cells ? json_text(item, "cell") : NULL);
    table_cell(table, page->names_subjects ? json_text(item, "subject") : NULL);
}

void page_oracle_cell(Block *table, const Json *cell)
{
    if (json_bool(cell, "oracle_ok"))
        table_cell(table, "ok");
    else if (json_has(cell, "oracle_ok"))
        table_toned_cell(table, "FAILED", TONE_BAD);
    else
        table_toned_cell(table, json_has(cell, "oracle_note") ? "unread" : NULL, TONE_WARNING);
}

ShortText page_share(double share)
{
    return isnan(share) ? (ShortText){ "" } : format_percent(share);
}

double page_floor(const Json *cell)
{
    return json_number(cell, json_has(cell, "floor") ? "floor" : "calibration_floor");
}

ShortText page_memory(const Json *cell)
{
    if (!json_has(cell, "max_rss_bytes"))
        return (ShortText){ "" };
    return format_short("%s%s", json_has(json_get(cell, "stamps"), "max_rss") ? "<= " : "",
                        wording_figure(json_number(cell, "max_rss_bytes"), "bytes").text);
}

void page_distribution_column(const Page *page, Block *table)
{
    table_plot_column(table, "distribution", page->shares_axis ? QUANTITY_NS : QUANTITY_RATIO);
    view_legend(page->view, page->shares_axis ? "Each histogram holds every run; the tick below it is the median."
                                              : "Each histogram holds every run, as a multiple of its own median.");
}

void page_distribution_cell(const Page *page, Block *table, const Json *cell, const char *bars)
{
    Mark mark = distribution_mark(cell, page->shares_axis ? 1 : json_number(cell, "median_ns"));
    table_plot_cell(table, bars, &mark);
}

static void add_times_row(const Page *page, Block *table, const Json *cell)
{
    static const char *const times[] = { "median_ns", "mean_ns", "min_ns", "max_ns" };
    page_start_row(page, table, cell);
    table_cell(table, json_has(cell, "median_ns") ? format_count(json_int(cell, "runs")).text : "-");
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        table_cell(table, wording_figure(json_number(cell, times[i]), "ns").text);
    table_cell(table, page_share(page_floor(cell)).text);
    table_cell(table, page_memory(cell).text);
    g_autofree char *bars = wording_histogram(json_get(cell, "histogram"));
    page_distribution_cell(page, table, cell, json_int(cell, "runs") >= LEAST_RUNS_DRAWN ? bars : NULL);
    page_oracle_cell(table, cell);
}

static void add_times(const Page *page)
{
    static const char *const titles[] = { "runs", "median", "mean", "min", "max", "floor", "memory" };
    Block *table = page_start_table(page);
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_number_column(table, titles[i]);
    page_distribution_column(page, table);
    table_text_column(table, "oracle");
    json_each (cell, page->cells)
        if (!json_has(cell, "skip_reason"))
            add_times_row(page, table, cell);
}

static void add_metric_cell(Block *table, const Json *cell, const Json *metric)
{
    const Json *figure = json_get(json_get(cell, "metrics"), json_text(metric, "name"));
    ShortText median = wording_figure(json_number(figure, "median"), json_text(metric, "unit"));
    table_cell(table, format_short("%s%s", json_bool(figure, "estimated") ? "est. " : "", median.text).text);
}

static bool has_value(const Json *cell, const Json *metric)
{
    return json_has(json_get(json_get(cell, "metrics"), json_text(metric, "name")), "median");
}

static void add_metric_table(const Page *page, const Json *const *metrics, size_t count)
{
    Block *table = page_start_table(page);
    for (size_t i = 0; i < count; i++) {
        const char *unit = json_text(metrics[i], "unit");
        bool is_implied = !*unit || text_is(unit, "ns") || text_is(unit, "bytes") || text_is(unit, "count");
        g_autofree char *title = g_strconcat(json_text(metrics[i], "name"), is_implied ? NULL : " (", unit, ")", NULL);
        table_number_column(table, title);
    }
    json_each (cell, page->cells) {
        bool has_any = false;
        for (size_t i = 0; i < count; i++)
            has_any |= has_value(cell, metrics[i]);
        if (has_any)
            page_start_row(page, table, cell);
        for (size_t i = 0; has_any && i < count; i++)
            add_metric_cell(table, cell, metrics[i]);
    }
}

static void add_metrics(const Page *page)
{
    g_autoptr(GPtrArray) measured = g_ptr_array_new();
    json_each (metric, json_get(page->summary, "metrics")) {
        const Json *cell = json_first(page->cells);
        while (cell && !has_value(cell, metric))
            cell = cell->next;
        if (cell)
            g_ptr_array_add(measured, (void *)metric);
    }
    for (guint first = 0; first < measured->len; first += METRICS_PER_TABLE)
        add_metric_table(page, (const Json *const *)measured->pdata + first,
                         MIN(METRICS_PER_TABLE, measured->len - first));
}

static void add_judgement(const Page *page, Block *table, const Json *comparison)
{
    bool is_claim = json_bool(page->summary, "claim_eligible");
    bool mde_says_it =
        page->shows_mde && text_is(json_text(comparison, "verdict"), "unresolved") && !json_has(comparison, "reason");
    g_autofree char *verdict = wording_verdict(comparison, is_claim);
    Mark mark = ratio_mark(comparison, is_claim);
    table_plot_cell(table, NULL, &mark);
    table_cell(table, wording_ratio(comparison).text);
    table_cell(table, wording_interval(comparison).text);
    table_cell(table, page_share(json_number(comparison, "floor")).text);
    table_cell(table, page->shows_mde ? page_share(json_number(comparison, "mde")).text : NULL);
    table_toned_cell(table, mde_says_it ? "unresolved" : verdict, mark.tone);
}

static void add_comparisons(const Page *page)
{
    const Json *first = json_first(json_get(page->summary, "comparisons"));
    if (!first)
        return;
    bool names_metrics = false, names_baselines = false;
    for (const Json *comparison = first; comparison; comparison = comparison->next) {
        names_metrics |= !text_is(json_text(comparison, "metric"), "wall");
        names_baselines |= !text_is(json_text(comparison, "baseline"), json_text(first, "baseline"));
    }
    if (!names_baselines)
        view_paragraph(page->view, "Against %s:", json_text(first, "baseline"));
    Block *table = page_start_table(page);
    table_text_column(table, "against");
    table_text_column(table, "metric");
    table_plot_column(table, "", QUANTITY_RATIO);
    table_number_column(table, "ratio");
    table_text_column(table, "interval");
    table_page_column(table, "floor");
    table_number_column(table, "mde");
    table_text_column(table, "verdict");
    for (const Json *comparison = first; comparison; comparison = comparison->next) {
        page_start_row(page, table, comparison);
        table_cell(table, names_baselines ? json_text(comparison, "baseline") : NULL);
        table_cell(table, names_metrics ? json_text(comparison, "metric") : NULL);
        add_judgement(page, table, comparison);
    }
    view_legend(page->view,
                "The grey band is the floor: how far identical twins may be apart. A difference counts only "
                "if its whole interval lies beyond both that and 2%. A hollow dot is no claim.");
}

/* Each remark gathers the places that it is true of, so that it is made once. */
G_GNUC_PRINTF(3, 4) static void remark(Json *remarks, const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Json *places = (Json *)json_get(remarks, text);
    json_add_text(places ? places : json_add_array(remarks, text), NULL, place);
}

static char *join_places(const Json *group)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    json_each (place, group)
        g_ptr_array_add(places, place->valuestring);
    return names_join(places, ", ");
}

static void remark_on_absences(const Json *cell, const char *place, Json *remarks)
{
    g_autoptr(Json) by_reason = cJSON_CreateObject();
    json_each (figure, json_get(cell, "metrics"))
        if (json_has(figure, "reason") && !text_is(json_text(figure, "reason"), SUMMARY_NOT_REPORTED))
            remark(by_reason, figure->string, "not measured%s: %s.", json_has(figure, "median") ? " in every run" : "",
                   json_text(figure, "reason"));
    json_each (group, by_reason) {
        g_autofree char *names = join_places(group);
        remark(remarks, place, "%s %s %s", names, json_length(group) > 1 ? "were" : "was", group->string);
    }
}

/* Counts and labels differ from cell to cell; the summary has them. */
static bool is_about_method(const char *key, const char *value)
{
    return !g_ascii_isdigit(*value) && !g_str_has_prefix(key, "label.") && !strstr(key, "resident") &&
           !text_is(key, "max_rss");
}

static void remark_on_method(Json *stamps, const char *place, const char *key, const char *value)
{
    if (text_is(key, "program_reloaded"))
        remark(stamps, place, "program %s", text_is(value, "yes") ? "read afresh from disk" : "as it was cached");
    else if (is_about_method(key, value))
        remark(stamps, place, "%s %s", key, value);
}

static void remark_on_cell(const Page *page, const Json *cell, Json *remarks, Json *stamps)
{
    g_autofree char *place = g_strconcat(page->names_cells ? json_text(cell, "cell") : "",
                                         page->names_cells && page->names_subjects ? " " : "",
                                         page->names_subjects ? json_text(cell, "subject") : "", NULL);
    json_each (note, json_get(cell, "notes"))
        remark(remarks, place, "%s", note->valuestring);
    remark_on_absences(cell, place, remarks);
    if (json_has(cell, "oracle_note") && !json_has(cell, "oracle_ok"))
        remark(remarks, place, "The oracle could not read the result: %s.", json_text(cell, "oracle_note"));
    json_each (stamp, json_get(cell, "stamps"))
        json_each (value, stamp)
            remark_on_method(stamps, place, stamp->string, value->valuestring);
}

static void add_remarks(View *view, const Json *remarks, int places_in_all, const char *everywhere)
{
    json_each (group, remarks) {
        g_autofree char *list = join_places(group);
        if (json_length(group) == places_in_all)
            view_item(view, "%s%s", group->string, everywhere);
        else
            view_item(view, "%s (%s)", group->string, list);
    }
}

static void add_method(const Page *page, const Json *stamps)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    const Json *shell = json_get(json_get(json_first(json_get(page->summary, "subjects")), "facts"), "shell");
    if (shell)
        g_ptr_array_add(parts, cJSON_IsTrue(shell) ? "through bash, whose start-up is in every time" : "no shell");
    json_each (stamp, stamps)
        g_ptr_array_add(parts, stamp->string);
    g_autofree char *list = names_join(parts, "; ");
    if (parts->len > 0)
        view_item(page->view, "Method: %s.", list);
}

static void add_notes(const Page *page)
{
    g_autoptr(Json) skips = cJSON_CreateObject();
    g_autoptr(Json) remarks = cJSON_CreateObject();
    g_autoptr(Json) stamps = cJSON_CreateObject();
    int measured = 0;
    bool borrows_floors = false;
    json_each (cell, page->cells) {
        if (json_has(cell, "skip_reason") && !json_bool(page->summary, "baseline_per_cell"))
            remark(skips, json_text(cell, "cell"), "%s was skipped: %s", json_text(cell, "subject"),
                   json_text(cell, "skip_reason"));
        remark_on_cell(page, cell, remarks, stamps);
        measured += json_has(cell, "median_ns");
        borrows_floors |= json_has(cell, "calibration_floor") && !json_has(cell, "floor");
    }
    int subjects = MAX(json_length(json_get(page->summary, "subjects")), 1);
    add_remarks(page->view, skips, json_length(page->cells) / subjects, " (every cell)");
    add_remarks(page->view, remarks, measured, "");
    add_method(page, stamps);
    json_each (note, json_get(page->summary, "notes"))
        view_item(page->view, "%s", note->valuestring);
    if (borrows_floors)
        view_item(page->view, "The floors are from the calibration, which has enough rounds for them.");
}

static const char *explain_class(const Json *summary)
{
    const char *class = json_text(summary, "evidence_class");
    if (!json_bool(summary, "claim_eligible"))
        return "These figures are no claim, because:";
    if (text_is(class, CLASS_QUIET))
        return "The host was shown to be quiet; verdicts are claims.";
    return text_is(class, CLASS_SHARED) ? "Only effects above the measured floor count; verdicts are claims."
                                        : "The host met a policy of this project's own; verdicts are claims.";
}

void page_add_details(const Page *page)
{
    page->view->topic = TOPIC_METRICS;
    add_metrics(page);
    page->view->topic = TOPIC_RATIOS;
    add_comparisons(page);
    page->view->topic = TOPIC_TIMES;
    add_notes(page);
    page->view->topic = TOPIC_EVIDENCE;
}

void page_add_evidence(const Page *page)
{
    View *view = page->view;
    const Json *summary = page->summary;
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
        Page page = page_begin(view, instances[i].id, summary);
        add_times(&page);
        page_add_details(&page);
        page_add_evidence(&page);
    }
    return true;
}
