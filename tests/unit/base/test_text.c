#include "tests/unit/check.h"

#include "engine/base/text.h"

static void quantities_are_decimal_and_need_their_unit(void **state)
{
    int64_t value;
    double share;
    assert_true(parse_integer("010", &value) && value == 10);
    assert_true(parse_duration("1.5m", &value) && value == 90000000000);
    assert_true(parse_duration("500 ms", &value) && value == 500000000);
    assert_true(parse_bytes("256MiB", &value) && value == 268435456);
    assert_true(parse_percent("5%", &share) && share == 0.05);
    assert_false(parse_duration("5", &value) || parse_duration("1M", &value) || parse_duration("-1s", &value));
    assert_false(parse_bytes("1MB", &value) || parse_bytes("-1", &value) || parse_duration("1e30s", &value));
    assert_false(parse_percent("5", &share) || parse_integer("9007199254740992", &value));

    static const char *const junk[] = { "", " 1", "0x10", "1,5", "1_000", "nan", "inf", "1e999", "1x", "-" };
    for (size_t i = 0; i < G_N_ELEMENTS(junk); i++)
        assert_false(parse_integer(junk[i], &value) || parse_number(junk[i], &share));
}

static void a_printed_quantity_reads_back_within_its_three_digits(void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int i = 0; i < 5000; i++) {
        double exact = floor(pow(10, g_rand_double_range(chance, 0, 10.7)));
        int64_t ns = 0, bytes = 0;
        assert_true(parse_duration(format_duration(exact).text, &ns) && parse_bytes(format_bytes(exact).text, &bytes));
        assert_near((double)ns, exact, exact * 0.0051);
        assert_near((double)bytes, exact, exact * 0.0051);
    }
}

static void rounding_moves_on_to_the_next_unit(void **state)
{
    assert_string_equal(format_duration(999.7e3).text, "1.00 ms");
    assert_string_equal(format_duration(59.7e9).text, "1m00s");
    assert_string_equal(format_duration(3599.7e9).text, "1h00m");
    assert_string_equal(format_count(-1000007).text, "-1,000,007");
    assert_string_equal(format_percent(0.0523).text, "5.2%");
}

static void a_near_name_is_suggested_and_else_all_are_listed(void **state)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, "inputs");
    g_ptr_array_add(names, "outputs");
    g_autofree char *near = names_suggest(names, "Otuputs");
    g_autofree char *far = names_suggest(names, "wholly-different");
    assert_string_equal(near, "; did you mean 'outputs'?");
    assert_string_equal(far, "; expected one of inputs, outputs");
}

static void any_text_becomes_a_file_name_that_decodes_to_it(void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(2);
    for (int i = 0; i < 5000; i++) {
        char text[7] = { 0 };
        for (int at = g_rand_int_range(chance, 0, 6); at >= 0; at--)
            text[at] = "./%2F\n a"[g_rand_int_range(chance, 0, 8)];
        g_autofree char *name = text_as_file_name(text);
        g_autofree char *decoded = g_uri_unescape_string(name, NULL);
        assert_true(*name != '.' && !strpbrk(name, "/\n"));
        assert_string_equal(decoded, text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_decimal_and_need_their_unit),
        cmocka_unit_test(a_printed_quantity_reads_back_within_its_three_digits),
        cmocka_unit_test(rounding_moves_on_to_the_next_unit),
        cmocka_unit_test(a_near_name_is_suggested_and_else_all_are_listed),
        cmocka_unit_test(any_text_becomes_a_file_name_that_decodes_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
