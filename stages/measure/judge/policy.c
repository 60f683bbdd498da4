#include "stages/measure/judge/policy.h"

#include "engine/base/text.h"
#include "stages/measure/host/host.h"

const char *const evidence_classes[] = { CLASS_QUIET, CLASS_SHARED, CLASS_CUSTOM, CLASS_DEVELOPMENT, NULL };

/* A limit that is left out does not apply. */
const Field policy_fields[] = {
    { "revision", FIELD_TEXT, "A label for this set of limits." },
    { "min_runs", FIELD_INT, "The fewest rounds of a calibration.", .fallback = "10", .min = 1, .max = 100000 },
    { "max_median_floor", FIELD_PERCENT, "The limit on each subject's median floor over the cells." },
    { "max_cell_floor", FIELD_PERCENT, "A cell with a higher floor is noisy." },
    { "max_noisy_cells", FIELD_PERCENT, "The share of a subject's cells that may be noisy.", .fallback = "0%" },
    { "max_load_per_core", FIELD_NUMBER, "The share of all processors that others may use, at any time.", .max = 1 },
    { "max_flush", FIELD_DURATION, "The limit on the median time of a write and fsync." },
    { "min_small_files_per_second", FIELD_INT, "The least rate at which small files are made." },
    { "physical_volume", FIELD_BOOL, "Whether the work folder must be on a physical disk.", .fallback = "false" },
    { 0 },
};

const Section policy_section = { "policies", "policy", "calibrate", policy_fields };

/* Here as well as in the catalog, so that editing an installed file cannot widen what a class stands for. */
static const struct {
    const char *class;
    const char *limits;
} shipped[] = {
    { CLASS_QUIET, "{\"max_cell_floor\":0.1,\"max_flush\":2500000,\"max_load_per_core\":0.1,\"max_median_floor\":0.1,"
                   "\"max_noisy_cells\":0.1,\"min_runs\":10,\"min_small_files_per_second\":2000,"
                   "\"physical_volume\":true}" },
    { CLASS_SHARED, "{\"max_noisy_cells\":0,\"min_runs\":10,\"physical_volume\":false}" },
};

const char *policy_class(const Json *policy)
{
    g_autoptr(Json) limits = cJSON_Duplicate(policy, true);
    cJSON_DeleteItemFromObjectCaseSensitive(limits, "name");
    cJSON_DeleteItemFromObjectCaseSensitive(limits, "revision");
    g_autofree char *text = json_print(limits, JSON_CANONICAL);
    for (size_t i = 0; i < G_N_ELEMENTS(shipped); i++)
        if (text_is(text, shipped[i].limits))
            return shipped[i].class;
    return CLASS_CUSTOM;
}

typedef struct {
    const char *limit;  /* in the policy */
    const char *figure; /* in a probe */
    bool at_least;
    const char *words;
    ShortText (*format)(double value);
} ProbeLimit;

static ShortText format_rate(double per_second)
{
    return format_short("%s a second", format_count((int64_t)fmin(per_second, 1e15)).text);
}

static const ProbeLimit probe_limits[] = {
    { "max_load_per_core", "load_per_core", false, "the share of the processors that other programs used",
      format_percent },
    { "max_flush", "flush_ns", false, "the time of a flush to disk", format_duration },
    { "min_small_files_per_second", "small_files_per_second", true, "the rate of making small files", format_rate },
};

static void judge_probe(const Json *policy, const Json *probe, const char *moment, Json *reasons)
{
    for (size_t i = 0; i < G_N_ELEMENTS(probe_limits); i++) {
        const ProbeLimit *rule = &probe_limits[i];
        double limit = json_number(policy, rule->limit), value = json_number(probe, rule->figure);
        if (!isnan(limit) && !(value >= 0))
            json_add_format(reasons, NULL, "%s, %s was not measured.", moment, rule->words);
        else if (rule->at_least ? value < limit : value > limit)
            json_add_format(reasons, NULL, "%s, %s was %s; the policy asks for at %s %s.", moment, rule->words,
                            rule->format(value).text, rule->at_least ? "least" : "most", rule->format(limit).text);
    }
}

static void judge_run_loads(double limit, const Measurement *measurement, const char *occasion, Json *reasons)
{
    Values loads = values_of(measurement->loads);
    int64_t loaded = 0;
    double peak = 0;
    for (size_t i = 0; i < loads.count; i++) {
        loaded += loads.values[i] > limit;
        peak = fmax(peak, loads.values[i]);
    }
    if (loaded > 0)
        json_add_format(reasons, NULL,
                        "During %s of the %s of %s, other programs used up to %s of the processors; the policy asks "
                        "for at most %s.",
                        format_count(loaded).text, format_plural(measurement->runs, "timing").text, occasion,
                        format_percent(peak).text, format_percent(limit).text);
    if (measurement->runs_without_load > 0)
        json_add_format(reasons, NULL, "The load was not measured during %s of %s.",
                        format_plural(measurement->runs_without_load, "timing").text, occasion);
}

void policy_judge_host(const Json *policy, const Measurement *measurement, const char *occasion, Json *reasons)
{
    static const char *const edges[] = { "start", "end" };
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
        judge_probe(policy, json_find(measurement->probes, "when", edges[i]),
                    format_short("At the %s of %s", edges[i], occasion).text, reasons);
    if (json_has(policy, "max_load_per_core"))
        judge_run_loads(json_number(policy, "max_load_per_core"), measurement, occasion, reasons);
    /* The run must be on the calibration's volume anyway. */
    const char *volume = json_text(json_get(measurement->header, "host"), "volume_kind");
    if (json_bool(policy, "physical_volume") && !text_is(volume, VOLUME_PHYSICAL) &&
        text_is(json_text(measurement->header, "purpose"), "calibrate"))
        json_add_format(
            reasons, NULL,
            "The work folder is on a %s, where a flush may never reach a medium; the policy asks for a physical disk.",
            volume);
}
