#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "stages/cbst/replay/replay.h"
#include "stages/cbst/report.h"

static Json *sound_report(void)
{
    Json *traces = cJSON_CreateArray(), *trace = json_add_object(traces, NULL);
    json_add_text(trace, "path", "t.cbt");
    json_add_text(trace, "policy", "escher_gpu");
    counters_add_to(trace, (int64_t[COUNTER_COUNT]){ [COUNT_OPS] = 3, [COUNT_COMPARED] = 3 });
    json_add_array(trace, "mismatches");
    const char *tree = "{\"tree\": 1, \"dataset\": \"H2V\", \"verdict\": \"agrees\", \"reason\": null, \"ops\": 3, "
                       "\"compared\": 3, \"unreplayable\": 0}";
    json_add(json_add_array(trace, "trees"), NULL, cJSON_Parse(tree));
    DigestHex library = digest_hex(&(Digest){ { 0 } });
    return cbst_report_new((ReportHead){ "model", library.text, "exact" }, traces);
}

static bool is_accepted(Json *taken)
{
    g_autoptr(Json) report = taken;
    g_autofree char *path = NULL;
    close(g_file_open_tmp("report-XXXXXX", &path, NULL));
    assert_true(json_write_file(path, report, NULL));
    g_autoptr(Json) files = cJSON_CreateObject();
    json_add_text(files, "report", path);
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    bool sound = cbst_report_recheck(&(Finished){ .files = files }, &(Findings){ refusals }, &error);
    unlink(path);
    return sound && refusals->len == 0;
}

static Json *first_of(const Json *parent, const char *list)
{
    return json_get(parent, list)->child;
}

static void test_a_sound_report_is_accepted(void **unused)
{
    assert_true(is_accepted(sound_report()));
}

static void test_a_mismatch_is_refused_whatever_the_report_concludes(void **unused)
{
    Json *report = sound_report();
    json_add((Json *)json_get(first_of(report, "traces"), "mismatches"), NULL,
             mismatch_new(&(OpPlace){ .tree = 1 }, "H2V", "length", 1, "4", "8"));
    assert_false(is_accepted(report));
}

static void test_a_report_whose_mismatches_were_removed_is_refused(void **unused)
{
    Json *report = sound_report();
    cJSON_SetValuestring((Json *)json_get(first_of(first_of(report, "traces"), "trees"), "verdict"), "diverged");
    assert_false(is_accepted(report));
    report = sound_report();
    cJSON_SetNumberHelper((Json *)json_get(first_of(first_of(report, "traces"), "trees"), "compared"), 2);
    assert_false(is_accepted(report));
    report = sound_report();
    cJSON_SetNumberHelper((Json *)json_get(json_get(report, "totals"), "ops"), 30);
    assert_false(is_accepted(report));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_sound_report_is_accepted),
        cmocka_unit_test(test_a_mismatch_is_refused_whatever_the_report_concludes),
        cmocka_unit_test(test_a_report_whose_mismatches_were_removed_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
