#include "tests/unit/check.h"

#include "engine/base/json.h"
#include "engine/base/text.h"

static char *random_text(GRand *chance)
{
    static const char *const pieces[] = { "a", "\"", "\\", "\n", "\x01", "\x7f", "é", "😀", "\\u0000", "/", " " };
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(chance, 0, 6); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(chance, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(text, false);
}

static Json *random_value(GRand *chance, int depth)
{
    int type = g_rand_int_range(chance, 0, depth < 4 ? 8 : 5);
    g_autofree char *text = random_text(chance);
    if (type == 0)
        return g_rand_boolean(chance) ? cJSON_CreateNull() : cJSON_CreateBool(g_rand_boolean(chance));
    if (type <= 2)
        return cJSON_CreateString(text);
    if (type == 3)
        return cJSON_CreateNumber(floor(g_rand_double_range(chance, -0x1p53, 0x1p53)));
    if (type == 4)
        return cJSON_CreateNumber(ldexp(g_rand_double_range(chance, -1, 1), g_rand_int_range(chance, -1000, 1000)));
    Json *parent = type == 5 ? cJSON_CreateArray() : cJSON_CreateObject();
    for (int left = g_rand_int_range(chance, 0, 5); left > 0; left--) {
        g_autofree char *key = g_strdup_printf("%s%d", text, left);
        json_add(parent, type == 5 ? NULL : key, random_value(chance, depth + 1));
    }
    return parent;
}

static void reverse_members(Json *value)
{
    for (Json *child = value->child; child; child = child->next)
        reverse_members(child);
    for (int i = json_length(value) - 2; cJSON_IsObject(value) && i >= 0; i--)
        cJSON_AddItemToArray(value, cJSON_DetachItemFromArray(value, i));
}

static void collect_path(const char *path, const Json *left, const Json *right, void *data)
{
    g_string_append_printf(data, "%s;", path);
}

static void assert_differences(const Json *left, const Json *right, double tolerance, const char *expected)
{
    g_autoptr(GString) paths = g_string_new(NULL);
    json_diff(left, right, tolerance, collect_path, paths);
    assert_string_equal(paths->str, expected);
}

static Json *parse(const char *text)
{
    Json *value = json_parse(text, strlen(text), NULL);
    assert_non_null(value);
    return value;
}

static void every_style_round_trips_exactly(void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int i = 0; i < 3000; i++) {
        g_autoptr(Json) value = random_value(chance, 0);
        g_autofree char *text = json_print(value, (JsonStyle)(i % 3));
        g_autoptr(Json) again = parse(text);
        assert_differences(value, again, 0, "");
    }
}

static void the_order_of_members_does_not_change_the_hash(void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(2);
    for (int i = 0; i < 1000; i++) {
        g_autoptr(Json) value = random_value(chance, 0);
        Digest before = json_hash(value);
        reverse_members(value);
        assert_memory_equal(before.bytes, json_hash(value).bytes, DIGEST_BYTES);
    }
}

static void the_canonical_text_is_fixed(void **state)
{
    g_autoptr(Json) value = parse("\xEF\xBB\xBF{\"b\": [1.0, 0.1, -0, 1e15, \"\\t\\n\\u00e9\"], \"B\": {}}\r\n");
    g_autofree char *text = json_print(value, JSON_CANONICAL);
    assert_string_equal(text, "{\"B\":{},\"b\":[1,0.1,0,1000000000000000,\"\\u0009\\né\"]}");
}

static void doubtful_text_is_refused_with_its_place(void **state)
{
    static const char *const cases[][2] = {
        { "", "1:1: not valid" },
        { "{}\n x", "2:2: more text" },
        { "[\"\xff\"]", "1:3: not UTF-8" },
        { "\"a\\u0000\"", "1:3: text may not" },
        { "[{\"a\":1,\"a\":2}]", "twice" },
        { "\"C:\\users\"", "1:4: not valid JSON: \\u needs" },
        { "\"\\u12", "1:2: not valid JSON: \\u needs" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(json_parse(cases[i][0], strlen(cases[i][0]), &error));
        assert_non_null(strstr(error->message, cases[i][1]));
    }
}

static void differences_are_named_by_path(void **state)
{
    g_autoptr(Json) left = parse("{\"a\": [1, 100], \"b\": {\"c\": null}, \"gone\": 1}");
    g_autoptr(Json) right = parse("{\"new\": 1, \"b\": {\"c\": false}, \"a\": [1, 101, 2]}");
    assert_differences(left, right, 0, "a.1;a.2;b.c;gone;new;");
    assert_differences(left, right, 0.02, "a.2;b.c;gone;new;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_style_round_trips_exactly),
        cmocka_unit_test(the_order_of_members_does_not_change_the_hash),
        cmocka_unit_test(the_canonical_text_is_fixed),
        cmocka_unit_test(doubtful_text_is_refused_with_its_place),
        cmocka_unit_test(differences_are_named_by_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
