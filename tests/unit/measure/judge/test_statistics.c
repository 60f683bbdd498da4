#include "stages/measure/judge/statistics.h"

#include "tests/unit/check.h"

#include <string.h>

#define ROUNDS 16
#define SHOWN 5e-7 /* half a unit of the last digit that the reference values give */

/* The expected values were computed with SciPy. */
static const double a_values[ROUNDS] = { 1000, 1012, 995,  1030, 1008, 1500, 1021, 990,
                                         1004, 1017, 1100, 1009, 998,  1026, 1013, 1002 };
static const double twin_values[ROUNDS] = { 1004, 1006, 1001, 1022, 1011, 1040, 1018, 997,
                                            1001, 1025, 1089, 1014, 1003, 1019, 1016, 996 };
static const double b_values[ROUNDS] = { 1062, 1068, 1049, 1101, 1066, 1110, 1079, 1058,
                                         1055, 1083, 1171, 1064, 1400, 1092, 1071, 1060 };
static const Values a = { a_values, ROUNDS }, twin = { twin_values, ROUNDS }, b = { b_values, ROUNDS };

static void assert_ratio_interval(Interval interval, double low, double high)
{
    assert_near(exp(interval.low), low, SHOWN);
    assert_near(exp(interval.high), high, SHOWN);
}

static void arms_are_ordered_by_their_digests(void **state)
{
    static const char *const starts[][2] = {
        { "git", "fbec1185" }, { "git_aa", "2e3af3b6" }, { "oak", "223c6f19" }, { "oak_aa", "aeb51a69" }
    };
    static const char *const orders[][4] = { { "oak", "git_aa", "oak_aa", "git" },
                                             { "git", "git_aa", "oak_aa", "oak" },
                                             { "oak_aa", "git_aa", "git", "oak" } };
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        Digest key = stats_order_key(7, "fresh/status", 0, starts[i][0]);
        assert_true(g_str_has_prefix(digest_hex(&key).text, starts[i][1]));
    }
    for (int round = 0; round < 3; round++) {
        for (int slot = 1; slot < 4; slot++) {
            Digest before = stats_order_key(7, "fresh/status", round, orders[round][slot - 1]);
            Digest after = stats_order_key(7, "fresh/status", round, orders[round][slot]);
            assert_true(memcmp(&before, &after, sizeof before) < 0);
        }
    }
}

static void ranks_match_the_exact_binomial(void **state)
{
    static const size_t counts[] = { 5, 6, 9, 10, 16, 32, 64, 128, 1024, 4096 };
    static const struct {
        double divisor;
        size_t ranks[10];
    } table[] = {
        { 1, { 0, 1, 2, 2, 4, 10, 24, 53, 481, 1985 } },
        { 7, { 0, 0, 1, 1, 3, 9, 21, 49, 469, 1962 } },
        { 140, { 0, 0, 0, 0, 1, 6, 18, 44, 455, 1934 } },
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++)
        for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
            assert_int_equal(stats_rank(counts[i], STATS_ALPHA / table[row].divisor), table[row].ranks[i]);
}

static void the_fewest_rounds_follow_the_number_of_comparisons(void **state)
{
    static const size_t needs[][2] = { { 1, 6 },    { 7, 9 },    { 25, 10 },   { 26, 11 },
                                       { 102, 12 }, { 103, 13 }, { 1638, 16 }, { 1639, 17 } };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        assert_int_equal(stats_least_count(STATS_ALPHA / (double)needs[i][0]), needs[i][1]);
    assert_int_equal(stats_held_out_rounds(1), 12);
    assert_int_equal(stats_held_out_rounds(25), 20);
    assert_int_equal(stats_held_out_rounds(102), 24);
}

static void one_arm_has_a_median_and_an_interval(void **state)
{
    Interval interval = stats_interval(a, STATS_ALPHA);
    assert_near(interval.median, 1010.5, 0);
    assert_near(interval.low, 1000, 0);
    assert_near(interval.high, 1026, 0);
    assert_near(stats_mad(a), 10.5, 0);

    Interval of_five = stats_interval((Values){ a_values, 5 }, STATS_ALPHA);
    assert_near(of_five.median, 1008, 0);
    assert_true(isnan(of_five.low) && isnan(of_five.high));
    assert_true(isnan(stats_median((Values){ 0 })));
}

static void a_ratio_is_paired_by_round(void **state)
{
    Interval ratio = stats_log_ratio(a, b, STATS_ALPHA);
    assert_near(exp(ratio.median), 1.057712, SHOWN);
    assert_ratio_interval(ratio, 1.054509, 1.064897);

    assert_true(isnan(stats_log_ratio(a, (Values){ b_values, ROUNDS - 1 }, STATS_ALPHA).median));
    assert_true(isnan(stats_log_ratio((Values){ (double[]){ 1, 0 }, 2 }, (Values){ b_values, 2 }, STATS_ALPHA).median));
}

static void the_floor_comes_from_the_twin(void **state)
{
    Interval ratio = stats_log_ratio(a, twin, STATS_ALPHA);
    assert_near(exp(ratio.median), 1.000007, SHOWN);
    assert_ratio_interval(ratio, 0.993177, 1.005010);
    assert_near(stats_floor(a, twin), 0.006846, SHOWN);
    assert_true(isnan(stats_floor((Values){ a_values, 5 }, (Values){ twin_values, 5 })));
}

static void verdicts_need_the_whole_interval(void **state)
{
    double floor = stats_floor(a, twin);
    assert_int_equal(stats_verdict(stats_log_ratio(a, b, 0.05), floor), VERDICT_SLOWER);
    assert_ratio_interval(stats_log_ratio(a, b, 0.05 / 20), 1.050797, 1.068932);
    assert_int_equal(stats_verdict(stats_log_ratio(a, b, 0.05 / 20), floor), VERDICT_SLOWER);
    assert_ratio_interval(stats_log_ratio(a, b, 0.05 / 140), 0.740000, 1.402806);
    assert_int_equal(stats_verdict(stats_log_ratio(a, b, 0.05 / 140), floor), VERDICT_UNRESOLVED);
    assert_ratio_interval(stats_log_ratio(b, a, 0.05), 0.939058, 0.948308);
    assert_int_equal(stats_verdict(stats_log_ratio(b, a, 0.05), floor), VERDICT_FASTER);
    assert_int_equal(stats_verdict(stats_log_ratio(a, twin, 0.05), 0), VERDICT_SAME);

    assert_near(expm1(stats_floor(a, b)), 0.064897, SHOWN);
    assert_int_equal(stats_verdict(stats_log_ratio(a, b, 0.05), stats_floor(a, b)), VERDICT_UNRESOLVED);
    assert_int_equal(stats_verdict(stats_log_ratio(a, b, 0.05), NAN), VERDICT_UNRESOLVED);
    assert_int_equal(stats_verdict(stats_log_ratio(a, twin, 0.05), NAN), VERDICT_UNRESOLVED);
}

static void early_stopping_looks_seven_times(void **state)
{
    static const size_t ranks[STATS_LOOKS] = { 3, 9, 21, 49, 107, 226, 469 };
    size_t looks = 0;
    for (size_t rounds = 0; rounds < 5000; rounds++) {
        if (!stats_is_look(rounds))
            continue;
        assert_true(looks < STATS_LOOKS);
        assert_int_equal(stats_rank(rounds, STATS_ALPHA / STATS_LOOKS), ranks[looks++ % STATS_LOOKS]);
    }
    assert_int_equal(looks, STATS_LOOKS);
    assert_ratio_interval(stats_log_ratio(a, b, STATS_ALPHA / STATS_LOOKS), 1.054271, 1.068687);
}

static void the_detectable_effect_adds_noise_to_the_margin(void **state)
{
    double floor = stats_floor(a, twin);
    assert_near(stats_mde(a, b, STATS_ALPHA, floor), 0.026929, SHOWN);
    assert_near(stats_mde(a, twin, STATS_ALPHA, floor), 0.027205, SHOWN);
    assert_true(isnan(stats_mde((Values){ a_values, 5 }, (Values){ b_values, 5 }, STATS_ALPHA, 0)));
}

static void a_held_out_half_is_judged_by_the_other_half(void **state)
{
    double changed[ROUNDS];
    memcpy(changed, twin_values, sizeof changed);
    Verdict verdict;
    assert_near(expm1(stats_floor((Values){ a_values, 8 }, (Values){ changed, 8 })), 0.4423, 5e-5);

    changed[5] = 1494;
    assert_near(expm1(stats_floor((Values){ a_values, 8 }, (Values){ changed, 8 })), 0.007828, SHOWN);
    assert_ratio_interval(stats_log_ratio((Values){ a_values + 8, 8 }, (Values){ changed + 8, 8 }, 0.05), 0.99,
                          1.007866);
    assert_true(stats_held_out(a, (Values){ changed, ROUNDS }, 1, &verdict));
    assert_int_equal(verdict, VERDICT_SAME);

    for (int i = 8; i < ROUNDS; i++)
        changed[i] += 60;
    assert_ratio_interval(stats_log_ratio((Values){ a_values + 8, 8 }, (Values){ changed + 8, 8 }, 0.05), 1.044545,
                          1.066863);
    assert_true(stats_held_out(a, (Values){ changed, ROUNDS }, 1, &verdict));
    assert_int_equal(verdict, VERDICT_SLOWER);

    assert_false(stats_held_out((Values){ a_values, 10 }, (Values){ changed, 10 }, 1, &verdict));
    assert_false(stats_held_out(a, (Values){ changed, ROUNDS }, 23, &verdict));
}

static void intervals_hold_under_heavy_tails_and_drift(void **state)
{
    enum {
        TRIALS = 2000,
        COUNT = 32
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int misses = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double slow[COUNT], fast[COUNT], drift = 0;
        for (int i = 0; i < COUNT; i++) {
            drift += g_rand_double_range(random, -0.05, 0.05);
            fast[i] = exp(drift + 0.02 * tan(g_rand_double_range(random, -1.55, 1.55)));
            slow[i] = 1.05 * exp(drift + 0.02 * tan(g_rand_double_range(random, -1.55, 1.55)));
        }
        Interval interval = stats_log_ratio((Values){ fast, COUNT }, (Values){ slow, COUNT }, STATS_ALPHA);
        misses += interval.low > log(1.05) || interval.high < log(1.05);
    }
    /* The exact chance for 32 rounds is 2.0%. */
    assert_in_range(misses, TRIALS / 100, 3 * TRIALS / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arms_are_ordered_by_their_digests),
        cmocka_unit_test(ranks_match_the_exact_binomial),
        cmocka_unit_test(the_fewest_rounds_follow_the_number_of_comparisons),
        cmocka_unit_test(one_arm_has_a_median_and_an_interval),
        cmocka_unit_test(a_ratio_is_paired_by_round),
        cmocka_unit_test(the_floor_comes_from_the_twin),
        cmocka_unit_test(verdicts_need_the_whole_interval),
        cmocka_unit_test(early_stopping_looks_seven_times),
        cmocka_unit_test(the_detectable_effect_adds_noise_to_the_margin),
        cmocka_unit_test(a_held_out_half_is_judged_by_the_other_half),
        cmocka_unit_test(intervals_hold_under_heavy_tails_and_drift),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
