#include "stages/schedules/search_report.h"

#include "engine/base/files.h"
#include "engine/step.h"
#include "stages/schedules/explore.h"

const char *const search_expectations[] = {
    EXPECT_PASS, EXPECT_COMPLETE, EXPECT_FAILURE, "assertion",     "deadlock",
    "race",      "crash",         "livelock",     EXPECT_ANYTHING, NULL,
};

static const Field search_fields[] = {
    { "from", FIELD_TEXT, "The schedule that was replayed or searched near.", .required = true, .nullable = true },
    { "expect", FIELD_CHOICE, "What it had to give.", .required = true, .choices = search_expectations },
    { "result", FIELD_ANY, "As in explore.schema.json. A search names its schedules as they lie in its `schedules`.",
      .required = true },
    { 0 },
};

static const Field report_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "expect", FIELD_TEXT, "The step's field.", .required = true },
    { "containing", FIELD_TEXT, "The step's field.", .required = true, .nullable = true },
    { "searches", FIELD_LIST, "One, or one for each schedule that was given.", .required = true,
      .element = &(const Field){ "search", FIELD_OBJECT, .fields = search_fields } },
    { "mismatches", FIELD_LIST, "What was not as expected.", .required = true,
      .element = &(const Field){ "mismatch", FIELD_TEXT } },
    { 0 },
};

const Document search_report_document = {
    .name = "schedules-report",
    .help = "report.json of a generate/schedules or replay/schedule step.",
    .version = 1,
    .value = &(const Field){ "report", FIELD_OBJECT, .fields = report_fields },
};

Json *search_report_new(const char *expect, const char *containing)
{
    Json *report = document_new(&search_report_document);
    json_add_text(report, "expect", expect);
    json_add_text(report, "containing", containing);
    json_add_array(report, "searches");
    return report;
}

void search_report_add(Json *report, const char *from, const char *expect, const Json *result)
{
    Json *search = json_add_object((Json *)json_get(report, "searches"), NULL);
    json_add_text(search, "from", from);
    json_add_text(search, "expect", expect);
    json_add_copy(search, "result", result);
}

static bool needs_a_failure(const char *expect)
{
    return !text_is(expect, EXPECT_PASS) && !text_is(expect, EXPECT_COMPLETE) && !text_is(expect, EXPECT_ANYTHING);
}

bool search_failure_is_expected(const Json *search, const Json *failure)
{
    const char *expect = json_text(search, "expect");
    return text_is(expect, EXPECT_ANYTHING) || text_is(expect, EXPECT_FAILURE) ||
           text_is(expect, json_text(failure, "kind"));
}

static char *describe_fault(const Json *search)
{
    const Json *result = json_get(search, "result"), *failures = json_get(result, "failures");
    const char *expect = json_text(search, "expect");
    json_each (failure, failures)
        if (!search_failure_is_expected(search, failure))
            return g_strdup_printf("an unexpected %s: %s", json_text(failure, "kind"), json_text(failure, "message"));
    if (needs_a_failure(expect) && !json_first(failures))
        return g_strdup_printf("the expected %s did not occur in %s", expect,
                               format_plural(json_int(result, "schedules"), "schedule").text);
    if (text_is(expect, EXPECT_COMPLETE) && !json_bool(result, "complete"))
        return explore_summary(result);
    if (text_is(expect, EXPECT_PASS) && json_int(result, "schedules") == 0)
        return g_strdup("no schedule was run to its end");
    return NULL;
}

char *search_fault(const Json *search)
{
    g_autofree char *fault = describe_fault(search);
    const char *from = json_text(search, "from");
    return fault && from ? g_strdup_printf("from '%s', %s", from, fault) : g_steal_pointer(&fault);
}

static Json *find_mismatches(const Json *report)
{
    Json *mismatches = cJSON_CreateArray();
    const char *containing = json_text(report, "containing"), *expect = json_text(report, "expect");
    bool contained = !containing;
    json_each (search, json_get(report, "searches")) {
        g_autofree char *fault = search_fault(search);
        if (fault)
            json_add_text(mismatches, NULL, fault);
        json_each (failure, json_get(json_get(search, "result"), "failures"))
            contained = contained || strstr(json_text(failure, "trace"), containing);
    }
    if (!json_first(json_get(report, "searches")) && g_strv_contains(search_expectations, expect) &&
        needs_a_failure(expect))
        json_add_format(mismatches, NULL, "there is no schedule from which to find the expected %s", expect);
    if (!contained && !json_first(mismatches))
        json_add_format(mismatches, NULL, "no failure's trace contains '%s'", containing);
    return mismatches;
}

bool search_report_finish(Step *step, Json *report, GError **error)
{
    const Json *mismatches = json_add(report, "mismatches", find_mismatches(report)), *first = json_first(mismatches);
    if (first) {
        g_autofree char *reason =
            first->next ? g_strdup_printf("%s (and %d more)", first->valuestring, json_length(mismatches) - 1) : NULL;
        step_mismatch(step, reason ? reason : first->valuestring);
    }
    return json_write_file(step_output(step, "report"), report, error);
}

Json *search_report_read(const Finished *step, GError **error)
{
    const char *path = json_text(step->files, "report");
    if (!path)
        fail(error, "it has no report");
    g_autoptr(Json) report = path ? document_read(&search_report_document, path, error) : NULL;
    json_each (search, json_get(report, "searches"))
        if (!document_check(&explore_document, json_get(search, "result"), error))
            return NULL;
    return g_steal_pointer(&report);
}

static bool check_counts(const Json *result, GError **error)
{
    int64_t failing = json_int(result, "failing"), listed = 0;
    json_each (failure, json_get(result, "failures"))
        listed += json_int(failure, "count");
    if (listed > failing || failing > json_int(result, "schedules") || (listed == 0) != (failing == 0))
        return fail(error, "the report's counts do not fit its failures");
    return json_bool(result, "complete") == !json_first(json_get(result, "reasons")) ||
           fail(error, "the report's `complete` does not fit its reasons");
}

static bool check_schedule(const char *folder, const Json *failure, GError **error)
{
    const char *name = json_text(failure, "schedule");
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(Json) schedule = strchr(name, '/') ? NULL : document_read(&schedule_document, path, NULL);
    return (text_is(json_text(schedule, "kind"), json_text(failure, "kind")) &&
            text_is(json_text(schedule, "message"), json_text(failure, "message"))) ||
           fail(error, "the schedule '%s' is missing, or is not of the failure that the report gives", name);
}

/* The pinned files and the report's failures must be the same ones. */
static bool check_schedules(const char *folder, const Json *report, GError **error)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (search, json_get(report, "searches")) {
        json_each (failure, json_get(json_get(search, "result"), "failures")) {
            if (!check_schedule(folder, failure, error))
                return false;
            g_hash_table_add(listed, (char *)json_text(failure, "schedule"));
        }
    }
    g_autoptr(GPtrArray) names = folder_names(folder);
    for (guint i = 0; i < names->len; i++)
        if (g_str_has_suffix(names->pdata[i], SCHEDULE_ENDING) && !g_hash_table_contains(listed, names->pdata[i]))
            return fail(error, "the report leaves out the failure of '%s'", (const char *)names->pdata[i]);
    return true;
}

bool search_report_recheck(const Finished *step, Findings *findings, GError **error)
{
    g_autoptr(Json) report = search_report_read(step, error);
    const char *folder = json_text(step->files, "schedules");
    if (!report || (folder && !check_schedules(folder, report, error)))
        return false;
    json_each (search, json_get(report, "searches"))
        if (!check_counts(json_get(search, "result"), error))
            return false;
    g_autoptr(Json) mismatches = find_mismatches(report);
    if (!cJSON_Compare(mismatches, json_get(report, "mismatches"), true))
        return fail(error, "the report's mismatches do not follow from its searches");
    json_each (mismatch, mismatches)
        g_ptr_array_add(findings->refusals, g_strdup(mismatch->valuestring));
    return true;
}
