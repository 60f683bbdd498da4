#include "stages/measure/report/contrast.h"

#include "stages/measure/judge/summary.h"
#include "stages/measure/report/wording.h"

/* On a host that was not shown to be quiet, load alone can part two intervals. It rarely puts every run of one
 * measurement this far beyond every run of the other. */
#define BEYOND_DRIFT 1.5

typedef struct {
    Json *results;
    bool claim_eligible, quiet;
} Contrast;

/* A median time or a ratio; NAN where it has none. */
typedef struct {
    Interval interval, range;
    double floor;
} Figure;

bool hosts_are_alike(const Json *host, const Json *other)
{
    return text_is(json_text(host, "cpu"), json_text(other, "cpu")) &&
           json_int(host, "cpu_count") == json_int(other, "cpu_count") &&
           text_is(json_text(host, "volume_kind"), json_text(other, "volume_kind")) &&
           !hosts_differ_in_memory(host, other);
}

bool hosts_are_same(const Json *host, const Json *other)
{
    return text_is(json_text(host, "runner"), json_text(other, "runner")) && hosts_are_alike(host, other);
}

static Figure figure_of(const Json *item)
{
    return (Figure){ wording_bounds(item),
                     { NAN, json_number(item, "min_ns"), json_number(item, "max_ns") },
                     json_number(item, "floor") };
}

/* The factor between the nearer ends; at most 1 if they overlap. */
static double gap_between(Interval a, Interval b)
{
    return fmax(a.low / b.high, b.low / a.high);
}

static const char *judge(const Contrast *contrast, Figure before, Figure after, bool is_ratio)
{
    if (isnan(before.interval.median) != isnan(after.interval.median))
        return "differs";
    if (isnan(before.interval.low) || isnan(after.interval.low))
        return "unresolved";
    if (gap_between(before.interval, after.interval) <= 1 + fmax(STATS_RESOLUTION, fmax(before.floor, after.floor)))
        return "agrees";
    return is_ratio || contrast->quiet || gap_between(before.range, after.range) > BEYOND_DRIFT ? "differs" : "moved";
}

static const char *add_figure(Json *result, const char *key, const Json *item)
{
    double value = wording_bounds(item).median;
    Json *figure = json_add(result, key, isnan(value) ? cJSON_CreateNull() : cJSON_CreateObject());
    if (isnan(value))
        return "none";
    g_autofree char *text = wording_estimate(item);
    json_add_number(figure, "value", value);
    json_add_copy(figure, "ci", json_get(item, json_has(item, "baseline") ? "ci" : "ci_ns"));
    json_add_text(figure, "text", text);
    return json_text(figure, "text");
}

/* Each is a cell or a comparison, and one may be NULL. */
static void add_result(const Contrast *contrast, const Json *before, const Json *after)
{
    const Json *item = after ? after : before;
    Figure old = figure_of(before), new = figure_of(after);
    if (isnan(old.interval.median) && isnan(new.interval.median))
        return;
    g_autofree char *name = wording_name(item);
    bool is_ratio = json_has(item, "baseline");
    Json *result = json_add_object(contrast->results, NULL);
    json_add_text(result, "name", name);
    json_add_text(result, "cell", json_text(item, "cell"));
    json_add_text(result, "subject", json_text(item, "subject"));
    json_add_text(result, "baseline", json_text(item, "baseline"));
    json_add_text(result, "metric", is_ratio ? json_text(item, "metric") : standard_metrics[METRIC_WALL].name);
    const char *from = add_figure(result, "before", before), *to = add_figure(result, "after", after);
    json_add_text(result, "outcome", judge(contrast, old, new, is_ratio));
    json_add_bool(result, "claim_eligible", contrast->claim_eligible);
    json_add_format(result, "text", "%s went from %s to %s%s", name, from, to,
                    contrast->claim_eligible ? "" : " (no claim)");
}

static void add_results(const Contrast *contrast, const Json *before, const Json *after)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_each (item, before)
        g_hash_table_insert(unmatched, wording_key(item), (Json *)item);
    json_each (item, after) {
        g_autofree char *key = wording_key(item);
        add_result(contrast, g_hash_table_lookup(unmatched, key), item);
        g_hash_table_remove(unmatched, key);
    }
    json_each (item, before) {
        g_autofree char *key = wording_key(item);
        if (g_hash_table_contains(unmatched, key))
            add_result(contrast, item, NULL);
    }
}

Json *contrast_summaries(const Json *before, const Json *after)
{
    Json *found = cJSON_CreateObject();
    bool same_host = hosts_are_same(json_add_copy(found, "host_before", json_get(before, "host")),
                                    json_add_copy(found, "host_after", json_get(after, "host")));
    json_add_bool(found, "same_host", same_host);
    const Contrast contrast = {
        json_add_array(found, "results"),
        json_bool(before, "claim_eligible") && json_bool(after, "claim_eligible"),
        text_is(json_text(before, "evidence_class"), CLASS_QUIET) &&
            text_is(json_text(after, "evidence_class"), CLASS_QUIET),
    };
    add_results(&contrast, json_get(before, "comparisons"), json_get(after, "comparisons"));
    if (same_host)
        add_results(&contrast, json_get(before, "cells"), json_get(after, "cells"));
    return found;
}

Json *contrast_steps(const Finished *before, const Finished *after, GError **error)
{
    g_autoptr(Json) first = document_read(&summary_document, json_text(before->files, "summary"), error);
    g_autoptr(Json) second = first ? document_read(&summary_document, json_text(after->files, "summary"), error) : NULL;
    return second ? contrast_summaries(first, second) : NULL;
}
