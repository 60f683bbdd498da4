#include "tests/unit/check.h"

#include "stages/vcs/script.h"

static GPtrArray *expand(const char *script_text, const char *macros_text, GError **error)
{
    const char *values[PLACEHOLDER_COUNT] = { [VALUE_HOT] = "a $main b", [VALUE_MAIN] = "trunk" };
    g_autoptr(Json) script = cJSON_Parse(script_text);
    g_autoptr(Json) macros = cJSON_Parse(macros_text);
    return script_expand(script, macros, values, error);
}

static void a_value_is_neither_split_nor_expanded_again(void **state)
{
    g_autoptr(GPtrArray) lines = expand("[\"show $hot\"]", "{\"show\": [[\"cat\", \"${main}s:$1\", \"$$1\"]]}", NULL);
    assert_int_equal(lines->len, 1);
    g_autofree char *joined = g_strjoinv("|", ((Instruction *)lines->pdata[0])->words);
    assert_string_equal(joined, "cat|trunks:a $main b|$1");
}

static void a_macro_runs_where_it_is_called_unless_a_line_says_otherwise(void **state)
{
    g_autoptr(GPtrArray) lines = expand("[{\"do\": \"m\", \"in\": \"peer\"}, \"dirty\"]",
                                        "{\"m\": [\"dirty\", {\"run\": [\"x\"], \"in\": \"arm\", \"exit\": 1}]}", NULL);
    Instruction **line = (Instruction **)lines->pdata;
    assert_true(line[0]->place == PLACE_PEER && line[0]->action == ACTION_DIRTY);
    assert_true(line[1]->place == PLACE_ARM && line[1]->action == ACTION_COMMAND && line[1]->exit_status == 1);
    assert_true(line[2]->place == PLACE_WORKSPACE);
}

static void check_blow_up(const char *body, const char *message)
{
    g_autoptr(GString) macros = g_string_new("{\"m15\": []");
    for (int level = 0; level < 15; level++) {
        g_auto(GStrv) parts = g_strsplit(body, "NEXT", -1);
        g_autofree char *next = g_strdup_printf("m%d", level + 1);
        g_autofree char *lines = g_strjoinv(next, parts);
        g_string_append_printf(macros, ", \"m%d\": %s", level, lines);
    }
    g_autoptr(GError) error = NULL;
    assert_null(expand("[\"m0 x\"]", g_string_append_c(macros, '}')->str, &error));
    assert_non_null(strstr(error->message, message));
}

static void macros_that_multiply_are_refused(void **state)
{
    check_blow_up("[\"NEXT\", \"NEXT\", \"NEXT\", \"NEXT\"]", "expands to more than");
    check_blow_up("[\"NEXT $1$1$1$1\"]", "a word is longer than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_neither_split_nor_expanded_again),
        cmocka_unit_test(a_macro_runs_where_it_is_called_unless_a_line_says_otherwise),
        cmocka_unit_test(macros_that_multiply_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
