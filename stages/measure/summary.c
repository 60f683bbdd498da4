#include "stages/measure/summary.h"

#include "engine/base/text.h"
#include "stages/measure/host.h"

static const Field text = { "text", FIELD_TEXT };
static const Field number = { "number", FIELD_NUMBER };
static const Field anything = { "value", FIELD_ANY };

static const Field cell_fields[] = {
    { "cell", FIELD_TEXT, "What was run.", .required = true },
    { "subject", FIELD_TEXT, "By whom.", .required = true },
    { "runs", FIELD_INT, "Its samples; 0 if it was skipped or failed.", .required = true },
    { "median_ns", FIELD_NUMBER, "The median wall time.", .required = true, .nullable = true },
    { "ci_ns", FIELD_LIST, "Its 95% interval, which assumes a steady host.", .required = true, .nullable = true,
      .element = &number },
    { "mad_ns", FIELD_NUMBER, "The median distance from the median.", .required = true, .nullable = true },
    { "mean_ns", FIELD_NUMBER, "The mean, which shows rare slow runs.", .required = true, .nullable = true },
    { "min_ns", FIELD_NUMBER, "The fastest run.", .required = true, .nullable = true },
    { "max_ns", FIELD_NUMBER, "The slowest run.", .required = true, .nullable = true },
    { "cpu_median_ns", FIELD_NUMBER, "The median of user plus system time.", .required = true, .nullable = true },
    { "max_rss_bytes", FIELD_INT, "The highest peak memory of any run.", .required = true, .nullable = true },
    { "floor", FIELD_NUMBER, "How far it and its twin may be apart, as a share.", .required = true, .nullable = true },
    { "calibration_floor", FIELD_NUMBER, "The same in the calibration.", .required = true, .nullable = true },
    { "mde", FIELD_NUMBER, "About the least slowdown of this subject that these rounds would show.", .required = true,
      .nullable = true },
    { "oracle_ok", FIELD_BOOL, "False if a run or its oracle failed; null if any run went unchecked.", .required = true,
      .nullable = true },
    { "oracle_reader", FIELD_TEXT, "What the oracle read.", .required = true, .nullable = true },
    { "oracle_note", FIELD_TEXT, "Why it failed or could not read.", .required = true, .nullable = true },
    { "skip_reason", FIELD_TEXT, "Why it was not run.", .required = true, .nullable = true },
    { "error", FIELD_TEXT, "How it failed.", .required = true, .nullable = true },
    { "facts", FIELD_MAP, "What the kind says of the cell.", .required = true, .element = &anything },
    { 0 },
};

static const Field comparison_fields[] = {
    { "cell", FIELD_TEXT, "What was run.", .required = true },
    { "subject", FIELD_TEXT, "The numerator.", .required = true },
    { "baseline", FIELD_TEXT, "The denominator.", .required = true },
    { "metric", FIELD_TEXT, "What is compared.", .required = true },
    { "ratio", FIELD_NUMBER, "The median of the rounds' ratios.", .required = true, .nullable = true },
    { "ci", FIELD_LIST, "The interval from which the verdict comes.", .required = true, .nullable = true,
      .element = &number },
    { "floor", FIELD_NUMBER, "The larger of the two subjects' floors.", .required = true, .nullable = true },
    { "mde", FIELD_NUMBER, "About the least slowdown that would be called slower.", .required = true,
      .nullable = true },
    { "verdict", FIELD_CHOICE, "A claim only if the summary is claim_eligible.", .required = true,
      .choices = (const char *const[]){ "faster", "slower", "same", "unresolved", NULL } },
    { "reason", FIELD_TEXT, "Why there is no interval.", .required = true, .nullable = true },
    { 0 },
};

static const Field summary_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "axes", FIELD_MAP, "The step's axes.", .required = true, .element = &text },
    { "evidence_class", FIELD_CHOICE, "What the host was shown to be.", .required = true, .choices = evidence_classes },
    { "claim_eligible", FIELD_BOOL, "A calibrated class, and no failed run or oracle.", .required = true },
    { "reasons", FIELD_LIST, "Why it is not claim_eligible.", .required = true, .element = &text },
    { "notes", FIELD_LIST, "What these rounds cannot show.", .required = true, .element = &text },
    { "rows_sha256", FIELD_DIGEST, "The raw rows from which all else here follows.", .required = true },
    { "seed", FIELD_INT, "Decided the order within each round.", .required = true },
    { "level", FIELD_NUMBER, "The error level of each comparison's interval.", .required = true },
    { "host", FIELD_OBJECT, "Where it was measured.", .required = true, .fields = host_fields },
    { "facts", FIELD_MAP, "What the kind says of the whole step.", .required = true, .element = &anything },
    { "subjects", FIELD_LIST, "The name and facts of each subject.", .required = true, .element = &anything },
    { "cells", FIELD_LIST, "Each subject in each cell, without twins.", .required = true,
      .element = &(const Field){ "cell", FIELD_OBJECT, .fields = cell_fields } },
    { "comparisons", FIELD_LIST, "Each subject against the baseline, where neither was skipped.", .required = true,
      .element = &(const Field){ "comparison", FIELD_OBJECT, .fields = comparison_fields } },
    { 0 },
};

const Document summary_document = {
    .name = "summary",
    .help = "summary.json, the results of a time step.",
    .version = 1,
    .value = &(const Field){ "summary", FIELD_OBJECT, .fields = summary_fields },
};

static void add_bounds(Json *parent, const char *key, double low, double high)
{
    Json *bounds = json_add(parent, key, isnan(low) ? cJSON_CreateNull() : cJSON_CreateArray());
    if (!isnan(low)) {
        json_add_number(bounds, NULL, low);
        json_add_number(bounds, NULL, high);
    }
}

static void add_times(Json *cell, Values wall_ns)
{
    double total_ns = 0, least_ns = NAN, most_ns = NAN;
    for (size_t i = 0; i < wall_ns.count; i++) {
        total_ns += wall_ns.values[i];
        least_ns = fmin(least_ns, wall_ns.values[i]);
        most_ns = fmax(most_ns, wall_ns.values[i]);
    }
    Interval interval = stats_interval(wall_ns, STATS_ALPHA);
    json_add_int(cell, "runs", (int64_t)wall_ns.count);
    json_add_number(cell, "median_ns", interval.median);
    add_bounds(cell, "ci_ns", interval.low, interval.high);
    json_add_number(cell, "mad_ns", stats_mad(wall_ns));
    json_add_number(cell, "mean_ns", wall_ns.count ? total_ns / (double)wall_ns.count : NAN);
    json_add_number(cell, "min_ns", least_ns);
    json_add_number(cell, "max_ns", most_ns);
}

/* The runs before a failure are left out too: they would favour a subject that fails when it is slow. */
static void add_figures(Json *cell, const Entrant *entrant, const Entrant *calibrated, double level)
{
    bool sound = entrant_is_sound(entrant);
    Values wall_ns = sound ? values_of(entrant->own.wall_ns) : (Values){ 0 };
    double floor = entrant_floor(entrant);
    add_times(cell, wall_ns);
    json_add_number(cell, "cpu_median_ns", sound ? stats_median(values_of(entrant->own.cpu_ns)) : NAN);
    json_add_number(cell, "max_rss_bytes", sound && entrant->max_rss_bytes > 0 ? entrant->max_rss_bytes : NAN);
    json_add_number(cell, "floor", expm1(floor));
    json_add_number(cell, "calibration_floor", calibrated ? expm1(entrant_floor(calibrated)) : NAN);
    json_add_number(cell, "mde", stats_mde(wall_ns, values_of(entrant->twin.wall_ns), level, floor));
}

static void add_cell(Json *cells, const Measurement *run, Backing backing, size_t cell, size_t subject, double level)
{
    const Entrant *entrant = measurement_entrant(run, cell, subject);
    const char *cell_name = name_at(run->cells, cell), *subject_name = name_at(run->subjects, subject);
    Json *entry = json_add_object(cells, NULL);
    json_add_text(entry, "cell", cell_name);
    json_add_text(entry, "subject", subject_name);
    add_figures(entry, entrant,
                backing.verified ? measurement_find(backing.verified->rows, cell_name, subject_name) : NULL, level);
    bool unknown = entrant->skip_reason || (entrant->unchecked && !entrant->failure);
    json_add(entry, "oracle_ok", unknown ? cJSON_CreateNull() : cJSON_CreateBool(!entrant->failure));
    json_add_text(entry, "oracle_reader", entrant->oracle_reader);
    json_add_text(entry, "oracle_note", entrant->oracle_note);
    json_add_text(entry, "skip_reason", entrant->skip_reason);
    json_add_text(entry, "error", entrant->failure);
    json_add_copy(entry, "facts", json_get(run->cells->pdata[cell], "facts"));
}

static void add_comparison(Json *comparisons, const Measurement *run, size_t cell, size_t subject, double level)
{
    const Entrant *baseline = measurement_entrant(run, cell, 0), *other = measurement_entrant(run, cell, subject);
    if (baseline->skip_reason || other->skip_reason)
        return;
    bool sound = entrant_is_sound(baseline) && entrant_is_sound(other);
    Comparison result = sound ? measurement_compare(run, cell, subject, level) : (Comparison){ { NAN, NAN, NAN }, NAN };
    Json *entry = json_add_object(comparisons, NULL);
    json_add_text(entry, "cell", name_at(run->cells, cell));
    json_add_text(entry, "subject", name_at(run->subjects, subject));
    json_add_text(entry, "baseline", name_at(run->subjects, 0));
    json_add_text(entry, "metric", "wall");
    json_add_number(entry, "ratio", exp(result.log_ratio.median));
    add_bounds(entry, "ci", exp(result.log_ratio.low), exp(result.log_ratio.high));
    json_add_number(entry, "floor", expm1(result.floor));
    json_add_number(entry, "mde",
                    stats_mde(values_of(baseline->own.wall_ns), values_of(other->own.wall_ns), level, result.floor));
    json_add_text(entry, "verdict", stats_verdict_name(result.verdict));
    if (sound && isnan(result.log_ratio.low))
        json_add_format(entry, "reason", "needs %zu rounds", stats_least_count(level));
    else
        json_add_text(entry, "reason", sound ? NULL : "a run failed");
}

char *summary_warn_of_rounds(const Measurement *run)
{
    int64_t runs = json_int(run->header, "runs");
    int64_t needed = (int64_t)stats_least_count(measurement_level(run));
    if (runs == 0 || runs >= needed)
        return NULL;
    size_t comparisons = measurement_comparisons(run);
    if (comparisons == 0)
        return g_strdup_printf("With %s there is a median and a range, but no interval or floor: those need %s.",
                               format_plural(runs, "run").text, format_count(needed).text);
    return g_strdup_printf("With %s no verdict is possible: for %s that takes at least %s.",
                           format_plural(runs, "run").text, format_plural((int64_t)comparisons, "comparison").text,
                           format_count(needed).text);
}

Json *summary_derive(const Measurement *run, Backing backing)
{
    static const char *const copied[] = { "seed", "host", "facts", "subjects" };
    double level = measurement_level(run);
    Json *summary = document_new(&summary_document);
    json_add_copy(summary, "axes", json_get(run->header, "axes"));
    evidence_derive(run, backing, summary);
    Json *notes = json_add_array(summary, "notes");
    g_autofree char *warning = summary_warn_of_rounds(run);
    if (warning)
        json_add_text(notes, NULL, warning);
    json_add_digest(summary, "rows_sha256", &run->digest);
    json_add_number(summary, "level", level);
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        json_add_copy(summary, copied[i], json_get(run->header, copied[i]));

    Json *cells = json_add_array(summary, "cells"), *comparisons = json_add_array(summary, "comparisons");
    for (size_t cell = 0; cell < run->cells->len; cell++) {
        for (size_t subject = 0; subject < run->subjects->len; subject++) {
            add_cell(cells, run, backing, cell, subject, level);
            if (subject > 0)
                add_comparison(comparisons, run, cell, subject, level);
        }
    }
    return summary;
}
