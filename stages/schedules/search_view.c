/* How reports show searches and replays. */
#include "stages/schedules/search_report.h"

#include "engine/base/text.h"
#include "engine/campaign/entry.h"
#include "stages/schedules/explore.h"

enum {
    MAX_FAILURES_SHOWN = 20,
    MAX_TRACES_SHOWN = 2,
    MAX_HEADLINE_LINES = 2,
};

typedef struct {
    const char *id;
    const Json *search, *result;
} Row;

static Block *add_table(View *view)
{
    Block *table = view_table(view);
    table_text_column(table, "search");
    table_text_column(table, "from");
    table_text_column(table, "strategy");
    table_number_column(table, "schedules");
    table_number_column(table, "failing");
    table_number_column(table, "estimate");
    table_text_column(table, "complete");
    table_text_column(table, "expected");
    return table;
}

static void add_row(Block *table, const Row *row, bool as_expected)
{
    const Json *estimate = json_get(row->result, "estimate");
    const char *expect = json_text(row->search, "expect");
    table_cell(table, row->id);
    table_cell(table, json_text(row->search, "from"));
    table_cell(table, json_text(row->result, "strategy"));
    table_cell(table, format_count(json_int(row->result, "schedules")).text);
    table_cell(table, format_count(json_int(row->result, "failing")).text);
    table_cell(table,
               json_has(estimate, "schedules") ? format_short("%.2g", json_number(estimate, "schedules")).text : NULL);
    table_cell(table, json_bool(row->result, "complete") ? "yes" : "no");
    table_toned_cell(table, format_short("%s%s", expect, as_expected ? "" : ": NOT MET").text,
                     as_expected ? TONE_GOOD : TONE_BAD);
}

static void add_entry(View *view, const Row *row, const char *fault)
{
    g_autofree char *summary = explore_summary(row->result);
    Entry entry = entry_new("search", row->id);
    entry.cell = json_text(row->search, "from");
    entry.name = entry.cell ? entry.cell : json_text(row->result, "strategy");
    entry.metric = "failing";
    entry.runs = json_number(row->result, "schedules");
    entry.value = json_number(row->result, "failing");
    entry.verdict = fault ? "unexpected" : "expected";
    entry.note = entry.wording = fault ? fault : summary;
    entry.log = fault ? json_text(json_first(json_get(row->result, "failures")), "trace") : NULL;
    entry.result = fault ? CASE_FAILED : CASE_PASSED;
    view_add_entry(view, &entry);
}

static void add_trace(View *view, const Json *failure)
{
    Block *table = view_table(view);
    table_text_column(table, json_text(failure, "schedule"));
    g_auto(GStrv) lines = g_strsplit(json_text(failure, "trace"), "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            table_cell(table, *line);
}

/* What went wrong and where: the first line of the trace, and the indented ones below it. */
static char *headline(const Json *failure)
{
    GString *text = g_string_new(json_text(failure, "message"));
    g_auto(GStrv) lines = g_strsplit(json_text(failure, "trace"), "\n", MAX_HEADLINE_LINES + 2);
    for (guint i = 1; i + 1 < g_strv_length(lines) && *lines[i] == ' '; i++)
        g_string_append_printf(text, "; %s", g_strchug(lines[i]));
    return g_string_free(text, false);
}

/* An expected failure gets a line; its trace is in the step's outputs. */
static void add_failures(View *view, const GArray *rows)
{
    int failures = 0, traces = 0;
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        json_each (failure, json_get(row->result, "failures")) {
            bool expected = search_failure_is_expected(row->search, failure);
            g_autofree char *cause = expected ? headline(failure) : g_strdup(json_text(failure, "message"));
            if (++failures <= MAX_FAILURES_SHOWN)
                view_item(view, "%s: %s %s after %s, %s: %s", row->id, expected ? "expected" : "UNEXPECTED",
                          json_text(failure, "kind"),
                          format_plural(json_int(failure, "preemptions"), "preemption").text,
                          json_text(failure, "schedule"), cause);
            if (!expected && ++traces <= MAX_TRACES_SHOWN)
                add_trace(view, failure);
        }
    }
    if (failures > MAX_FAILURES_SHOWN)
        view_item(view, "%s more are in the steps' reports", format_count(failures - MAX_FAILURES_SHOWN).text);
}

/* Why a search that could have been complete is not. */
static void add_gaps(View *view, const Row *row)
{
    const char *strategy = json_text(row->result, "strategy");
    if (json_int(row->result, "failing") || !(text_is(strategy, "dpor") || text_is(strategy, "all")))
        return;
    json_each (reason, json_get(row->result, "reasons"))
        view_item(view, "%s is not complete: %s", row->id, reason->valuestring);
}

static void add_searches(View *view, const GArray *rows)
{
    Block *table = rows->len ? add_table(view) : NULL;
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        g_autofree char *fault = search_fault(row->search);
        add_row(table, row, !fault);
        add_entry(view, row, fault);
    }
    for (guint i = 0; i < rows->len; i++)
        add_gaps(view, &g_array_index(rows, Row, i));
    add_failures(view, rows);
}

bool search_report_present(const Finished *instances, size_t count, View *view, GError **error)
{
    g_autoptr(Json) reports = cJSON_CreateObject();
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(Row));
    bool mismatched = false;
    for (size_t i = 0; i < count; i++) {
        Json *report = search_report_read(&instances[i], error);
        if (!report)
            return false;
        json_add(reports, instances[i].id, report);
        mismatched |= json_first(json_get(report, "mismatches")) != NULL;
        json_each (search, json_get(report, "searches"))
            g_array_append_val(rows, ((Row){ instances[i].id, search, json_get(search, "result") }));
    }
    view_begin(view, mismatched ? TOPIC_MISMATCHES : TOPIC_RESULTS);
    view_heading(view, "%.*s", (int)strcspn(instances[0].id, "["), instances[0].id);
    add_searches(view, rows);
    json_each (report, reports)
        if (!json_first(json_get(report, "searches")))
            view_paragraph(view, "%s was given no schedule, so nothing was run.", report->string);
    return true;
}
