#include "tests/unit/check.h"

#include "engine/base/text.h"
#include "stages/vcs/timing/parsers.h"

/* `expected` has the items joined by bars, or is NULL if the text is to be refused. */
static void check_items(const char *parser, const char *text, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) items = parse_output(parser, text, strlen(text), &error);
    assert_true((items != NULL) == (expected != NULL) && (error != NULL) == (expected == NULL));
    g_autofree char *joined = items ? names_join(items, "|") : NULL;
    if (expected)
        assert_string_equal(joined, expected);
}

static void lines_count_with_or_without_a_final_line_feed(void **state)
{
    check_items(NULL, "a\n\nb\n", "a||b");
    check_items("lines", "a\nb", "a|b");
}

static void status_lines_give_unquoted_paths(void **state)
{
    check_items("status-lines", " M a\n?? \"b c\"\nD d/e\nA  \"\\303\\251\\a\\\\a\\\"\"\n",
                "a|b c|d/e|\303\251\a\\a\"");
    check_items("status-lines", "nothing to commit\n", NULL);
}

static void diff_headers_give_paths_even_with_blanks(void **state)
{
    check_items("diff-headers", "diff --git a/x b/y b/x b/y\n+diff --git a/z b/z\ndiff --git \"a/\\t\" \"b/\\t\"\n",
                "x b/y|\t");
    check_items("diff-headers", "diff --git a/old b/new\n", NULL);
    check_items("diff-headers", "diff --git\n", NULL);
}

static void a_preview_must_start_with_a_tree(void **state)
{
    check_items("tree-then-paths", "0123456789abcdef0123456789abcdef01234567\na\n", "a");
    check_items("tree-then-paths", "", NULL);
}

static void any_text_gives_items_or_an_error(void **state)
{
    static const char *const parsers[] = { "status-lines", "diff-headers", "tree-then-paths" };
    static const char *const pieces[] = { "diff --", "git", " ", "a/", "b/", "\"", "\\t", "\\\\", "\n", "\377", "M" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 30000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 10); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) items = parse_output(parsers[i % 3], text->str, text->len, &error);
        assert_true(!items != !error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_count_with_or_without_a_final_line_feed),
        cmocka_unit_test(status_lines_give_unquoted_paths),
        cmocka_unit_test(diff_headers_give_paths_even_with_blanks),
        cmocka_unit_test(a_preview_must_start_with_a_tree),
        cmocka_unit_test(any_text_gives_items_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
