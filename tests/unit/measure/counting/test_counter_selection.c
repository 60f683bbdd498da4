#include "tests/unit/measure/counted.h"

#include "stages/measure/counting/counter_selector.h"

static char *columns_of(const char *selectors)
{
    g_autoptr(GPtrArray) selection = selection_new();
    g_auto(GStrv) words = g_strsplit(selectors, " ", -1);
    GString *names = g_string_new(NULL);
    for (char **word = words; *word; word++)
        assert_true(selection_add(selection, *word, NULL));
    for (guint i = 0; i < selection->len; i++)
        g_string_append_printf(names, "%s%s", i ? " " : "", ((Selected *)selection->pdata[i])->name);
    return g_string_free(names, false);
}

static void columns_are_named_as_written(void **state)
{
    static const char *const cases[][2] = {
        { "instr instructions instr", "instr instructions" },
        { "branch* branches", "branches branch-misses" },
        { "br-*", "br-miss" },
        { "wall max_*", "" },
        { "LLC-load*:u", "LLC-loads:u LLC-load-misses:u" },
        { "sc:getp[pg]id syscalls:sys_enter_read", "sc:getpgid sc:getppid syscalls:sys_enter_read" },
        { "raw:rC0 raw:r1c2:k", "raw:rC0 raw:r1c2:k" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *columns = columns_of(cases[i][0]);
        assert_string_equal(columns, cases[i][1]);
    }
}

static void a_call_finds_its_renamed_tracepoint(void **state)
{
    g_autoptr(GPtrArray) selection = selection_new();
    assert_true(selection_add(selection, "sc:uname", NULL));
    assert_string_equal(selection_find(selection, "sc:uname")->tracepoint, "syscalls/sys_enter_newuname");
}

static void what_no_host_could_count_is_refused(void **state)
{
    static const char *const cases[][2] = {
        { "instrutions", "did you mean 'instructions'" },
        { "cycels:u", "did you mean 'cycles'" },
        { "cache-mis*x", "matches no metric" },
        { "", "no such metric" },
        { "sched:sched_switch", "no prefix 'sched:'" },
        { "cycles:pp", "expected :u, :k or :uk" },
        { "task-clock:u", "cannot be split" },
        { "cpu-migrations:u", "cannot be split" },
        { "syscr:k", "cannot be split" },
        { "cycles,branches", "as a list" },
        { "raw:c0", "hex digits" },
        { "raw:r", "hex digits" },
        { "raw:rc0x", "hex digits" },
        { "raw:r10000000000000000", "hex digits" },
        { "sc:opnat", "did you mean 'openat'" },
        { "sc:../read", "no such system call" },
        { "sc:*", "the limit" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) selection = selection_new();
        g_autoptr(GError) error = NULL;
        assert_false(selection_add(selection, cases[i][0], &error));
        assert_holds(error->message, cases[i][1]);
        assert_int_equal(error->code, EXIT_USAGE);
    }
}

static void no_two_entries_share_a_name(void **state)
{
    g_autoptr(GPtrArray) names = selector_generic_names();
    names_sort(names);
    for (guint i = 1; i < names->len; i++)
        assert_string_not_equal(names->pdata[i - 1], names->pdata[i]);
}

static void malformed_plans_are_refused(void **state)
{
    static const char *const plans[] = { "x|", "tally 1", "tally 99|", "tally |", "perf 3 01|", "perf 0 012|", "|" };
    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++)
        assert_null(engine_counters_new(plans[i]));
    g_autoptr(GString) many = g_string_new(NULL);
    for (int i = 0; i <= ENGINE_MAX_EVENTS; i++)
        g_string_append(many, "tally 4|");
    assert_null(engine_counters_new(many->str));
    g_autofree char *digits = g_strnfill(4096, '1');
    g_autofree char *wide = g_strconcat("perf 0 ", digits, "|", NULL);
    assert_null(engine_counters_new(wide));
}

/* The report comes from a user's program, which may have overwritten any of it. */
static void a_damaged_report_is_refused_or_still_accounts_for_every_column(void **state)
{
    static const char sound[] = "stamp scope user|value 0 0 30|cost 0 2 1|estimate 1 0 20|absent 2 it is not there|";
    g_autoptr(Json) fields = fields_of("ipc instr syscr", true);
    g_autoptr(Counting) counting = counting_new_in_process(fields, false, NULL);
    g_auto(Sample) whole = { 0 };
    assert_true(counting_take_report(counting, sound, 10, &whole, NULL));
    assert_counted(whole, "instr", 3);
    assert_true(json_number(whole.values, "ipc") == 1.5 && json_has(whole.estimated, "ipc"));
    assert_absent(whole, "syscr", "it is not there");

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
        g_autofree char *text = g_strdup(sound);
        for (int left = g_rand_int_range(random, 1, 4); left > 0; left--)
            text[g_rand_int_range(random, 0, sizeof sound - 1)] = "| -019ex\xff"[g_rand_int_range(random, 0, 10)];
        g_auto(Sample) sample = { 0 };
        if (counting_take_report(counting, text, 10, &sample, NULL))
            assert_int_equal(json_length(sample.values) + json_length(sample.absent), 3);
        else
            refused++;
    }
    assert_in_range(refused, 1000, 2999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_named_as_written),
        cmocka_unit_test(a_call_finds_its_renamed_tracepoint),
        cmocka_unit_test(what_no_host_could_count_is_refused),
        cmocka_unit_test(no_two_entries_share_a_name),
        cmocka_unit_test(malformed_plans_are_refused),
        cmocka_unit_test(a_damaged_report_is_refused_or_still_accounts_for_every_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
