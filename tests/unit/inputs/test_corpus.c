#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "tests/unit/inputs/fuzz.h"

static void test_each_sample_gets_an_answer(void **unused)
{
    g_autoptr(GPtrArray) names = folder_names(CORPUS);
    assert_true(names->len > 10);
    for (guint i = 0; i < names->len; i++) {
        size_t size;
        g_autofree char *path = g_build_filename(CORPUS, names->pdata[i], NULL);
        g_autofree uint8_t *data = (uint8_t *)file_read(path, SIZE_MAX, &size, NULL);
        int code = try_sample(data, size);
        if (g_str_has_prefix(names->pdata[i], "sound-") ? code != 0 : code <= 0)
            assert_string_equal(names->pdata[i], "a sample with the verdict that its name gives");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_sample_gets_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
