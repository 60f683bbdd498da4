#include "tests/unit/check.h"

#include "engine/campaign/view.h"

static void a_table_aligns_hides_empty_columns_and_defuses_escapes(void **state)
{
    static const char *const cells[] = { "日本", NULL, "1", "a\033\nb", NULL, "1,000" };
    g_autoptr(View) view = view_new();
    view_heading(view, "Title");
    Block *table = view_table(view);
    table_text_column(table, "name");
    table_text_column(table, "unused");
    table_number_column(table, "n");
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_cell(table, cells[i]);
    g_autofree char *text = view_as_text(view);
    assert_string_equal(text, "Title\n-----\n"
                              "name         n\n"
                              "日本         1\n"
                              "a\\x1b b  1,000\n");
}

static void wrapping_loses_no_word_and_fits_the_page(void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(GString) words = g_string_new("first");
    for (int i = 0; i < 500; i++)
        g_string_append_printf(words, " %0*d", g_rand_int_range(chance, 1, 30), i);
    g_autoptr(View) view = view_new();
    view_paragraph(view, "%s", words->str);
    g_autofree char *text = view_as_text(view);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        assert_in_range(strlen(*line), 0, 100);
    assert_string_equal(g_strchomp(g_strdelimit(text, "\n", ' ')), words->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_aligns_hides_empty_columns_and_defuses_escapes),
        cmocka_unit_test(wrapping_loses_no_word_and_fits_the_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
