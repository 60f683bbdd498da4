/* What the tests of counters share: from selectors to a Sample, as a kind that counts in its own process does it. */
#pragma once

#include "tests/unit/check.h"

#include "stages/measure/counters/inside.h"
#include "stages/measure/counting/counting.h"

typedef enum {
    IN_BATCHES,
    IN_CALLS,
    IN_A_WINDOW,
} Way;

typedef struct {
    const char *selectors; /* with spaces between */
    void (*body)(void *data);
    void *data;
    const EngineKernel *kernel; /* by default the real one */
    Way way;
    int calls; /* by default 1 */
    bool estimates;
    void (*before_pass)(void *data); /* optional; also before a window */
    void (*between)(void *data);     /* optional; after each bracket */
    size_t passes;                   /* a result */
} Job;

static inline Json *fields_of(const char *selectors, bool estimates)
{
    Json *fields = cJSON_CreateObject(), *list = json_add_array(fields, "counters");
    g_auto(GStrv) words = g_strsplit(selectors, " ", -1);
    for (char **word = words; *word; word++)
        json_add_text(list, NULL, *word);
    json_add_bool(fields, "counter_estimates", estimates);
    return fields;
}

static inline void run_pass(const Job *job, EngineCounters *counters, size_t pass)
{
    if (job->before_pass)
        job->before_pass(job->data);
    if (job->way == IN_A_WINDOW) {
        engine_counters_window_begin(counters);
        job->body(job->data);
        assert_true(engine_counters_window_end(counters) > 0);
        return;
    }
    engine_counters_open(counters, pass, job->way == IN_CALLS ? ENGINE_COUNT_CALLS : ENGINE_COUNT_BATCHES);
    for (int call = 0; call < MAX(job->calls, 1); call++) {
        engine_counters_start(counters);
        job->body(job->data);
        engine_counters_stop(counters);
        if (job->between)
            job->between(job->data);
    }
    engine_counters_close(counters);
}

static inline Sample count(Job *job)
{
    g_autoptr(Json) fields = fields_of(job->selectors, job->estimates);
    g_autoptr(Counting) counting = counting_new_in_process(fields, job->way == IN_A_WINDOW, NULL);
    assert_non_null(counting);
    EngineCounters *counters =
        engine_counters_new_on(job->kernel ? job->kernel : &engine_real_kernel, counting_plan(counting), false);
    job->passes = job->way == IN_A_WINDOW ? 1 : engine_counters_passes(counters);
    for (size_t pass = 0; pass < job->passes; pass++)
        run_pass(job, counters, pass);
    g_autofree char *report = engine_counters_report(counters);
    engine_counters_free(counters);
    Sample sample = { 0 };
    assert_true(
        counting_take_report(counting, report, job->way == IN_A_WINDOW ? 1 : MAX(job->calls, 1), &sample, NULL));
    return sample;
}

#define assert_holds(text, part) check_holds(text, part, __FILE__, __LINE__)
#define assert_counted(sample, name, expected)                                                                         \
    do {                                                                                                               \
        assert_near(json_number((sample).values, name), expected, 1e-9);                                               \
        assert_false(json_has((sample).estimated, name));                                                              \
    } while (0)
#define assert_absent(sample, name, words)                                                                             \
    do {                                                                                                               \
        assert_false(json_has((sample).values, name));                                                                 \
        check_holds(json_text((sample).absent, name), words, __FILE__, __LINE__);                                      \
    } while (0)
#define assert_stamp(sample, key, value) assert_string_equal(json_text((sample).stamps, key) ?: "none", value)

static inline void check_holds(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("'%s' does not hold '%s'\n", text ? text : "(null)", part);
    _fail(file, line);
}
