#include "tests/unit/check.h"

#include "stages/measure/report/change_point.h"

static const double before[CHANGE_BEFORE] = { 1000, 1004, 997, 1002, 995,  1008, 1001, 999,  1003, 996,
                                              1080, 1005, 998, 1000, 1006, 994,  1002, 1001, 997,  1003 };

static void the_published_vectors_hold_both_ways_up(void **state)
{
    static const struct {
        double recent[CHANGE_RECENT], larger, shift;
        bool suspect;
    } cases[] = {
        { { 1041, 1038, 1046, 1035, 1043 }, 95, 1.039960, true },
        { { 1041, 1038, 1001, 1035, 1043 }, 86, 1038.0 / 1001, false },
        { { 1012, 1011, 1014, 1010, 1013 }, 95, 1.010989, false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (int sign = -1; sign <= 1; sign += 2) {
            double logs[CHANGE_WINDOW];
            for (size_t j = 0; j < CHANGE_WINDOW; j++)
                logs[j] = sign * log((j < CHANGE_BEFORE ? before[j] : cases[i].recent[j - CHANGE_BEFORE]) / 1000);
            ChangeTest test = change_test(logs, CHANGE_WINDOW);
            assert_near(test.larger, sign > 0 ? cases[i].larger : 100 - cases[i].larger, 0);
            assert_near(exp(sign * test.shift), cases[i].shift, 1e-6);
            assert_int_equal(test.suspect, cases[i].suspect);
        }
    }
}

static void each_step_of_a_noisy_year_is_found_once_and_at_its_night(void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(9);
    for (int year = 0; year < 50; year++) {
        double logs[365];
        size_t up = (size_t)g_rand_int_range(chance, 20, 150), down = (size_t)g_rand_int_range(chance, 200, 360);
        for (size_t i = 0; i < G_N_ELEMENTS(logs); i++)
            logs[i] = g_rand_double_range(chance, -0.009, 0.009) + (i >= up && i < down ? 0.05 : 0);
        g_autoptr(GArray) found = change_points((Values){ logs, G_N_ELEMENTS(logs) });
        assert_int_equal(found->len, 2);
        assert_int_equal(g_array_index(found, ChangeTest, 0).first, up);
        assert_int_equal(g_array_index(found, ChangeTest, 1).first, down);
        g_autoptr(GArray) none = change_points((Values){ logs, CHANGE_WINDOW - 1 });
        assert_int_equal(none->len, 0);
    }
}

static void a_second_step_soon_after_the_first_is_its_own(void **state)
{
    double logs[40];
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++)
        logs[i] = 0.05 * (i >= 22) + 0.05 * (i >= 30);
    g_autoptr(GArray) found = change_points((Values){ logs, G_N_ELEMENTS(logs) });
    assert_int_equal(found->len, 2);
    assert_int_equal(g_array_index(found, ChangeTest, 0).first, 22);
    assert_int_equal(g_array_index(found, ChangeTest, 1).first, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_published_vectors_hold_both_ways_up),
        cmocka_unit_test(each_step_of_a_noisy_year_is_found_once_and_at_its_night),
        cmocka_unit_test(a_second_step_soon_after_the_first_is_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
