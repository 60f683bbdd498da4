#include "tests/unit/measure/scenario.h"

#include "stages/measure/judge/policy.h"
#include "stages/measure/report/contrast.h"
#include "stages/measure/report/footing.h"

/* Intervals reach 1% to each side, and runs 10%. */
static Json *summary_of(const char *class, double median_ns, double ratio)
{
    return json_of("{'evidence_class': '%s', 'host': {'runner': 'r', 'cpu': 'c', 'cpu_count': 2, 'memory_bytes': 1000},"
                   " 'cells': [{'cell': 'c', 'subject': 'b', 'median_ns': %f, 'ci_ns': [%f, %f], 'min_ns': %f,"
                   "            'max_ns': %f}],"
                   " 'comparisons': [{'cell': 'c', 'subject': 'b', 'baseline': 'a', 'metric': 'wall', 'ratio': %f,"
                   "                  'ci': [%f, %f]}]}",
                   class, median_ns, median_ns / 1.01, median_ns * 1.01, median_ns / 1.1, median_ns * 1.1, ratio,
                   ratio / 1.01, ratio * 1.01);
}

static void assert_outcomes(const Json *one, const Json *other, const char *expected)
{
    for (int swapped = 0; swapped <= 1; swapped++) {
        g_autoptr(Json) found = swapped ? contrast_summaries(other, one) : contrast_summaries(one, other);
        g_autoptr(GString) outcomes = g_string_new(NULL);
        json_each (result, json_get(found, "results"))
            g_string_append_printf(outcomes, "%s%s", outcomes->len ? " " : "", json_text(result, "outcome"));
        assert_string_equal(outcomes->str, expected);
    }
}

static void intervals_decide_and_a_time_needs_a_quiet_host_or_a_wide_gap(void **state)
{
    static const struct {
        const char *class;
        double median_ns, ratio;
        const char *outcomes; /* of the ratio and the time */
    } cases[] = {
        { CLASS_QUIET, 1040, 1.04, "agrees agrees" },     { CLASS_QUIET, 1042, 1.042, "differs differs" },
        { CLASS_SHARED, 1042, 1.042, "differs moved" },   { CLASS_DEVELOPMENT, 1810, 1, "agrees moved" },
        { CLASS_DEVELOPMENT, 1820, 1, "agrees differs" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Json) before = summary_of(CLASS_QUIET, 1000, 1);
        g_autoptr(Json) after = summary_of(cases[i].class, cases[i].median_ns, cases[i].ratio);
        assert_outcomes(before, after, cases[i].outcomes);
    }
}

static void a_floor_a_missing_figure_and_another_host_each_count(void **state)
{
    static const char *const cases[][3] = {
        { "comparisons.0.floor", "0.2", "agrees differs" },
        { "comparisons.0.ci", "null", "unresolved differs" },
        { "cells.0.subject", "'renamed'", "differs differs differs" },
        { "host.runner", "'another'", "differs" },
        { "host.cpu_count", "4", "differs" },
        { "host.memory_bytes", "1005", "differs differs" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Json) before = summary_of(CLASS_QUIET, 1000, 1);
        g_autoptr(Json) after = summary_of(CLASS_QUIET, 2000, 1.2);
        json_set(after, cases[i][0], cases[i][1]);
        assert_outcomes(before, after, cases[i][2]);
    }
}

static void a_footing_changes_with_its_host_fixture_or_reference_alone(void **state)
{
    static const char *const cases[][4] = {
        /* where, its new value, the change, and the change in a fleet */
        { "host.runner", "'another'", "new host", "" },
        { "host.cpu", "'another'", "new host", "new host" },
        { "facts.fixture_spec_sha256", "'2'", "new fixture (fixture_spec_sha256)", NULL },
        { "subjects.0.facts.program_sha256", "'2'", "new reference (program_sha256)", NULL },
        { "subjects.1.facts.program_sha256", "'2'", "", "" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Json) summary = summary_of(CLASS_QUIET, 1000, 1);
        json_set(summary, "facts", "{'fixture_spec_sha256': '1'}");
        json_set(summary, "subjects", "[{'name': 'a', 'facts': {'program_sha256': '1'}}, {'name': 'b', 'facts': {}}]");
        g_autoptr(Json) before = footing_new(NULL, NULL, summary, "a");
        json_set(summary, cases[i][0], cases[i][1]);
        g_autoptr(Json) after = footing_new(NULL, NULL, summary, "a");
        for (int fleet = 0; fleet <= (cases[i][3] != NULL); fleet++) {
            g_autofree char *change = footing_change(before, after, fleet);
            assert_string_equal(change ? change : "", cases[i][2 + fleet]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_decide_and_a_time_needs_a_quiet_host_or_a_wide_gap),
        cmocka_unit_test(a_floor_a_missing_figure_and_another_host_each_count),
        cmocka_unit_test(a_footing_changes_with_its_host_fixture_or_reference_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
