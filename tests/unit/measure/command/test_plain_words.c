#include "stages/measure/command/plain_words.h"

#include "tests/unit/check.h"

#include <string.h>

static Json *some_variables(void)
{
    return cJSON_Parse("{\"a\": \"one\", \"ab\": \" two  words \", \"b\": \"\"}");
}

static void operators_globs_and_unknown_names_need_a_shell(void **state)
{
    static const char *const commands[] = { "a | b",    "a > f",  "a; b",    "a &",      "(a)",
                                            "ls *.c",   "ls a?",  "ls [ab]", "X=1 a",    "X+=1 a",
                                            "a $HOME",  "a $(b)", "a `b`",   "a {x,y}",  "a ~/f",
                                            "a # note", "a\nb",   "a 'open", "a $1",     "a ${a:-x}",
                                            "  ",       "$b",     "a x=~",   "a \"$c\"", "a $'\\n'" };
    g_autoptr(Json) variables = some_variables();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_auto(GStrv) words = plain_words(commands[i], variables);
        if (words)
            print_error("%s\n", commands[i]);
        assert_null(words);
    }
}

static void everyday_commands_are_plain(void **state)
{
    g_autoptr(Json) variables = some_variables();
    g_auto(GStrv) words = plain_words("git log HEAD~1 --format='%H %s' -exec {} x=$a a#b \"$ab\" ${a}z\n", variables);
    g_autofree char *joined = g_strjoinv("|", words);
    assert_string_equal(joined, "git|log|HEAD~1|--format=%H %s|-exec|{}|x=one|a#b| two  words |onez");
}

/* All the random commands that are called plain go to one bash, which prints the words that it makes of each. */
static void plain_words_are_those_that_bash_makes(void **state)
{
    static const char *const pieces[] = { " ",  " ", "x",    "b",  "'", "\"", "\\", "$a", "$ab", "${b}", "$",
                                          "{}", "=", "\\\n", "\t", "~", "#",  "*",  "}",  ":",   "!",    "-" };
    g_autoptr(Json) variables = some_variables();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) script =
        g_string_new("a=one ab=' two  words ' b=\nshow() { printf '<%s>' show \"$@\"; echo; }\n");
    g_autoptr(GString) expected = g_string_new(NULL);
    int plain = 0;
    for (int trial = 0; trial < 6000; trial++) {
        g_autoptr(GString) command = g_string_new("show ");
        for (int length = g_rand_int_range(random, 0, 8); length > 0; length--)
            g_string_append(command, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_auto(GStrv) words = plain_words(command->str, variables);
        if (!words)
            continue;
        plain++;
        g_string_append_printf(script, "%s\n\n", command->str);
        for (char **word = words; *word; word++)
            g_string_append_printf(expected, "<%s>", *word);
        g_string_append_c(expected, '\n');
    }
    g_autofree char *printed = NULL;
    assert_true(g_spawn_sync(NULL, (char *[]){ "bash", "-c", script->str, NULL }, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                             &printed, NULL, NULL, NULL));
    g_auto(GStrv) ours = g_strsplit(expected->str, "\n", -1);
    g_auto(GStrv) theirs = g_strsplit(printed, "\n", -1);
    assert_int_equal(g_strv_length(ours), g_strv_length(theirs));
    for (size_t i = 0; ours[i]; i++)
        assert_string_equal(ours[i], theirs[i]);
    assert_true(plain > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_globs_and_unknown_names_need_a_shell),
        cmocka_unit_test(everyday_commands_are_plain),
        cmocka_unit_test(plain_words_are_those_that_bash_makes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
