#include "stages/measure/judge/summary.h"

#include "engine/base/text.h"

enum {
    HISTOGRAM_BINS = 16,
};

static void add_bounds(Json *parent, const char *key, double low, double high)
{
    Json *bounds = json_add(parent, key, isnan(low) ? cJSON_CreateNull() : cJSON_CreateArray());
    if (!isnan(low)) {
        json_add_number(bounds, NULL, low);
        json_add_number(bounds, NULL, high);
    }
}

typedef struct {
    double least, most;
} Spread;

static Spread spread_of(Values values)
{
    Spread spread = { NAN, NAN };
    for (size_t i = 0; i < values.count; i++)
        spread = (Spread){ fmin(spread.least, values.values[i]), fmax(spread.most, values.values[i]) };
    return spread;
}

/* The runs before a failure are left out too: they would favour a subject that fails when it is slow. */
static Values sound_values(const Entrant *entrant, size_t metric)
{
    return entrant_is_sound(entrant) ? series_values(&entrant->own, metric) : (Values){ 0 };
}

static void add_histogram(Json *cell, Values wall_ns, Spread range)
{
    int64_t counts[HISTOGRAM_BINS] = { 0 };
    double width = log(range.most / range.least) / HISTOGRAM_BINS;
    for (size_t i = 0; i < wall_ns.count; i++)
        counts[width > 0 ? (size_t)fmin(log(wall_ns.values[i] / range.least) / width, HISTOGRAM_BINS - 1) : 0]++;
    Json *bins = json_add_array(cell, "histogram");
    for (size_t i = 0; wall_ns.count > 0 && i < HISTOGRAM_BINS; i++)
        json_add_int(bins, NULL, counts[i]);
}

static void add_times(Json *cell, Values wall_ns)
{
    Spread spread = spread_of(wall_ns);
    Interval interval = stats_interval(wall_ns, STATS_ALPHA);
    json_add_int(cell, "runs", (int64_t)wall_ns.count);
    json_add_number(cell, "median_ns", interval.median);
    add_bounds(cell, "ci_ns", interval.low, interval.high);
    json_add_number(cell, "mad_ns", stats_mad(wall_ns));
    json_add_number(cell, "mean_ns", stats_mean(wall_ns));
    json_add_number(cell, "min_ns", spread.least);
    json_add_number(cell, "max_ns", spread.most);
    add_histogram(cell, wall_ns, spread);
}

static void add_figures(Json *cell, const Entrant *entrant, const Entrant *calibrated, double level)
{
    Values wall_ns = sound_values(entrant, METRIC_WALL);
    double floor = entrant_floor(entrant, METRIC_WALL);
    add_times(cell, wall_ns);
    json_add_text(cell, "holds", entrant->per_iteration ? "iteration" : "total");
    json_add_number(cell, "cpu_median_ns", stats_median(sound_values(entrant, METRIC_CPU)));
    json_add_number(cell, "max_rss_bytes", spread_of(sound_values(entrant, METRIC_MAX_RSS)).most);
    json_add_number(cell, "floor", expm1(floor));
    json_add_number(cell, "calibration_floor", calibrated ? expm1(entrant_floor(calibrated, METRIC_WALL)) : NAN);
    json_add_number(cell, "mde", stats_mde(wall_ns, series_values(&entrant->twin, METRIC_WALL), level, floor));
}

static void add_metrics(Json *cell, const Measurement *run, const Entrant *entrant)
{
    Json *metrics = json_add_object(cell, "metrics");
    for (size_t metric = STANDARD_METRICS; entrant_is_sound(entrant) && metric < run->metrics->len; metric++) {
        const char *name = name_at(run->metrics, metric), *reason = json_text(entrant->absent, name);
        Values values = sound_values(entrant, metric);
        Json *figure = json_add_object(metrics, name);
        json_add_number(figure, "median", stats_median(values));
        json_add_number(figure, "min", spread_of(values).least);
        json_add_number(figure, "max", spread_of(values).most);
        json_add_int(figure, "runs", (int64_t)values.count);
        json_add_bool(figure, "estimated", json_has(entrant->estimated, name));
        json_add_text(figure, "reason", reason || values.count > 0 ? reason : SUMMARY_NOT_REPORTED);
    }
}

static void add_set(Json *parent, const char *key, const Json *set)
{
    Json *list = json_add_array(parent, key);
    json_each (member, set)
        json_add_text(list, NULL, member->string);
}

static void add_remarks(Json *cell, const Entrant *entrant)
{
    Json *stamps = json_add_object(cell, "stamps");
    json_each (stamp, entrant->stamps)
        add_set(stamps, stamp->string, stamp);
    add_set(cell, "notes", entrant->notes);
    bool unknown = entrant->skip_reason || (entrant->unchecked && !entrant->failure);
    json_add(cell, "oracle_ok", unknown ? cJSON_CreateNull() : cJSON_CreateBool(!entrant->failure));
    json_add_text(cell, "oracle_reader", entrant->oracle_reader);
    json_add_text(cell, "oracle_note", entrant->oracle_note);
    json_add_text(cell, "skip_reason", entrant->skip_reason);
    json_add_text(cell, "error", entrant->failure);
}

static void add_cell(Json *cells, const Measurement *run, Backing backing, size_t cell, double level)
{
    const char *cell_name = name_at(run->cells, cell);
    for (size_t subject = 0; subject < run->subjects->len; subject++) {
        const Entrant *entrant = measurement_entrant(run, cell, subject);
        const char *name = name_at(run->subjects, subject);
        Json *entry = json_add_object(cells, NULL);
        json_add_text(entry, "cell", cell_name);
        json_add_text(entry, "subject", name);
        add_figures(entry, entrant, backing.verified ? measurement_find(backing.verified->rows, cell_name, name) : NULL,
                    level);
        add_metrics(entry, run, entrant);
        add_remarks(entry, entrant);
        json_add_copy(entry, "facts", json_get(run->cells->pdata[cell], "facts"));
    }
}

static void add_comparison(Json *comparisons, const Measurement *run, size_t cell, size_t subject, size_t metric,
                           double level)
{
    size_t first_subject = measurement_baseline(run, cell);
    const Entrant *baseline = measurement_entrant(run, cell, first_subject),
                  *other = measurement_entrant(run, cell, subject);
    if (baseline->skip_reason || other->skip_reason)
        return;
    Comparison result = measurement_compare(run, cell, subject, metric, level);
    Json *entry = json_add_object(comparisons, NULL);
    json_add_text(entry, "cell", name_at(run->cells, cell));
    json_add_text(entry, "subject", name_at(run->subjects, subject));
    json_add_text(entry, "baseline", name_at(run->subjects, first_subject));
    json_add_text(entry, "metric", name_at(run->metrics, metric));
    json_add_text(entry, "better", json_text(run->metrics->pdata[metric], "better"));
    json_add_number(entry, "ratio", exp(result.log_ratio.median));
    add_bounds(entry, "ci", exp(result.log_ratio.low), exp(result.log_ratio.high));
    json_add_number(entry, "floor", expm1(result.floor));
    Values first = series_values(&baseline->own, metric), second = series_values(&other->own, metric);
    json_add_number(entry, "mde", result.obstacle ? NAN : stats_mde(first, second, level, result.floor));
    json_add_text(entry, "verdict", stats_verdict_name(result.verdict));
    if (!result.obstacle && isnan(result.log_ratio.low))
        json_add_format(entry, "reason", "needs %zu rounds", stats_least_count(level));
    else
        json_add_text(entry, "reason", result.obstacle);
}

char *summary_warn_of_rounds(const Measurement *run, int64_t runs)
{
    int64_t needed = (int64_t)stats_least_count(measurement_level(run));
    if (runs == 0 || runs >= needed)
        return NULL;
    size_t comparisons = measurement_comparisons(run);
    if (comparisons == 0)
        return g_strdup_printf("With %s there is a median and a range, but no interval: that takes %s.",
                               format_plural(runs, "run").text, format_count(needed).text);
    return g_strdup_printf("With %s no verdict is possible: for %s that takes at least %s.",
                           format_plural(runs, "run").text, format_plural((int64_t)comparisons, "comparison").text,
                           format_count(needed).text);
}

Json *summary_derive(const Measurement *run, Backing backing)
{
    static const char *const copied[] = { "seed", "host", "facts", "metrics", "subjects" };
    double level = measurement_level(run);
    Json *summary = document_new(&summary_document);
    json_add_copy(summary, "axes", json_get(run->header, "axes"));
    evidence_derive(run, backing, summary);
    Json *notes = json_add_array(summary, "notes");
    g_autofree char *warning = summary_warn_of_rounds(run, json_int(run->header, "runs"));
    if (warning)
        json_add_text(notes, NULL, warning);
    json_add_digest(summary, "rows_sha256", &run->digest);
    json_add_number(summary, "level", level);
    json_add_bool(summary, "baseline_per_cell", json_bool(run->header, "baseline_per_cell"));
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        json_add_copy(summary, copied[i], json_get(run->header, copied[i]));

    Json *cells = json_add_array(summary, "cells"), *comparisons = json_add_array(summary, "comparisons");
    for (size_t cell = 0; cell < run->cells->len; cell++) {
        add_cell(cells, run, backing, cell, level);
        for (size_t subject = measurement_baseline(run, cell) + 1; subject < run->subjects->len; subject++)
            for (guint i = 0; i < run->judged->len; i++)
                add_comparison(comparisons, run, cell, subject, g_array_index(run->judged, size_t, i), level);
    }
    return summary;
}
