#include "tests/unit/check.h"

#include "engine/campaign/step_sharing.h"

static const char *const forms[] = {
    "{\"a\":[1,2],\"b\":{\"c\":\"x\",\"d\":null}}",    "{\"a\":[1],\"b\":{\"d\":null,\"c\":\"x\"}}",
    "{\"a\":[1,2,3],\"b\":{\"c\":\"y\",\"d\":false}}", "{\"a\":[1,2.0000000000000004],\"e\":{\"c\":\"x\",\"d\":null}}",
    "{\"a\":{},\"b\":{\"c\":\"x\",\"d\":true}}",       "{\"a\":[]}",
};

static void test_no_step_changes_whatever_came_before(void **unused)
{
    const size_t count = G_N_ELEMENTS(forms);
    g_autoptr(Json) steps = cJSON_CreateArray();
    g_autoptr(Json) plain = cJSON_CreateArray();
    const Json *previous = NULL;
    for (size_t i = 0; i < 2 * count * count; i++) {
        const char *form = forms[i % 2 ? i / 2 % count : i / 2 / count];
        json_add(steps, NULL, step_share(cJSON_Parse(form), &previous));
        json_add(plain, NULL, cJSON_Parse(form));
    }
    assert_ptr_equal(steps->child->child, steps->child->next->child);
    g_autoptr(Json) copy = cJSON_Duplicate(steps, true);
    g_clear_pointer(&steps, cJSON_Delete);
    g_autofree char *found = json_print(copy, JSON_LINE), *expected = json_print(plain, JSON_LINE);
    assert_string_equal(found, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_step_changes_whatever_came_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
