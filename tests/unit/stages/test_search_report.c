#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "stages/schedules/search_report.h"

static const char report[] =
    "{'version': 1, 'expect': 'race', 'containing': null, 'mismatches': [], 'searches': [{'from': null, "
    "'expect':'race',"
    "'result': {'version': 1, 'strategy': 'dpor', 'backend': 'fibers', 'schedules': 3, 'failing': 2, 'redundant': 0, "
    "'complete': false, 'reasons': ['cut'], 'failures': [{'kind': 'race', 'message': 'm', 'count': 2, 'preemptions': 0,"
    "'steps': 1, 'schedule': 'a.schedule', 'trace': 't'}]}}]}";
static const char schedule[] =
    "{'version': 1, 'program': 'p', 'arguments': [], 'kind': 'race', 'message': 'm', 'preemptions': 0, 'steps': 1, "
    "'program_sha256': '1111111111111111111111111111111111111111111111111111111111111111', 'allow_races': false, "
    "'timeouts_last': false, 'spins': 20, 'max_steps': 9, 'stall_ns': 1, 'uses_outside': false, 'racy_sites': [], "
    "'picks': '0', 'check': ''}";

static void write_edited(const char *folder, const char *name, const char *text, const char *old, const char *new)
{
    g_autoptr(GString) edited = g_string_new(text);
    assert_true(!old || g_string_replace(edited, old, new, 1) == 1);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    assert_true(file_write(path, g_strdelimit(edited->str, "'", '"'), edited->len, NULL));
}

/* The error of a recheck after the edit, with the schedule in the folder under one or two names; or "". */
static void assert_recheck(const char *old, const char *new, const char *second_name, const char *complaint)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *path = g_build_filename(folder, "report.json", NULL);
    write_edited(folder, "report.json", report, old, new);
    write_edited(folder, "a.schedule", schedule, NULL, NULL);
    write_edited(folder, second_name ? second_name : "a.txt", schedule, NULL, NULL);
    g_autoptr(Json) files = cJSON_CreateObject();
    json_add_text(files, "report", path);
    json_add_text(files, "schedules", folder);
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    bool sound = search_report_recheck(&(Finished){ "s", .files = files }, &(Findings){ refusals }, &error);
    path_remove(folder, NULL);
    if (sound || !*complaint || !strstr(error->message, complaint))
        assert_string_equal(sound ? "" : error->message, complaint);
    assert_int_equal(refusals->len, 0);
}

static void an_edited_report_is_refused(void **state)
{
    assert_recheck(NULL, NULL, NULL, "");
    assert_recheck("'expect':'race'", "'expect':'pass'", NULL, "do not follow");
    assert_recheck("'containing': null", "'containing': 'x'", NULL, "do not follow");
    assert_recheck("'failing': 2", "'failing': 0", NULL, "counts");
    assert_recheck("'complete': false", "'complete': true", NULL, "reasons");
    assert_recheck("'message': 'm'", "'message': 'n'", NULL, "not of the failure");
    assert_recheck("a.schedule", "b.schedule", NULL, "missing");
    assert_recheck("'trace': 't'", "'trace': 1", NULL, "trace");
    assert_recheck(NULL, NULL, "b.schedule", "leaves out");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(an_edited_report_is_refused) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
