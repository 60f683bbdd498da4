/* history_view: an overview of the series, their suspects, and a chart of each. */
#include "engine/campaign/report.h"
#include "stages/measure/report/change_point.h"
#include "stages/measure/report/history.h"
#include "stages/measure/report/present_marks.h"
#include "stages/measure/report/wording.h"

enum {
    MAX_CHARTS = 12,
    MAX_LISTED = 10,
    NEWEST_ROWS = 5,
    SPARK_POINTS = 20,
};

typedef struct {
    const Json *json, *points, *suspects, *newest;
    char *name;
    int64_t count, segments, in_last_segment;
    bool is_ratio;
    bool restless; /* most campaigns start a segment, as when the baseline is the night before */
} Trend;

static void trend_clear(void *trend)
{
    g_free(((Trend *)trend)->name);
}

static Trend trend_of(const Json *series)
{
    g_autofree char *figure = wording_name(series);
    Trend trend = { series, json_get(series, "points"), json_get(series, "suspects"),
                    .name = g_strconcat(json_text(series, "step"), ", ", figure, NULL),
                    .is_ratio = json_has(series, "baseline") };
    json_each (point, trend.points) {
        trend.newest = point;
        trend.count++;
        trend.in_last_segment = json_has(point, "starts_segment") ? 1 : trend.in_last_segment + 1;
    }
    trend.segments = json_int(trend.newest, "segment") + 1;
    trend.restless = trend.segments > 2 && 3 * trend.segments > trend.count;
    return trend;
}

static int compare_trends(const void *a, const void *b)
{
    const Trend *first = a, *second = b;
    int suspicion = (json_first(second->suspects) != NULL) - (json_first(first->suspects) != NULL);
    return suspicion ? suspicion : first->restless - second->restless;
}

/* The point as an item of a summary, which wording.h takes. */
static Json *item_of(const Trend *trend, const Json *point)
{
    static const char *const copied[] = { "cell", "subject", "baseline", "metric" };
    Json *item = cJSON_Duplicate(point, true);
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        json_add_copy(item, copied[i], json_get(trend->json, copied[i]));
    return item;
}

static double value_of(const Trend *trend, const Json *point)
{
    return json_number(point, trend->is_ratio ? "ratio" : "median_ns");
}

static char *spark_line(const Trend *trend)
{
    const Json *first = cJSON_GetArrayItem(trend->points, (int)MAX(0, trend->count - SPARK_POINTS));
    double least = INFINITY, most = 0;
    for (const Json *point = first; point; point = point->next) {
        least = fmin(least, value_of(trend, point));
        most = fmax(most, value_of(trend, point));
    }
    /* Noise below the resolution stays low. */
    double span = fmax(log(most / least), 2 * STATS_RESOLUTION);
    GString *line = g_string_new(NULL);
    for (const Json *point = first; point; point = point->next)
        g_string_append(line, wording_bar(fmax(log(value_of(trend, point) / least) / span, 1e-9)));
    return g_string_free(line, false);
}

static ShortText describe_suspects(const Trend *trend)
{
    if (json_first(trend->suspects))
        return format_plural(json_length(trend->suspects), "suspect");
    if (!trend->is_ratio || trend->restless)
        return format_short("%s", trend->is_ratio ? "no steady footing" : "no reference");
    return trend->in_last_segment < CHANGE_WINDOW
               ? format_short("needs %d more", CHANGE_WINDOW - (int)trend->in_last_segment)
               : format_short("none");
}

static void add_overview(View *view, const GArray *trends)
{
    Block *table = view_table(view);
    table_text_column(table, "series");
    table_number_column(table, "campaigns");
    table_number_column(table, "newest");
    table_text_column(table, "lately");
    table_text_column(table, "change points");
    for (guint i = 0; i < trends->len; i++) {
        const Trend *trend = &g_array_index(trends, Trend, i);
        g_autofree char *spark = spark_line(trend);
        table_cell(table, trend->name);
        table_cell(table, format_count(trend->count).text);
        table_cell(table, (trend->is_ratio ? wording_ratio(trend->newest)
                                           : wording_figure(value_of(trend, trend->newest), "ns"))
                              .text);
        table_toned_cell(table, spark, TONE_MUTED);
        table_toned_cell(table, describe_suspects(trend).text, json_first(trend->suspects) ? TONE_WARNING : TONE_NONE);
    }
}

static ShortText format_shift(const Json *suspect)
{
    return format_short("%+.1f%%", 100 * (json_number(suspect, "shift") - 1));
}

static void add_rules(Chart *chart, const Trend *trend, const Json *point, guint place)
{
    const Json *suspect = json_find(trend->suspects, "campaign", json_text(point, "campaign"));
    const char *reason = json_text(point, "starts_segment");
    if (suspect)
        chart_add_rule(chart, place, TONE_WARNING, format_short("suspect %s", format_shift(suspect).text).text);
    else if (reason && !trend->restless)
        chart_add_rule(chart, place, TONE_MUTED,
                       g_strchomp(format_short("%.*s", (int)strcspn(reason, "("), reason).text));
}

static void add_chart(View *view, const Trend *trend)
{
    Chart *chart = trend->is_ratio ? view_chart(view, "Each campaign's ratio and its interval", QUANTITY_RATIO)
                                   : view_chart(view, "Each campaign's median time and its interval", QUANTITY_NS);
    Line *line = chart_add_line(chart, trend->name);
    json_each (point, trend->points) {
        g_autoptr(Json) item = item_of(trend, point);
        Interval bounds = wording_bounds(item);
        guint place = chart->places->len;
        Point drawn = { place,         json_has(point, "starts_segment") ? -1 : (int)place - 1,
                        bounds.median, bounds.low,
                        bounds.high,   .hollow = !json_bool(point, "claim_eligible") };
        g_ptr_array_add(chart->places, g_strdup(report_moment(json_text(point, "started")).text));
        g_array_append_val(line->points, drawn);
        add_rules(chart, trend, point, place);
    }
}

/* Leaves out those that `other`, a point or NULL, has too. */
static char *describe_commits(const Json *point, const Json *other)
{
    GString *text = g_string_new(NULL);
    json_each (commit, json_get(point, "commits")) {
        const char *revision = json_text(commit, "revision"), *id = json_text(commit, "commit");
        if (cJSON_Compare(commit, json_find(json_get(other, "commits"), "revision", revision), true))
            continue;
        g_string_append(text, text->len ? ", " : "");
        if (!g_str_has_prefix(id, revision))
            g_string_append_printf(text, "%s ", revision);
        g_string_append_printf(text, "%.12s", id);
    }
    return g_string_free(text, false);
}

static void add_suspect(View *view, const Trend *trend, const Json *suspect, const char *name)
{
    const Json *before = json_find(trend->points, "campaign", json_text(suspect, "before"));
    const Json *first = json_find(trend->points, "campaign", json_text(suspect, "campaign"));
    g_autofree char *from = describe_commits(before, first), *to = describe_commits(first, before);
    g_autofree char *commits = *from && *to ? g_strdup_printf(", when %s became %s", from, to) : NULL;
    view_item(view, "Suspect (no claim): %s, for the %s, from %s on%s. See: engine compare %s/%s %s/%s",
              format_shift(suspect).text, json_bool(suspect, "worse") ? "worse" : "better",
              report_moment(json_text(suspect, "started")).text, commits ? commits : "", name,
              json_text(suspect, "before"), name, json_text(suspect, "campaign"));
}

static void add_events(View *view, const Trend *trend, const char *name)
{
    json_each (suspect, trend->suspects)
        add_suspect(view, trend, suspect, name);
    const char *last_reason = NULL;
    json_each (point, trend->points) {
        if (!json_has(point, "starts_segment"))
            continue;
        last_reason = json_text(point, "starts_segment");
        if (!trend->restless && json_int(point, "segment") >= trend->segments - MAX_LISTED)
            view_item(view, "A segment starts at %s: %s.", report_moment(json_text(point, "started")).text,
                      last_reason);
    }
    if (trend->restless)
        view_item(view, "%s started a segment, the last for a %s. Only each one's own verdict counts.",
                  format_plural(trend->segments, "campaign").text, last_reason);
}

static void add_newest(View *view, const Trend *trend)
{
    Block *table = view_table(view);
    table_text_column(table, "campaign");
    table_text_column(table, "status");
    table_text_column(table, trend->is_ratio ? "ratio" : "median");
    table_text_column(table, "verdict");
    table_text_column(table, "commits");
    for (const Json *point = cJSON_GetArrayItem(trend->points, (int)MAX(0, trend->count - NEWEST_ROWS)); point;
         point = point->next) {
        bool is_claim = json_bool(point, "claim_eligible");
        g_autoptr(Json) item = item_of(trend, point);
        g_autofree char *estimate = wording_estimate(item);
        g_autofree char *verdict = trend->is_ratio ? wording_verdict(item, is_claim) : NULL;
        table_cell(table, json_text(point, "campaign"));
        table_cell(table, json_text(point, "status"));
        table_cell(table, estimate);
        table_toned_cell(table, verdict || is_claim ? verdict : "no claim", verdict_tone(item, is_claim));
        g_autofree char *commits = describe_commits(point, NULL);
        table_cell(table, commits);
    }
}

static void add_verdict(View *view, const Json *history, const GArray *trends)
{
    int64_t suspects = 0;
    bool tested = false;
    for (guint i = 0; i < trends->len; i++) {
        const Trend *trend = &g_array_index(trends, Trend, i);
        suspects += json_length(trend->suspects);
        tested |= trend->is_ratio && trend->in_last_segment >= CHANGE_WINDOW;
    }
    ShortText campaigns = format_plural(json_int(history, "campaigns"), "campaign");
    g_autofree char *text =
        suspects > 0
            ? g_strdup_printf("%s in %s", format_plural(suspects, "suspected change point").text, campaigns.text)
        : tested ? g_strdup_printf("No suspected change point in %s", campaigns.text)
        : trends->len
            ? g_strdup_printf("%s; change points take %d against one reference", campaigns.text, CHANGE_WINDOW)
            : g_strdup_printf("Nothing was timed in %s", campaigns.text);
    view_banner(view, suspects > 0 ? TONE_WARNING : tested ? TONE_GOOD : TONE_MUTED, text);
}

static void add_omissions(View *view, const Json *history)
{
    const Json *left_out = json_get(history, "left_out");
    if (json_int(history, "untrusted") > 0)
        view_paragraph(view, "No trusted key signed %s, whose figures were recomputed from raw rows.",
                       format_plural(json_int(history, "untrusted"), "campaign").text);
    if (json_first(left_out))
        view_paragraph(view, "Left out as not sound: %s.", format_plural(json_length(left_out), "campaign").text);
    int shown = 0;
    json_each (entry, left_out)
        if (shown++ < MAX_LISTED)
            view_item(view, "%s: %s", json_text(entry, "campaign"), json_text(entry, "reason"));
}

View *history_view(const Json *history)
{
    g_autoptr(GArray) trends = g_array_new(false, false, sizeof(Trend));
    g_array_set_clear_func(trends, trend_clear);
    json_each (series, json_get(history, "series")) {
        Trend trend = trend_of(series);
        g_array_append_val(trends, trend);
    }
    g_array_sort(trends, compare_trends);
    View *view = view_new();
    view->title = g_strconcat("History of ", json_text(history, "name"), NULL);
    add_verdict(view, history, trends);
    add_overview(view, trends);
    add_omissions(view, history);
    for (guint i = 0; i < trends->len; i++) {
        const Trend *trend = &g_array_index(trends, Trend, i);
        if (i >= MAX_CHARTS && !json_first(trend->suspects))
            break;
        view_heading(view, "%s", trend->name);
        add_chart(view, trend);
        view_legend(view, "A hollow dot is no claim. A suspected change point is none until fresh rounds confirm it.");
        add_events(view, trend, json_text(history, "name"));
        add_newest(view, trend);
    }
    return view;
}
