#include "tests/unit/check.h"

#include "engine/campaign/axis.h"
#include "engine/campaign/entry.h"

static View *titled_view(void)
{
    View *view = view_new();
    view->title = g_strdup("t");
    return view;
}

static void markdown_leaves_no_markup_link_or_mention(void **state)
{
    static const char *const cases[][2] = {
        { "ask @octocat, #12 or GH-3", "ask `@octocat,` `#12` or `GH-3`" },
        { "see http://a.invalid/x|y or www.a.invalid", "see `http://a.invalid/x`&#124;y or `www.a.invalid`" },
        { "![a](b) <i> &amp;", "!\\[a\\](b) &lt;i&gt; &amp;amp;" },
        { "`@a` \\*b* _c_ d_e :tada: $x$", "&#96;`@a`&#96; &#92;\\*b\\* \\_c\\_ d_e `:tada:` `$x$`" },
        { "- a\n# b", "\\- a `#` b" },
        { "    1. a", "1\\. a" },
        { "1) a", "1\\) a" },
        { "/merge !7", "\\/merge `!7`" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(View) view = titled_view();
        view_paragraph(view, "%s", cases[i][0]);
        g_autofree char *page = view_as_markdown(view);
        assert_string_equal(g_strchomp(page) + strlen("## t\n\n"), cases[i][1]);
    }
}

static void markdown_fits_a_comment_and_keeps_some_of_every_topic(void **state)
{
    g_autoptr(View) view = titled_view();
    g_autofree char *bloating = g_strnfill(1000, '&');
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        view_begin(view, topic);
        view_heading(view, "topic %d", topic);
        Block *table = view_table(view);
        table_text_column(table, "name");
        for (int row = 0; row < 300; row++)
            table_cell(table, row % 2 ? bloating : "row");
    }
    g_autofree char *page = view_as_markdown(view);
    assert_in_range(strlen(page), 40000, 62000);
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++)
        assert_non_null(strstr(page, format_short("#### topic %d\n\n| name |\n|---|\n| row |", topic).text));
    assert_non_null(strstr(page, "left out"));
}

static char *random_text(GRand *chance)
{
    static const char *const pieces[] = { "<",  ">",  "&",        "\"",           "'", "]]>",      "\x01",
                                          "\r", "\n", "\xff",     "\xef\xbf\xbe", "é", "\xe2\x80", "</svg>",
                                          "%s", "a",  "\xc2\x9b", "\xed\xa0\x80" };
    GString *text = g_string_new(NULL);
    for (int i = g_rand_int_range(chance, 0, 30); i > 0; i--)
        g_string_append(text, pieces[g_rand_int_range(chance, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(text, false);
}

static double random_number(GRand *chance)
{
    static const double odd[] = { 0, -1, NAN, INFINITY, 1e308, 1e-308, 1 };
    return g_rand_boolean(chance) ? exp(g_rand_double_range(chance, -5, 25))
                                  : odd[g_rand_int_range(chance, 0, G_N_ELEMENTS(odd))];
}

static View *random_view(GRand *chance, const char *text)
{
    View *view = view_new();
    view->title = g_strdup(text);
    view->entries = cJSON_CreateArray();
    view_heading(view, "%s", text);
    Block *table = view_table(view);
    table_text_column(table, text);
    table_plot_column(table, text, g_rand_boolean(chance));
    table_number_column(table, text);
    Chart *chart = view_chart(view, text, g_rand_boolean(chance));
    Line *line = chart_add_line(chart, text);
    chart_add_line(chart, text);
    for (guint i = 0; i < 3; i++) {
        Mark mark = { random_number(chance), random_number(chance), random_number(chance),
                      random_number(chance), .bin_count = i,        .bins = { 1, 2 } };
        table_toned_cell(table, text, i);
        table_plot_cell(table, text, &mark);
        table_cell(table, text);
        g_ptr_array_add(chart->places, g_strdup(text));
        g_array_append_vals(line->points,
                            &(Point){ i, (int)i - 1, mark.value > 0 ? mark.value : 1, mark.low, mark.high }, 1);
        chart_add_rule(chart, i, TONE_WARNING, text);
    }
    view_add_entry(view, &(Entry){ text, text, .name = text, .wording = text, .log = text, .result = CASE_FAILED });
    return view;
}

/* From `start` to the end of the page, which then needs `opening` before it to be whole. */
static void assert_well_formed(const char *page, const char *start, const char *opening)
{
    g_auto(GStrv) halves = g_strsplit(page, start, 2);
    g_autofree char *markup = g_strconcat(opening, start, halves[1], NULL);
    g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&(const GMarkupParser){ 0 }, 0, NULL, NULL);
    assert_true(g_markup_parse_context_parse(parser, markup, -1, NULL));
    assert_true(g_markup_parse_context_end_parse(parser, NULL));
    assert_true(!strstr(markup, "&#x") && !strstr(markup, "nan"));
}

static void any_text_and_any_number_give_a_sound_page(void **state)
{
    char *(*const formats[])(const View *) = { view_as_html, view_as_junit, view_as_text, view_as_csv,
                                               view_as_markdown };
    g_autoptr(GRand) chance = g_rand_new_with_seed(5);
    for (int i = 0; i < 500; i++) {
        g_autofree char *text = random_text(chance);
        g_autoptr(View) view = random_view(chance, text);
        for (size_t format = 0; format < G_N_ELEMENTS(formats); format++) {
            g_autofree char *page = formats[format](view);
            assert_true(g_utf8_validate(page, -1, NULL));
            assert_true(!strpbrk(page, "\x01\r") && !strstr(page, "\xc2\x9b") && !strstr(page, "\xef\xbf\xbe"));
            if (formats[format] == view_as_html)
                assert_well_formed(page, "<body>", "<html>");
            else if (formats[format] == view_as_junit)
                assert_well_formed(page, "<testsuites", "");
        }
    }
}

static void an_axis_holds_its_values_and_has_a_few_distinct_ticks(void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(3);
    for (int i = 0; i < 2000; i++) {
        Quantity quantity = i % 2;
        double low = exp(g_rand_double_range(chance, -2, quantity == QUANTITY_NS ? 20 : 2));
        double high = low * exp(pow(g_rand_double(chance), 4) * 9);
        g_autoptr(View) view = view_new();
        Block *table = view_table(view);
        table_plot_column(table, "", quantity);
        table_plot_cell(table, "", &(Mark){ low });
        table_plot_cell(table, "", &(Mark){ high });
        Axis axis = axis_of_column(table, 0);
        assert_true(axis_share(&axis, low) > 0 && axis_share(&axis, high) < 1);
        assert_in_range(axis.tick_count, 2, AXIS_MAX_TICKS);
        bool has_one = false;
        for (size_t tick = 0; tick < axis.tick_count; tick++) {
            ShortText label = axis_label(&axis, axis.ticks[tick]);
            has_one |= text_is(label.text, "1x");
            assert_true(tick == 0 || !text_is(label.text, axis_label(&axis, axis.ticks[tick - 1]).text));
        }
        assert_int_equal(has_one, quantity == QUANTITY_RATIO);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(markdown_leaves_no_markup_link_or_mention),
        cmocka_unit_test(markdown_fits_a_comment_and_keeps_some_of_every_topic),
        cmocka_unit_test(any_text_and_any_number_give_a_sound_page),
        cmocka_unit_test(an_axis_holds_its_values_and_has_a_few_distinct_ticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
