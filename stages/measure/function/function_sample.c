#include "stages/measure/function/function_sample.h"

#include "stages/measure/host/page_cache.h"

#include <inttypes.h>
#include <math.h>

static const Metric loop_metrics[] = {
    { "wall_mean", "ns", "lower", "quantitative", "variable" },
    { "wall_cycles", "cycles", "lower", "quantitative", "variable" },
    { "empty_loop", "ns", "lower", "diagnostic", "advisory" },
};

void function_add_loop_metrics(Json *metrics)
{
    for (size_t i = 0; i < G_N_ELEMENTS(loop_metrics); i++)
        metric_add(metrics, &loop_metrics[i]);
}

bool function_is_loop_metric(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(loop_metrics); i++)
        if (text_is(loop_metrics[i].name, name))
            return true;
    return false;
}

Counting *function_window_counting_new(const Json *fields, GError **error)
{
    g_autoptr(Json) asked = cJSON_Duplicate(fields, true);
    Json *selectors =
        json_has(asked, "counters") ? (Json *)json_get(asked, "counters") : json_add_array(asked, "counters");
    json_add_text(selectors, NULL, "user");
    json_add_text(selectors, NULL, "system");
    return counting_new_in_process(asked, true, error);
}

void function_sample_describe(const FunctionCase *subject, Sample *sample)
{
    json_each (label, json_get(subject->listed, "labels")) {
        g_autofree char *key = g_strconcat("label.", label->string, NULL);
        sample_stamp(sample, key, label->valuestring);
    }
    sample_stamp(sample, "timing",
                 json_bool(subject->listed, "window")     ? "window"
                 : json_bool(subject->listed, "per_call") ? "call"
                                                          : "loop");
    if (!json_bool(subject->build, "optimized"))
        sample_note(sample, WARNING_UNOPTIMIZED);
    if (json_first(json_get(subject->build, "sanitizers")))
        sample_note(sample, WARNING_SANITIZED);
}

static void stamp_count(Sample *sample, const char *key, int64_t count)
{
    sample_stamp(sample, key, format_short("%" PRId64, count).text);
}

/* A row's own times are the window's: the rest of the process is setup. */
static void take_window(const Json *report, Sample *sample)
{
    sample->usage.wall_ns = json_int(report, "wall");
    sample->usage.user_ns = json_int(sample->values, "user");
    sample->usage.system_ns = json_int(sample->values, "system");
    stamp_count(sample, "reps", json_int(report, "iterations"));
    const Json *cache = json_get(report, "cache");
    Regime found = { json_text(cache, "requested"), json_text(cache, "effective"),
                     json_number(cache, "resident_before"), json_number(cache, "resident_after"),
                     json_text(cache, "warning") };
    if (found.requested && found.effective)
        page_cache_stamp(found, sample);
}

static void take_loop(const FunctionCase *subject, const Json *report, Sample *sample)
{
    sample->iterations = json_int(report, "iterations");
    stamp_count(sample, "samples", json_int(report, "samples"));
    sample_set(sample, "wall", json_number(report, "wall"));
    if (json_has(report, "cpu"))
        sample_set(sample, "cpu", json_number(report, "cpu"));
    else
        sample_set_absent(sample, "cpu", "it would include the hook 'after'");
    for (size_t i = 0; i < G_N_ELEMENTS(loop_metrics); i++)
        sample_set(sample, loop_metrics[i].name, json_number(report, loop_metrics[i].name));
    Doubts *doubts = subject->doubts;
    doubts_add(doubts, json_number(report, "wall"), json_number(report, "wall_mean"),
               json_number(report, "empty_loop"));
    if (subject->may_warn && doubts_hold(doubts, doubts->empty))
        sample_note(sample, WARNING_EMPTY);
    if (subject->may_warn && doubts_hold(doubts, doubts->uneven))
        sample_note(sample, WARNING_UNEVEN);
}

static void take_own_metrics(const FunctionCase *subject, const Json *report, Sample *sample)
{
    json_each (declared, json_get(subject->listed, "metrics")) {
        const char *own = json_text(declared, "name"), *name = json_text(subject->metric_names, own);
        if (json_has(json_get(report, "metrics"), own))
            sample_set(sample, name, json_number(json_get(report, "metrics"), own));
        else
            sample_set_absent(sample, name, "the case gave it no finite value with bench_report");
    }
}

static void take_counts(const FunctionCase *subject, const Json *report, Sample *sample)
{
    const char *counts = json_text(report, "counts");
    int64_t iterations = json_int(report, "counted_iterations");
    g_autoptr(GError) error = NULL;
    if (counts && !counting_take_report(subject->counting, counts, MAX(iterations, 1), sample, &error))
        sample->error = g_strdup(error->message);
    if (counts && !json_bool(subject->listed, "window")) {
        stamp_count(sample, "count_batch", json_int(report, "batch"));
        stamp_count(sample, "count_iterations", iterations);
    }
}

void function_sample_take(const FunctionCase *subject, const Json *report, Sample *sample)
{
    const char *failure = json_text(report, "failure");
    if (!text_is(json_text(report, "title"), json_text(subject->listed, "title"))) {
        sample->error = g_strdup("another case ran: a program must add the same cases every time");
    } else if (failure && json_bool(report, "check_failed")) {
        sample->oracle = ORACLE_FAILED;
        sample->oracle_note = g_strdup(failure);
    } else if (failure || !(json_number(report, "wall") > 0) || json_int(report, "iterations") < 1) {
        sample->error = g_strdup(failure ? failure : "it reported no time");
    } else {
        sample->oracle = json_bool(subject->listed, "checked") ? ORACLE_PASSED : ORACLE_NONE;
        take_own_metrics(subject, report, sample);
        take_counts(subject, report, sample);
        if (json_bool(subject->listed, "window"))
            take_window(report, sample);
        else
            take_loop(subject, report, sample);
    }
}
