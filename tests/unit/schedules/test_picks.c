#include "tests/unit/check.h"

#include "stages/schedules/schedule_file.h"

static void picks_survive_being_written(void **state)
{
    g_autofree uint8_t *read = g_malloc(MAX_STEPS);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t count = 0; count < 200; count++) {
        uint8_t picks[200];
        for (uint32_t i = 0; i < count; i++)
            picks[i] = i && g_rand_boolean(random) ? picks[i - 1] : g_rand_int(random);
        g_autofree char *text = picks_format(picks, count);
        uint32_t read_count;
        assert_true(picks_parse(text, read, &read_count, NULL));
        assert_int_equal(read_count, count);
        assert_memory_equal(read, picks, count);
    }
}

static void runs_and_waiters_are_marked(void **state)
{
    g_autofree char *text = picks_format((const uint8_t[]){ 0, 1, 1, 1, 2 | PICK_WAITER, 2 }, 6);
    assert_string_equal(text, "0 1x3 w2 2");
}

static void bad_picks_are_refused(void **state)
{
    const char *const texts[] = {
        "128", "-1", "1x", "x2", "w", "1y", "1x2x3", "1x16777216 2", "1x99999999999999999999"
    };
    g_autofree uint8_t *read = g_malloc(MAX_STEPS);
    uint32_t count;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_false(picks_parse(texts[i], read, &count, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(picks_survive_being_written),
        cmocka_unit_test(runs_and_waiters_are_marked),
        cmocka_unit_test(bad_picks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
