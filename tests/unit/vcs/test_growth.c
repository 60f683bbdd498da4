#include "tests/unit/check.h"

#include "stages/vcs/growth.h"
#include "stages/vcs/growth_view.h"

#include <math.h>

static Json *add_tier(Json *tiers, const char *name, double files, double commits, double depth, double refs)
{
    Json *summary = json_add_object(tiers, name);
    Json *stats = json_add_object(json_add_object(summary, "facts"), "fixture_stats");
    json_add_number(stats, "maxCheckoutBlobCount", files);
    json_add_number(stats, "maxHistoryDepth", commits);
    json_add_number(stats, "maxCheckoutPathDepth", depth);
    json_add_number(stats, "referenceCount", refs);
    json_add_number(stats, "maxTreeEntries", 16);
    json_add_number(stats, "maxBlobSize", 4096);
    json_add_array(summary, "cells");
    return summary;
}

static void add_time(Json *summary, const char *operation, double median_ns, double spread)
{
    Json *cell = json_add_object((Json *)json_get(summary, "cells"), NULL);
    json_add_text(cell, "cell", operation);
    json_add_text(cell, "subject", "git");
    json_add_number(cell, "median_ns", median_ns);
    json_add_number(cell, "min_ns", median_ns / spread);
    json_add_number(cell, "max_ns", median_ns * spread);
}

static char *report_of(const Json *tiers)
{
    g_autoptr(View) view = view_new();
    growth_view_add(view, tiers);
    char *text = view_as_text(view);
    char *words = g_malloc(strlen(text) + 1), *end = words;
    for (const char *at = text; *at; at++)
        if (!g_ascii_isspace(*at) || !g_ascii_isspace(at[1]))
            *end++ = g_ascii_isspace(*at) ? ' ' : *at;
    *end = '\0';
    g_free(text);
    return words;
}

static void each_tier_meets_its_nearest_smaller_one_along_its_own_axis(void **state)
{
    g_autoptr(Json) tiers = cJSON_CreateObject();
    const Json *fresh = add_tier(tiers, "fresh", 100, 1, 3, 1), *usual = add_tier(tiers, "default", 5e3, 1e3, 6, 70);
    const struct {
        const Json *tier, *base;
        SizeAxis pushed;
    } cases[] = {
        { add_tier(tiers, "history", 1e4, 1e5, 5, 1), usual, AXIS_COMMITS },
        { add_tier(tiers, "tree", 1e6, 3, 6, 1), fresh, AXIS_FILES },
        { add_tier(tiers, "refs", 2e3, 1e3, 4, 12e3), usual, AXIS_REFS },
    };
    TierPair pair;
    assert_false(growth_pair(fresh, tiers, &pair));
    assert_false(growth_pair(json_add_object(tiers, "without statistics"), tiers, &pair));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(growth_pair(cases[i].tier, tiers, &pair));
        assert_ptr_equal(pair.base, cases[i].base);
        assert_int_equal(pair.pushed, cases[i].pushed);
    }
}

static void a_defect_stands_out_and_linear_growth_or_noise_does_not(void **state)
{
    g_autoptr(Json) tiers = cJSON_CreateObject();
    Json *small = add_tier(tiers, "small", 100, 100, 3, 1), *big = add_tier(tiers, "big", 100, 1e4, 3, 1);
    const struct {
        const char *operation;
        double factor, spread;
    } times[] = { { "log.full", 100, 1 },    { "blame", 1e4, 1 },     { "status.clean", 10, 1 }, { "log.n", 10, 3 },
                  { "branch.list", 1.1, 1 }, { "users.own", 100, 1 }, { "gc", NAN, 1 } };
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        add_time(small, times[i].operation, 1e6, times[i].spread);
        add_time(big, times[i].operation, 1e6 * times[i].factor, times[i].spread);
    }
    g_autofree char *report = report_of(tiers);
    assert_non_null(strstr(report,
                           "log.full 100x commits^1.00 blame 10,000x commits^2.00 ! status.clean 10x "
                           "commits^0.50 ! log.n 10x commits^0.50 users.own 100x commits^1.00 - Not listed: 1"));
    assert_non_null(strstr(report,
                           "on big as on small: faster than linear in commits 100x. - status.clean of git takes "
                           "10x as long on big as on small: it should not depend on what grew (commits 100x)."));
    assert_null(strstr(report, "several axes"));

    add_tier(tiers, "wide", 1e4, 1e4, 3, 10);
    g_autofree char *confounded = report_of(tiers);
    assert_non_null(strstr(confounded, "wide big files 100x refs 10x"));
    assert_non_null(strstr(confounded, "several axes"));
}

static void a_chart_joins_each_tier_to_its_base_and_marks_what_stands_out(void **state)
{
    g_autoptr(Json) tiers = cJSON_CreateObject();
    Json *refs = add_tier(tiers, "refs", 100, 10, 3, 1e3), *history = add_tier(tiers, "history", 100, 1e3, 3, 1);
    Json *base = add_tier(tiers, "base", 100, 10, 3, 1);
    add_time(base, "log.full", 1e6, 1);
    add_time(history, "log.full", 5e7, 1);
    add_time(refs, "log.full", 9e6, 1);
    add_time(base, "log.n", 1e6, 1);
    add_time(history, "log.n", 1e6, 1);
    g_autoptr(View) view = view_new();
    growth_view_add(view, tiers);
    g_autoptr(GString) drawn = g_string_new(NULL);
    for (guint i = 0; i < view->blocks->len; i++) {
        const Chart *chart = ((const Block *)view->blocks->pdata[i])->chart;
        const Line *line = chart ? chart->lines->pdata[0] : NULL;
        for (guint j = 0; line && j < line->points->len; j++) {
            const Point *point = line_point(line, j);
            g_string_append_printf(drawn, "%s %s %g from %d%s; ", chart->title,
                                   (char *)chart->places->pdata[point->place], point->value / 1e6, point->joins,
                                   point->tone == TONE_BAD ? " !" : "");
        }
    }
    assert_string_equal(drawn->str, "log.full base 1 from -1; log.full refs 9 from 0 !; log.full history 50 from 0; ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chart_joins_each_tier_to_its_base_and_marks_what_stands_out),
        cmocka_unit_test(each_tier_meets_its_nearest_smaller_one_along_its_own_axis),
        cmocka_unit_test(a_defect_stands_out_and_linear_growth_or_noise_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
