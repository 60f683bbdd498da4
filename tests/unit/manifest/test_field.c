#include "tests/unit/check.h"

#include "engine/manifest/field.h"

static const Field row_fields[] = {
    { "count", FIELD_INT, .required = true, .nullable = true },
    { "state", FIELD_CHOICE, .choices = (const char *const[]){ "on", "off", NULL } },
    { 0 },
};

static const Field file_fields[] = {
    { "version", FIELD_INT, .required = true },
    { "rows", FIELD_LIST, .element = &(const Field){ "row", FIELD_OBJECT, .fields = row_fields } },
    { 0 },
};

static const Document document = { "sample", .version = 1,
                                   .value = &(const Field){ "file", FIELD_OBJECT, .fields = file_fields } };

static void a_document_is_checked_down_to_its_leaves(void **state)
{
    static const char *const cases[][2] = {
        { "{'version':1,'rows':[{'count':null},{'count':2,'state':'on'}]}", "" },
        { "[]", "expected a map" },
        { "{'version':1,'more':1}", "more: no such field" },
        { "{'version':1,'rows':[{'count':1},{}]}", "rows: item 2: count: missing" },
        { "{'version':1,'rows':[{'count':1.5}]}", "rows: item 1: count: expected a whole number" },
        { "{'version':1,'rows':[{'count':1,'state':null}]}", "rows: item 1: state: expected one of on, off" },
        { "{'version':2,'more':1}", "has format version 2, but this engine reads 'sample' files up to version 1" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdelimit(g_strdup(cases[i][0]), "'", '"');
        g_autoptr(Json) value = cJSON_Parse(text);
        g_autoptr(GError) error = NULL;
        assert_int_equal(document_check(&document, value, &error), !*cases[i][1]);
        assert_string_equal(error ? error->message : "", cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_is_checked_down_to_its_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
