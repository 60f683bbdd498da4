#include "stages/measure/report/wording.h"

#include "stages/measure/judge/measurement.h"

ShortText wording_figure(double value, const char *unit)
{
    if (isnan(value))
        return format_short("-");
    if (text_is(unit, "ns") && value > 0 && value < 1)
        return format_short("%.3f ns", value);
    if (text_is(unit, "ns") || text_is(unit, "bytes"))
        return (text_is(unit, "ns") ? format_duration : format_bytes)(value);
    bool is_whole = fabs(value) < 1e15 && (fabs(value) >= 1000 || value == round(value));
    return is_whole ? format_count(llround(value)) : format_short("%.4g", value);
}

static ShortText format_factor(double factor)
{
    return format_short("%.*f", factor >= 100 ? 0 : factor >= 10 ? 1 : factor >= 0.1 ? 3 : 5, factor);
}

ShortText wording_ratio(const Json *comparison)
{
    return json_has(comparison, "ratio") ? format_short("%sx", format_factor(json_number(comparison, "ratio")).text)
                                         : format_short("-");
}

ShortText wording_interval(const Json *comparison)
{
    const Json *low = json_first(json_get(comparison, "ci"));
    if (!low || !low->next)
        return (ShortText){ "" };
    return format_short("%s to %s", format_factor(low->valuedouble).text, format_factor(low->next->valuedouble).text);
}

static ShortText format_gap(double ratio)
{
    double factor = fmax(ratio, 1 / ratio);
    return factor >= 1.5 ? format_short("%.*fx", factor >= 10 ? 0 : 2, factor) : format_percent(fabs(ratio - 1));
}

char *wording_verdict(const Json *comparison, bool is_claim)
{
    const char *verdict = json_text(comparison, "verdict"), *mark = is_claim ? "" : " (no claim)";
    if (text_is(verdict, "same"))
        return g_strdup_printf("same within %s%s", format_percent(STATS_RESOLUTION).text, mark);
    if (!text_is(verdict, "unresolved")) {
        const char *metric = json_text(comparison, "metric");
        bool is_time = text_is(metric, "wall") || text_is(metric, "cpu");
        const char *word = is_time ? verdict : text_is(verdict, "faster") ? "better" : "worse";
        return g_strdup_printf("%s %s%s", format_gap(json_number(comparison, "ratio")).text, word, mark);
    }
    if (json_has(comparison, "reason"))
        return g_strconcat("unresolved: ", json_text(comparison, "reason"), NULL);
    return g_strdup_printf("unresolved: these rounds would show about %s",
                           format_gap(1 + json_number(comparison, "mde")).text);
}

const char *wording_bar(double share)
{
    static const char *const bars[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    const size_t tallest_bar = G_N_ELEMENTS(bars) - 1;
    return bars[(size_t)ceil(fmin(fmax(share, 0), 1) * (double)tallest_bar)];
}

char *wording_histogram(const Json *bins)
{
    double most = 1;
    json_each (bin, bins)
        most = fmax(most, bin->valuedouble);
    GString *row = g_string_new(NULL);
    json_each (bin, bins)
        g_string_append(row, wording_bar(bin->valuedouble / most));
    return g_string_free(row, false);
}

Interval wording_bounds(const Json *item)
{
    bool is_ratio = json_has(item, "baseline");
    const Json *bounds = json_get(item, is_ratio ? "ci" : "ci_ns");
    return (Interval){ json_number(item, is_ratio ? "ratio" : "median_ns"),
                       cJSON_GetNumberValue(cJSON_GetArrayItem(bounds, 0)),
                       cJSON_GetNumberValue(cJSON_GetArrayItem(bounds, 1)) };
}

char *wording_estimate(const Json *item)
{
    Interval bounds = wording_bounds(item);
    bool is_ratio = json_has(item, "baseline");
    ShortText value = is_ratio ? wording_ratio(item) : wording_figure(bounds.median, "ns");
    if (isnan(bounds.low))
        return g_strdup(value.text);
    if (is_ratio)
        return g_strdup_printf("%s (%s)", value.text, wording_interval(item).text);
    return g_strdup_printf("%s (%s to %s)", value.text, wording_figure(bounds.low, "ns").text,
                           wording_figure(bounds.high, "ns").text);
}

char *wording_name(const Json *item)
{
    const char *cell = json_text(item, "cell"), *metric = json_text(item, "metric");
    GString *name = g_string_new(NULL);
    if (!text_is(cell, SOLE_CELL))
        g_string_append_printf(name, "%s: ", cell);
    g_string_append(name, json_text(item, "subject"));
    if (json_has(item, "baseline"))
        g_string_append_printf(name, " / %s", json_text(item, "baseline"));
    if (metric && !text_is(metric, standard_metrics[METRIC_WALL].name))
        g_string_append_printf(name, ", %s", metric);
    return g_string_free(name, false);
}

char *wording_key(const Json *item)
{
    static const char *const parts[] = { "cell", "subject", "baseline", "metric" };
    GString *key = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (json_has(item, parts[i]))
            json_append(key, json_get(item, parts[i]), JSON_LINE);
    return g_string_free(key, false);
}

char *wording_host(const Json *host)
{
    return g_strdup_printf("%s, %s, %s; Linux %s; %s; runner %s",
                           json_has(host, "cpu") ? json_text(host, "cpu") : "an unknown model",
                           format_plural(json_int(host, "cpu_count"), "processor").text,
                           format_bytes(json_number(host, "memory_bytes")).text, json_text(host, "kernel"),
                           json_text(host, "volume_kind"), json_text(host, "runner"));
}
