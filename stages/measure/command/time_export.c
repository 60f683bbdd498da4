#include "stages/measure/command/time_export.h"

#include "engine/base/text.h"
#include "engine/campaign/render.h"
#include "stages/measure/judge/measurement.h"
#include "stages/measure/loop/rows.h"
#include "stages/measure/report/wording.h"

#define SECOND_NS 1e9

static double deviation_of(Values values)
{
    double mean = stats_mean(values), squares = 0;
    for (size_t i = 0; i < values.count; i++)
        squares += (values.values[i] - mean) * (values.values[i] - mean);
    return values.count > 1 ? sqrt(squares / (double)(values.count - 1)) : NAN;
}

static Values values_named(const Measurement *rows, const Entrant *entrant, const char *metric)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(rows->metric_numbers, metric));
    return number && entrant_is_sound(entrant) ? series_values(&entrant->own, number - 1) : (Values){ 0 };
}

static const Json *first_comparison(const Json *summary, const char *subject)
{
    json_each (comparison, json_get(summary, "comparisons"))
        if (text_is(json_text(comparison, "subject"), subject))
            return comparison;
    return NULL;
}

static bool add_exit_code(const Json *row, void *by_subject, GError **error)
{
    const char *arm = json_text(row, "arm");
    Json *codes = arm && !json_bool(row, "warmup") ? (Json *)json_get(by_subject, arm) : NULL;
    if (codes)
        json_add_copy(codes, NULL, json_get(row, "exit_code"));
    return true;
}

Json *time_export_json(const Json *summary, const char *rows_path, const Json *parameters, GError **error)
{
    g_autoptr(Json) exit_codes = cJSON_CreateObject();
    json_each (subject, parameters)
        json_add_array(exit_codes, subject->string);
    g_autoptr(Measurement) rows = measurement_read(rows_path, error);
    if (!rows || !rows_read(rows_path, add_exit_code, exit_codes, error))
        return NULL;
    Json *exported = cJSON_Duplicate(summary, true), *results = json_add_array(exported, "results");
    json_each (cell, json_get(summary, "cells")) {
        const char *name = json_text(cell, "subject");
        const Entrant *entrant = measurement_find(rows, json_text(cell, "cell"), name);
        Values wall_ns = values_named(rows, entrant, "wall");
        Json *result = json_add_object(results, NULL);
        json_add_text(result, "command", name);
        json_add_number(result, "mean", stats_mean(wall_ns) / SECOND_NS);
        json_add_number(result, "stddev", deviation_of(wall_ns) / SECOND_NS);
        json_add_number(result, "median", json_number(cell, "median_ns") / SECOND_NS);
        json_add_number(result, "user", stats_mean(values_named(rows, entrant, "user")) / SECOND_NS);
        json_add_number(result, "system", stats_mean(values_named(rows, entrant, "system")) / SECOND_NS);
        json_add_number(result, "min", json_number(cell, "min_ns") / SECOND_NS);
        json_add_number(result, "max", json_number(cell, "max_ns") / SECOND_NS);
        Json *times = json_add_array(result, "times");
        for (size_t i = 0; i < wall_ns.count; i++)
            json_add_number(times, NULL, wall_ns.values[i] / SECOND_NS);
        json_add_copy(result, "exit_codes", json_get(exit_codes, name));
        if (json_first(json_get(parameters, name)))
            json_add_copy(result, "parameters", json_get(parameters, name));
    }
    return exported;
}

static void append_csv_text(GString *line, const char *text)
{
    render_csv(line, text ? text : "");
    g_string_append_c(line, ',');
}

static void append_csv_number(GString *line, const Json *number)
{
    if (cJSON_IsNumber(number))
        json_append(line, number, JSON_LINE);
    g_string_append_c(line, ',');
}

static void end_csv_line(GString *text)
{
    text->str[text->len - 1] = '\n';
}

char *time_export_csv(const Json *exported)
{
    static const char *const columns[] = { "mean", "stddev", "median", "user", "system", "min", "max" };
    const Json *results = json_get(exported, "results");
    GString *text = g_string_new("command,");
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        append_csv_text(text, columns[i]);
    json_each (parameter, json_get(json_first(results), "parameters")) {
        g_autofree char *title = g_strconcat("parameter_", parameter->string, NULL);
        append_csv_text(text, title);
    }
    g_string_append(text, "runs,metric,ratio,ratio_low,ratio_high,verdict,claim_eligible\n");
    json_each (result, results) {
        const Json *comparison = first_comparison(exported, json_text(result, "command"));
        append_csv_text(text, json_text(result, "command"));
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
            append_csv_number(text, json_get(result, columns[i]));
        json_each (parameter, json_get(result, "parameters"))
            append_csv_text(text, parameter->valuestring);
        g_string_append_printf(text, "%d,", json_length(json_get(result, "times")));
        append_csv_text(text, json_text(comparison, "metric"));
        append_csv_number(text, json_get(comparison, "ratio"));
        append_csv_number(text, cJSON_GetArrayItem(json_get(comparison, "ci"), 0));
        append_csv_number(text, cJSON_GetArrayItem(json_get(comparison, "ci"), 1));
        append_csv_text(text, json_text(comparison, "verdict"));
        append_csv_text(text, json_bool(exported, "claim_eligible") ? "true" : "false");
        end_csv_line(text);
    }
    return g_string_free(text, false);
}

/* A code span needs a fence longer than any run of backticks in it. */
static void append_markdown_code(GString *line, const char *text)
{
    g_autofree char *printable = g_strdelimit(text_printable(text), "\n", ' ');
    g_autoptr(GString) code = g_string_new(printable);
    g_autoptr(GString) fence = g_string_new("`");
    while (strstr(code->str, fence->str))
        g_string_append_c(fence, '`');
    g_string_replace(code, "|", "\\|", 0);
    const char *padding = fence->len > 1 ? " " : "";
    g_string_append_printf(line, "%s%s%s%s%s", fence->str, padding, code->str, padding, fence->str);
}

char *time_export_markdown(const Json *exported)
{
    static const char *const times[] = { "median_ns", "mean_ns", "min_ns", "max_ns" };
    const char *metric = json_text(json_first(json_get(exported, "comparisons")), "metric");
    GString *text = g_string_new("| Command | Median | Mean | Min | Max | Relative");
    if (metric && !text_is(metric, "wall"))
        append_markdown_code(g_string_append_c(text, ' '), metric);
    g_string_append(text, " | Interval | Verdict |\n|:---|---:|---:|---:|---:|---:|:---|:---|\n");
    json_each (cell, json_get(exported, "cells")) {
        append_markdown_code(g_string_append(text, "| "), json_text(cell, "subject"));
        for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
            g_string_append_printf(text, " | %s", wording_figure(json_number(cell, times[i]), "ns").text);
        const Json *comparison = first_comparison(exported, json_text(cell, "subject"));
        g_autofree char *verdict =
            comparison ? wording_verdict(comparison, json_bool(exported, "claim_eligible")) : NULL;
        bool is_baseline = cell == json_first(json_get(exported, "cells"));
        g_string_append_printf(text, " | %s | %s | %s |\n", wording_ratio(comparison).text,
                               wording_interval(comparison).text,
                               json_has(cell, "error") ? "failed"
                               : verdict               ? verdict
                               : is_baseline           ? "baseline"
                                                       : "");
    }
    return g_string_free(text, false);
}
