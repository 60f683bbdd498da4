#include "stages/measure/change_point.h"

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

static double clarity(const ChangeTest *test)
{
    return fabs(2 * test->larger - PAIRS);
}

GArray *change_points(Values log_ratios)
{
    GArray *suspects = g_array_new(false, false, sizeof(ChangeTest));
    size_t last_raised = 0;
    for (size_t end = CHANGE_WINDOW; end <= log_ratios.count; end++) {
        ChangeTest test = change_test(log_ratios.values, end);
        ChangeTest *last = suspects->len > 0 ? &g_array_index(suspects, ChangeTest, suspects->len - 1) : NULL;
        if (!test.suspect)
            continue;
        if (!last || end >= last_raised + CHANGE_RECENT || (test.shift > 0) != (last->shift > 0))
            g_array_append_val(suspects, test);
        else if (clarity(&test) > clarity(last))
            *last = test;
        last_raised = end;
    }
    return suspects;
}
