#include "tests/unit/check.h"

#include "engine/plan/words.h"

static bool finds(void (*find)(const char *, GHashTable *), const char *command, const char *wanted)
{
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    find(command, found);
    return g_hash_table_contains(found, wanted);
}

static void a_var_is_found_in_each_form_of_expansion(void **state)
{
    static const char *const commands[] = { "$n",           "\"a$n.b\"", "${n}x",    "${#n}",  "${a:-$n}",
                                            "$(((a) + n))", "((i < n))", "${a:0:n}", "${a[n]}" };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        assert_true(finds(words_find_names, commands[i], "n"));
    assert_false(finds(words_find_names, "echo n $nn $((1)) n ${a} n", "n"));
}

static void what_is_written_to_is_no_program(void **state)
{
    assert_false(finds(words_find_literals, "a >/f >> /f 2> /f &>/f >| /f > \"/f\"", "/f"));
    assert_true(finds(words_find_literals, "a </f", "/f"));
    assert_true(finds(words_find_literals, "a 2>&1 >x /f", "/f"));
    assert_true(finds(words_find_literals, "a > >(/f)", "/f"));
    assert_true(finds(words_find_literals, "a '/with space'", "/with space"));
    assert_true(finds(words_find_literals, "a -I/f", "/f"));
}

static void a_program_is_found_however_the_call_is_wrapped(void **state)
{
    static const char *const calls[] = { "gzip", "gz'ip'", "\\gzip", "CC=gzip make", "${Z:-gzip}", "x {xz,gzip}" };
    static const char *const wrappers[][2] = {
        { "a|", "" }, { "(", ")" }, { "x=$(", ")" }, { "# it's\n", "" }, { "if a; then ", "; fi" }, { "a>b&&", ">c" },
    };
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int i = 0; i < 3000; i++) {
        g_autoptr(GString) command = g_string_new(calls[i % G_N_ELEMENTS(calls)]);
        for (int depth = 0; depth < 3; depth++) {
            const char *const *wrapper = wrappers[g_rand_int_range(chance, 0, G_N_ELEMENTS(wrappers))];
            g_string_append(g_string_prepend(command, wrapper[0]), wrapper[1]);
            g_autofree char *quoted = g_shell_quote(command->str);
            if (g_rand_boolean(chance))
                g_string_printf(command, "sh -c %s", quoted);
        }
        assert_true(finds(words_find_literals, command->str, "gzip"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_var_is_found_in_each_form_of_expansion),
        cmocka_unit_test(what_is_written_to_is_no_program),
        cmocka_unit_test(a_program_is_found_however_the_call_is_wrapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
