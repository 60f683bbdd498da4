#include "tests/unit/check.h"

#include "engine/base/files.h"

static char *random_path(GRand *chance)
{
    GString *path = g_string_new("/");
    for (int left = g_rand_int_range(chance, 0, 4); left > 0; left--)
        g_string_append_printf(path, "%s%s", g_rand_boolean(chance) ? "a" : "ab", left > 1 ? "/" : "");
    return g_string_free(path, false);
}

static void the_way_from_a_folder_leads_to_the_path(void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int i = 0; i < 2000; i++) {
        g_autofree char *path = random_path(chance);
        g_autofree char *folder = random_path(chance);
        g_autofree char *way = path_relative_to(path, folder);
        g_autofree char *reached = g_canonicalize_filename(way, folder);
        assert_string_equal(reached, path);
        assert_int_equal(g_str_has_prefix(way, "./"), path_is_within(path, folder));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_way_from_a_folder_leads_to_the_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
