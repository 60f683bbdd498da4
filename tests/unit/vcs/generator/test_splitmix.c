#include "tests/unit/check.h"

#include "stages/vcs/generator/splitmix.h"

static void it_gives_the_published_sequence(void **state)
{
    static const uint64_t expected[] = { 6457827717110365317U, 3203168211198807973U, 9817491932198370423U,
                                         4593380528125082431U, 16408922859458223821U };
    SplitMix random = { 1234567 };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_int_equal(splitmix_next(&random), expected[i]);
}

static void log_uniform_chances_fall_with_the_value(void **state)
{
    enum {
        DRAWS = 400000,
        LOW = 3,
    };
    SplitMix random = { 1 };
    for (uint32_t high = LOW; high < 16; high++) {
        double counts[16] = { 0 }, total = 0;
        for (int i = 0; i < DRAWS; i++) {
            uint32_t value = splitmix_log_uniform(&random, LOW, high);
            assert_in_range(value, LOW, high);
            counts[value]++;
        }
        for (uint32_t value = LOW; value <= high; value++)
            total += 1.0 / value;
        for (uint32_t value = LOW; value <= high; value++)
            assert_near(counts[value] / DRAWS, 1 / total / value, 0.004);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_the_published_sequence),
        cmocka_unit_test(log_uniform_chances_fall_with_the_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
