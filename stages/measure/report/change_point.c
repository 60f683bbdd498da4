#include "stages/measure/report/change_point.h"

#define PAIRS (CHANGE_BEFORE * CHANGE_RECENT)
#define LEAST_PAIRS_IN_ORDER 95

ChangeTest change_test(const double *log_ratios, size_t end)
{
    Values before = { log_ratios + end - CHANGE_WINDOW, CHANGE_BEFORE };
    Values recent = { log_ratios + end - CHANGE_RECENT, CHANGE_RECENT };
    ChangeTest test = { end - CHANGE_RECENT, .shift = stats_median(recent) - stats_median(before) };
    for (size_t i = 0; i < recent.count; i++)
        for (size_t j = 0; j < before.count; j++)
            test.larger += recent.values[i] == before.values[j] ? 0.5 : recent.values[i] > before.values[j];
    double in_order = test.shift > 0 ? test.larger : PAIRS - test.larger;
    test.suspect = in_order >= LEAST_PAIRS_IN_ORDER && fabs(test.shift) > log1p(STATS_RESOLUTION);
    return test;
}

/* A window that starts a night off the step can have as many pairs in order, but starts with a smaller jump. */
static double jump_at(const double *log_ratios, const ChangeTest *test)
{
    return (log_ratios[test->first] - log_ratios[test->first - 1]) * copysign(1, test->shift);
}

static bool is_clearer(const double *log_ratios, const ChangeTest *test, const ChangeTest *other)
{
    double more_in_order = (test->larger - other->larger) * copysign(1, test->shift);
    return more_in_order > 0 || (more_in_order == 0 && jump_at(log_ratios, test) > jump_at(log_ratios, other));
}

/* While the values from before a step are among the earlier ones, chance can raise it again. */
static bool is_echo(const double *log_ratios, const ChangeTest *test, const ChangeTest *last)
{
    Values since = { log_ratios + last->first, test->first - last->first };
    double further = stats_median((Values){ log_ratios + test->first, CHANGE_RECENT }) - stats_median(since);
    return since.count < CHANGE_BEFORE && fabs(further) <= log1p(STATS_RESOLUTION);
}

GArray *change_points(Values log_ratios)
{
    GArray *suspects = g_array_new(false, false, sizeof(ChangeTest));
    for (size_t end = CHANGE_WINDOW; end <= log_ratios.count; end++) {
        ChangeTest test = change_test(log_ratios.values, end);
        if (!test.suspect)
            continue;
        ChangeTest *last = suspects->len > 0 ? &g_array_index(suspects, ChangeTest, suspects->len - 1) : NULL;
        bool same_way = last && (test.shift > 0) == (last->shift > 0);
        if (same_way && test.first < last->first + CHANGE_RECENT) {
            if (is_clearer(log_ratios.values, &test, last))
                *last = test;
        } else if (!same_way || !is_echo(log_ratios.values, &test, last)) {
            g_array_append_val(suspects, test);
        }
    }
    return suspects;
}
