#include "stages/measure/judge/measurement.h"

#include "tests/unit/measure/scenario.h"

static void assert_file_refused(const char *words)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Measurement) measurement = measurement_read("rows", &error);
    assert_null(measurement);
    g_autoptr(Json) message = cJSON_CreateString(error->message);
    assert_mentions(message, words);
}

static void sound_rows_give_each_arm_its_rounds(void **state)
{
    g_autoptr(Json) rows = scenario_rows("time", 12, 1.5);
    scenario_write(rows, "rows");
    g_autoptr(Measurement) measurement = measurement_read("rows", NULL);
    assert_int_equal(measurement_find(measurement, "second", "new")->twin.rounds, 12);
    assert_int_equal(measurement_comparisons(measurement), 2);
    assert_near(measurement_level(measurement), 0.025, 1e-15);
    assert_near(exp(measurement_compare(measurement, 1, 1, METRIC_WALL, 0.025).log_ratio.median), 1.5, 0.01);
}

static void no_run_can_be_dropped_repeated_or_moved(void **state)
{
    g_autoptr(Json) whole = scenario_rows("time", 6, 1);
    for (int position = 3; position < json_length(whole); position++) {
        for (int change = 0; change < (position + 1 < json_length(whole) ? 3 : 2); change++) {
            g_autoptr(Json) rows = cJSON_CreateArray();
            for (int i = 0; i < json_length(whole); i++) {
                int from = change == 2 && (i == position || i == position + 1) ? 2 * position + 1 - i : i;
                for (int copies = i != position || change == 2 ? 1 : 2 * change; copies > 0; copies--)
                    json_add_copy(rows, NULL, cJSON_GetArrayItem(whole, from));
            }
            scenario_write(rows, "rows");
            assert_file_refused("row ");
        }
    }
}

static void rows_that_the_loop_could_not_write_are_refused(void **state)
{
    static const char *const cases[][3] = {
        { "0.seed", "8", "not where the seed puts it" }, { "0.runs", "7", "does not have all its rounds" },
        { "0.version", "2", "format version 2" },        { "0.subjects.1.name", "'old_aa'", "name of a twin" },
        { "0.cells.1.name", "'first'", "two cells" },    { "2.when", "'start'", "repeated" },
        { "5.wall_ns", "0", "must have taken time" },    { "5.wall_ns", "'fast'", "wall_ns" },
        { "5.cell", "'third'", "no such cell" },         { "5.oracle_ok", "false", "too many" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Json) rows = scenario_rows("time", 6, 1);
        json_set(rows, cases[i][0], cases[i][1]);
        scenario_write(rows, "rows");
        assert_file_refused(cases[i][2]);
    }
}

static void a_cut_or_damaged_file_is_refused(void **state)
{
    g_autoptr(Json) rows = scenario_rows("time", 6, 1);
    scenario_write(rows, "rows");
    size_t size;
    g_autofree char *bytes = file_read("rows", SIZE_MAX, &size, NULL);
    for (size_t length = 0; length < size; length += 7) {
        assert_true(file_write("rows", bytes, length, NULL));
        assert_file_refused("");
    }
    for (size_t i = 16; i < size; i += 11) {
        bytes[i] ^= (char)0xff;
        assert_true(file_write("rows", bytes, size, NULL));
        assert_file_refused("");
        bytes[i] ^= (char)0xff;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_rows_give_each_arm_its_rounds),
        cmocka_unit_test(no_run_can_be_dropped_repeated_or_moved),
        cmocka_unit_test(rows_that_the_loop_could_not_write_are_refused),
        cmocka_unit_test(a_cut_or_damaged_file_is_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
