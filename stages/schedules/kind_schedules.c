/* generate/schedules and replay/schedule. */
#include "stages/schedules/kinds.h"

#include "engine/base/files.h"
#include "engine/step.h"
#include "stages/measure/listed_files.h"
#include "stages/schedules/explore.h"
#include "stages/schedules/search_report.h"
#include "stages/stages.h"

#include <math.h>

#define EXPECT_PINNED "pinned"

enum {
    DEFAULT_TREE_LIMIT = 1000000,
};

static const Field argument_field = { "argument", FIELD_TEXT };

static const Field search_fields[] = {
    { "arguments", FIELD_LIST, "The program's. Near a schedule, by default that schedule's.",
      .element = &argument_field },
    { "expect", FIELD_CHOICE, "What the search must give; anything else is a mismatch.", .fallback = EXPECT_PASS,
      .choices = search_expectations },
    { "containing", FIELD_TEXT, "Text that the trace of some failure must hold." },
    EXPLORE_FIELDS,
    { 0 },
};

static const Field replay_fields[] = {
    { "arguments", FIELD_LIST, "The program's; by default each schedule's.", .element = &argument_field },
    { "expect", FIELD_CHOICE, "That each schedule fails in the way that it records, or that it now passes.",
      .fallback = EXPECT_PINNED, .choices = (const char *const[]){ EXPECT_PINNED, EXPECT_PASS, NULL } },
    { "containing", FIELD_TEXT, "Text that the trace of some failure must hold." },
    { "exact", FIELD_BOOL, "False lets another build, or other arguments, follow the schedules as far as they can.",
      .fallback = "true" },
    { 0 },
};

static void show_progress(uint64_t schedules, void *step)
{
    step_progress(step, NAN, "%s", format_plural((int64_t)schedules, "schedule").text);
}

/* Gives the exploration what the step says. The program goes by its relative path, which is the same in every run. */
static Json *explore_in_step(Step *step, Exploration exploration, GError **error)
{
    const Json *given = json_get(step_fields(step), "arguments");
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    json_each (argument, given)
        g_ptr_array_add(arguments, argument->valuestring);
    g_ptr_array_add(arguments, NULL);
    exploration.program = json_text(step_variables(step), "program");
    exploration.arguments = given ? (const char *const *)arguments->pdata : NULL;
    exploration.workers = step_threads(step);
    exploration.progress = show_progress;
    exploration.data = step;
    return explore(&exploration, error);
}

static GArray *schedules_of(const Step *step, const char *input, GError **error)
{
    return listed_files(json_text(step_variables(step), input), (const char *const[]){ SCHEDULE_ENDING, NULL }, error);
}

static void replace_text(const Json *object, const char *key, const char *text)
{
    cJSON_ReplaceItemInObjectCaseSensitive((Json *)object, key, cJSON_CreateString(text));
}

/* A limit in place of the explorer's default budget of time, which would make the outputs depend on the machine. */
static Json *limited_fields(const Step *step)
{
    Json *fields = cJSON_Duplicate(step_fields(step), true);
    const char *strategy = json_text(fields, "strategy");
    bool samples = step_input(step, "near") || !(text_is(strategy, "dpor") || text_is(strategy, "all"));
    if (!json_has(fields, "limit") && !json_has(fields, "budget"))
        json_add_int(fields, "limit", samples ? DEFAULT_SAMPLES : DEFAULT_TREE_LIMIT);
    return fields;
}

static bool write_traces(const Json *result, GError **error)
{
    json_each (failure, json_get(result, "failures")) {
        const char *schedule = json_text(failure, "schedule"), *trace = json_text(failure, "trace");
        g_autofree char *path =
            g_strdup_printf("%.*s.txt", (int)(strlen(schedule) - strlen(SCHEDULE_ENDING)), schedule);
        g_autofree char *name = g_path_get_basename(schedule), *printable = text_printable(trace);
        if (!file_write(path, printable, strlen(printable), error))
            return false;
        replace_text(failure, "schedule", name);
    }
    return true;
}

static bool search(Step *step, const ListedFile *near, Json *report, GError **error)
{
    g_autoptr(Json) fields = limited_fields(step);
    Exploration exploration = {
        .fields = fields,
        .schedule = near ? near->path : NULL,
        .near = near != NULL,
        .folder = step_output(step, "schedules"),
    };
    g_autoptr(Json) result = explore_in_step(step, exploration, error);
    if (!result || !write_traces(result, error))
        return false;
    search_report_add(report, near ? near->name : NULL, json_text(fields, "expect"), result);
    return true;
}

static bool search_near(Step *step, Json *report, GError **error)
{
    const Json *fields = step_fields(step);
    if (!text_is(json_text(fields, "strategy"), "dpor") || text_is(json_text(fields, "expect"), EXPECT_COMPLETE))
        return fail(error,
                    "a search `near` schedules samples in its own way: it takes no `strategy`, and is never complete");
    g_autoptr(GArray) files = schedules_of(step, "near", error);
    for (guint i = 0; files && i < files->len; i++)
        if (!search(step, &g_array_index(files, ListedFile, i), report, error))
            return false;
    return files != NULL;
}

static Json *report_for(const Step *step)
{
    return search_report_new(json_text(step_fields(step), "expect"), json_text(step_fields(step), "containing"));
}

static bool run_search(Step *step, GError **error)
{
    g_autoptr(Json) report = report_for(step);
    return folder_make(step_output(step, "schedules"), error) &&
           (step_input(step, "near") ? search_near(step, report, error) : search(step, NULL, report, error)) &&
           search_report_finish(step, report, error);
}

/* The first run of a search near a schedule follows that schedule. */
static bool replay(Step *step, const ListedFile *file, Json *report, GError **error)
{
    bool exact = json_bool(step_fields(step), "exact");
    g_autoptr(Json) fields = cJSON_CreateObject();
    json_add_int(fields, "limit", 1);
    json_add_bool(fields, "shrink", false);
    Exploration exploration = { .fields = fields, .schedule = file->path, .near = !exact, .folder = "." };
    g_autoptr(Json) result = explore_in_step(step, exploration, error);
    g_autoptr(Json) schedule = document_read(&schedule_document, file->path, result ? error : NULL);
    if (!result && schedule && exact)
        return fail_prefix(error, "no exact replay (a changed program needs `exact: false`)");
    if (!result || !schedule)
        return false;
    if (!exact)
        replace_text(result, "strategy", "follow");
    json_each (failure, json_get(result, "failures"))
        replace_text(failure, "schedule", file->name);
    bool pinned = text_is(json_text(step_fields(step), "expect"), EXPECT_PINNED);
    search_report_add(report, file->name, pinned ? json_text(schedule, "kind") : EXPECT_PASS, result);
    return true;
}

static bool run_replay(Step *step, GError **error)
{
    g_autoptr(Json) report = report_for(step);
    g_autoptr(GArray) files = schedules_of(step, "schedules", error);
    for (guint i = 0; files && i < files->len; i++)
        if (!replay(step, &g_array_index(files, ListedFile, i), report, error))
            return false;
    return files && search_report_finish(step, report, error);
}

static bool check_expectation(const Json *fields, const GPtrArray *switches, GError **error)
{
    const char *expect = json_text(fields, "expect");
    bool passes = text_is(expect, EXPECT_PASS) || text_is(expect, EXPECT_COMPLETE);
    return !passes || !json_has(fields, "containing") ||
           fail(error, "`containing` describes a failure, but `expect` is '%s'", expect);
}

static bool check_search(const Json *fields, const GPtrArray *switches, GError **error)
{
    const char *strategy = json_text(fields, "strategy");
    bool exhaustive = (text_is(strategy, "dpor") || text_is(strategy, "all")) && !json_has(fields, "preemptions") &&
                      !json_first(json_get(fields, "filter"));
    if (text_is(json_text(fields, "expect"), EXPECT_COMPLETE) && !exhaustive)
        return fail(error, "a search that samples, filters or bounds preemptions is never complete");
    return check_expectation(fields, switches, error) && explore_check_fields(fields, error);
}

#define PROGRAM_PORT                                                                                                   \
    {                                                                                                                  \
        "program", "An executable from ingest/cc, or from `engine cc` in a command."                                   \
    }
#define REPORT_PORT                                                                                                    \
    {                                                                                                                  \
        "report", "Each search's counts, failures and traces.", .file = "report.json", .kept = true                    \
    }

const Kind kind_generate_schedules = {
    .stage = &stage_generate,
    .name = "schedules",
    .help = "Searches the interleavings of a program's threads, and pins a schedule for each way in which it fails.",
    .version = 1,
    .fields = search_fields,
    .inputs = (const Port[]){ PROGRAM_PORT,
                              { "near", "A schedule, or a folder of them, to sample round.", .optional = true },
                              { 0 } },
    .outputs = (const Port[]){ REPORT_PORT,
                               { "schedules", "A folder with each failure's schedule and trace.", .file = "schedules",
                                 .kept = true },
                               { 0 } },
    .takes_any_input = true,
    .uses_all_cores = true,
    .run = run_search,
    .check = check_search,
    .recheck = search_report_recheck,
    .present = search_report_present,
};

const Kind kind_replay_schedule = {
    .stage = &stage_replay,
    .name = "schedule",
    .help = "Replays pinned schedules of a program's threads.",
    .version = 1,
    .fields = replay_fields,
    .inputs = (const Port[]){ PROGRAM_PORT, { "schedules", "A schedule, or a folder of them." }, { 0 } },
    .outputs = (const Port[]){ REPORT_PORT, { 0 } },
    .takes_any_input = true,
    .run = run_replay,
    .check = check_expectation,
    .recheck = search_report_recheck,
    .present = search_report_present,
};
