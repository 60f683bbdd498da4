#include "tests/unit/check.h"

#include "stages/measure/function/function_compile.h"
#include "stages/measure/function/function_grid.h"
#include "stages/measure/function/function_sample.h"

static Json *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    Json *value = json_parse(quoted, strlen(quoted), NULL);
    assert_non_null(value);
    return value;
}

static GPtrArray *programs_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)function_program_free);
}

static Json *add_program(GPtrArray *programs, const char *name, Json *taken_cases)
{
    FunctionProgram program = { .name = name, .cases = taken_cases };
    g_ptr_array_add(programs, g_memdup2(&program, sizeof program));
    return taken_cases;
}

static void add_some_cases(Json *cases, GRand *random)
{
    for (int name = 0; name < 4; name++) {
        for (int variant = 0; variant < 4; variant++) {
            if (name + variant > 0 && g_rand_boolean(random))
                continue;
            Json *listed = json_add_object(cases, NULL);
            json_add_format(listed, "name", "n%d", name);
            json_add_text(listed, "variant", variant ? format_short("v%d", variant).text : NULL);
            json_add_text(listed, "title",
                          (variant ? format_short("n%d/v%d", name, variant) : format_short("n%d", name)).text);
        }
    }
}

static int count_placed(const FunctionGrid *grid, size_t program_count)
{
    int placed = 0;
    for (size_t cell = 0; cell < grid->cells->len; cell++) {
        for (size_t subject = 0; subject < grid->subjects->len; subject++) {
            const FunctionSlot *slot = function_grid_slot(grid, cell, subject);
            const FunctionProgram *program = grid->programs->pdata[subject];
            if (!slot->listed)
                continue;
            placed++;
            assert_ptr_equal(slot->listed, cJSON_GetArrayItem(program->cases, (int)slot->index));
            const char *cell_name = g_array_index(grid->cells, BenchCell, cell).name;
            const char *subject_name = g_array_index(grid->subjects, BenchSubject, subject).name;
            bool is_variant = !text_is(subject_name, program->name);
            g_autofree char *title = g_strconcat(cell_name, is_variant ? "/" : NULL, subject_name, NULL);
            assert_string_equal(title, json_text(slot->listed, "title"));
            assert_false(is_variant && program_count > 1);
        }
    }
    return placed;
}

static void every_case_lands_once_under_its_own_name(void **state)
{
    static const char *const names[] = { "old", "new", "newer" };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < 300; trial++) {
        g_autoptr(GPtrArray) programs = programs_new();
        int cases = 0;
        for (int i = 0; i <= trial % 3; i++) {
            Json *listed = add_program(programs, names[i], cJSON_CreateArray());
            add_some_cases(listed, random);
            cases += json_length(listed);
        }
        g_auto(FunctionGrid) grid = { 0 };
        assert_true(function_grid_init(&grid, programs, NULL, NULL));
        assert_int_equal(count_placed(&grid, programs->len), cases);
    }
}

static void assert_refused(const char *cases, const char *message)
{
    g_autoptr(GPtrArray) programs = programs_new();
    add_program(programs, "source", parse(cases));
    g_auto(FunctionGrid) grid = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(Json) metrics = cJSON_CreateArray();
    g_autoptr(Json) names =
        function_grid_init(&grid, programs, NULL, &error) ? function_grid_add_metrics(&grid, metrics, &error) : NULL;
    assert_null(names);
    assert_non_null(strstr(error->message, message));
}

static void cases_that_cannot_share_a_step_are_refused(void **state)
{
    assert_refused("[{'name': 'a', 'title': 'a'}, {'name': 'a', 'variant': 'source', 'title': 'a/source'}]",
                   "would both be 'source' in 'a'");
    assert_refused("[{'name': 'a', 'title': 'a'}, {'name': 'a', 'variant': 'w', 'title': 'a/w', 'window': true}]",
                   "a window for only some");
    assert_refused("[{'name': 'a', 'title': 'a', 'metrics': [{'name': 'm', 'unit': 'B', 'better': 'lower'}]},"
                   " {'name': 'b', 'title': 'b', 'metrics': [{'name': 'm', 'unit': 'B/s', 'better': 'lower'}]}]",
                   "case 'b': the metric 'm' has another unit");
}

static void flags_are_split_but_never_expanded(void **state)
{
    static const char *const vectors[][2] = {
        { "-O2  -DA='b c' $HOME *", "-O2|-DA=b c|$HOME|*" },
        { " ", "" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++) {
        g_autoptr(Json) text = cJSON_CreateString(vectors[i][0]);
        g_auto(GStrv) flags = function_flags(text, NULL);
        g_autofree char *joined = g_strjoinv("|", flags);
        assert_string_equal(joined, vectors[i][1]);
    }
}

static bool warns(Doubts *doubts, const char *report_text)
{
    g_autoptr(Json) listed = parse("{'title': 'a'}");
    g_autoptr(Json) report = parse(report_text);
    g_auto(Sample) sample = { 0 };
    function_sample_take(&(FunctionCase){ .listed = listed, .doubts = doubts, .may_warn = true }, report, &sample);
    assert_null(sample.error);
    return json_has(sample.notes, WARNING_UNEVEN);
}

static void a_gap_needs_most_rounds_to_be_flagged(void **state)
{
    const char *even = "{'title': 'a', 'iterations': 1, 'wall': 100, 'wall_mean': 109}";
    const char *uneven = "{'title': 'a', 'iterations': 1, 'wall': 100, 'wall_mean': 111}";
    Doubts doubts = { 0 };
    assert_false(warns(&doubts, even));
    assert_false(warns(&doubts, uneven));
    assert_false(warns(&doubts, uneven));
    assert_true(warns(&doubts, uneven));
}

static void a_senseless_report_is_no_sample(void **state)
{
    static const char *const reports[] = {
        "[]",
        "{'title': 'b', 'iterations': 1, 'wall': 1}",
        "{'title': 'a', 'iterations': 0, 'wall': 1}",
        "{'title': 'a', 'iterations': 1, 'wall': null}",
    };
    g_autoptr(Json) listed = parse("{'title': 'a'}");
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        g_autoptr(Json) report = parse(reports[i]);
        g_auto(Sample) sample = { 0 };
        function_sample_take(&(FunctionCase){ .listed = listed }, report, &sample);
        assert_non_null(sample.error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_case_lands_once_under_its_own_name),
        cmocka_unit_test(cases_that_cannot_share_a_step_are_refused),
        cmocka_unit_test(flags_are_split_but_never_expanded),
        cmocka_unit_test(a_gap_needs_most_rounds_to_be_flagged),
        cmocka_unit_test(a_senseless_report_is_no_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
