#include "stages/schedules/explore.h"

#include "engine/base/clock.h"
#include "engine/base/text.h"
#include "stages/schedules/explore_fields.h"
#include "stages/schedules/program.h"
#include "stages/schedules/schedule_file.h"
#include "stages/schedules/tally.h"
#include "stages/schedules/trace_text.h"

enum {
    OUTPUT_LINES = 40,
    NAME_DIGITS = 8,
    RUNS_FOR_A_WORKER = 500,
};

typedef struct {
    const Exploration *exploration;
    Json *fields;
    Json *pinned; /* the schedule file, if one was given */
    GStrv command;
    Digest identity;
    WorkerJob *job;
    int64_t deadline_ns;
} Explorer;

static void explorer_clear(Explorer *explorer)
{
    cJSON_Delete(explorer->fields);
    cJSON_Delete(explorer->pinned);
    g_strfreev(explorer->command);
    g_free(explorer->job);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explorer, explorer_clear)

static bool load_schedule(Explorer *explorer, GError **error)
{
    const Exploration *exploration = explorer->exploration;
    if (!(explorer->pinned = schedule_read(exploration->schedule, explorer->job, error)))
        return false;
    const char *recorded = json_text(explorer->pinned, "program_sha256");
    if (text_is(recorded, digest_hex(&explorer->identity).text))
        return true;
    /* A search only takes its bearings from the schedule, so it also serves to try a fix. */
    explorer->job->lessons.site_count = 0;
    return exploration->near ||
           fail_usage(error,
                      "'%s' is a schedule of another binary ('%s', %.12s) than '%s' (%.12s); search again, or near it",
                      exploration->schedule, json_text(explorer->pinned, "program"), recorded, exploration->program,
                      digest_hex(&explorer->identity).text);
}

static bool explorer_init(Explorer *explorer, const Exploration *exploration, GError **error)
{
    *explorer = (Explorer){ exploration, explore_fields_with_defaults(exploration->fields), .job = worker_job_new() };
    if (!explore_check_fields(explorer->fields, error) ||
        !program_identify(exploration->program, &explorer->identity, error))
        return false;
    explore_fill_job(explorer->fields, exploration->near, explorer->job);
    explorer->deadline_ns = monotonic_ns() + MIN(explore_budget_ns(explorer->fields), INT64_MAX / 2);
    if (exploration->schedule && !load_schedule(explorer, error))
        return false;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, exploration->program);
    if (exploration->arguments)
        g_strv_builder_addv(command, (const char **)exploration->arguments);
    else
        json_each (argument, json_get(explorer->pinned, "arguments"))
            g_strv_builder_add(command, argument->valuestring);
    explorer->command = g_strv_builder_end(command);
    return true;
}

/* Workers would share the program's files, and a tree is searched by one. */
static int count_workers(const Explorer *explorer)
{
    const WorkerJob *job = explorer->job;
    if (job->task != TASK_SEARCH || job->strategy <= STRATEGY_ALL || job->lessons.uses_outside)
        return 1;
    return (int)CLAMP(job->limit / RUNS_FOR_A_WORKER, 1, (uint64_t)MAX(explorer->exploration->workers, 1));
}

/* The worker that stopped at the earliest run, unless a failure ended the search before that run; or NULL. */
static const WorkerReport *first_stopped(const Crew *crew)
{
    const WorkerReport *first = NULL;
    uint64_t first_failure = UINT64_MAX;
    for (const WorkerReport *report = crew->shared->reports; report < crew->shared->reports + crew->count; report++) {
        if (report->stop.verdict != VERDICT_RUNNING && (!first || report->stop_run < first->stop_run))
            first = report;
        if (report->failing && !crew->shared->job.keep_going)
            first_failure = MIN(first_failure, report->findings[0].run);
    }
    return first && first->stop_run <= first_failure ? first : NULL;
}

static bool fail_to_repeat(const Explorer *explorer, const char *how, GError **error)
{
    const Exploration *exploration = explorer->exploration;
    if (explorer->pinned && !exploration->near)
        return fail(
            error,
            "'%s' does not follow the schedule '%s' (%s): its arguments or input differ, or it does not repeat itself",
            exploration->program, exploration->schedule, how);
    return fail(error,
                "'%s' does not repeat itself: it does something else under the same schedule (%s); look for random "
                "numbers, process ids, uninitialised variables and files that it leaves behind",
                exploration->program, how);
}

static bool fail_as_stopped(const Explorer *explorer, const WorkerReport *report, GError **error)
{
    if (report->stop.verdict == VERDICT_DIVERGED)
        return fail_to_repeat(explorer, report->stop.text, error);
    g_autofree char *message = trace_describe_stop(explorer->exploration->program, report);
    return fail(error, "%s", message);
}

/* Carries out the job, starting again for as long as it learns more of the program. */
static Crew *carry_out(Explorer *explorer, GError **error)
{
    for (;;) {
        g_autoptr(Crew) crew =
            crew_new(explorer->exploration, explorer->command, explorer->job, count_workers(explorer), error);
        if (!crew || !crew_run(crew, explorer->deadline_ns, error))
            return NULL;
        const WorkerReport *stopped = first_stopped(crew);
        if (!stopped)
            return g_steal_pointer(&crew);
        if (stopped->stop.verdict != VERDICT_LEARNED) {
            fail_as_stopped(explorer, stopped, error);
            return NULL;
        }
        explorer->job->lessons = stopped->lessons;
    }
}

static void add_failure(const Explorer *explorer, const Crew *traced, uint64_t count, const char *path, Json *failures)
{
    const WorkerReport *report = traced->shared->reports;
    const Finding *finding = report->findings;
    g_autofree char *output = crew_output(traced, OUTPUT_LINES);
    g_autofree char *trace =
        trace_describe(explorer->exploration->program, report, output, json_int(explorer->fields, "trace_steps"));
    Json *failure = json_add_object(failures, NULL);
    json_add_text(failure, "kind", failure_kinds[finding->ending.verdict - VERDICT_ASSERTION]);
    json_add_text(failure, "message", finding->ending.text);
    json_add_int(failure, "count", (int64_t)count);
    json_add_int(failure, "preemptions", finding->preemptions);
    json_add_int(failure, "steps", finding->pick_count);
    json_add_text(failure, "schedule", path);
    json_add_text(failure, "trace", trace);
}

/* Named for its content, so that searching again leaves no copies behind. */
static char *write_schedule(const Explorer *explorer, const Finding *finding, GError **error)
{
    const char *folder = explorer->exploration->folder;
    g_autoptr(Json) schedule = schedule_new(explorer->job, finding, &explorer->identity, explorer->command);
    Digest digest = json_hash(schedule);
    g_autofree char *name =
        g_strdup_printf("%s-%.*s.schedule", json_text(schedule, "kind"), NAME_DIGITS, digest_hex(&digest).text);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return folder_make(folder, error) && json_write_file(path, schedule, error) ? g_steal_pointer(&path) : NULL;
}

/* In a new process, which also shows that the failure owes nothing to earlier runs. */
static bool explain(Explorer *explorer, const Cause *cause, Json *failures, GError **error)
{
    WorkerJob *job = explorer->job;
    job->task = json_bool(explorer->fields, "shrink") ? TASK_SHRINK : TASK_TRACE;
    job->filter_count = 0;
    job->pick_count = cause->first->pick_count;
    memcpy(job->picks, cause->first->picks, job->pick_count);
    if (cause->first->ending.stalled)
        job->stall_ns = MIN(job->stall_ns, NS_PER_SECOND / 2);
    g_autoptr(Crew) crew = carry_out(explorer, error);
    job->stall_ns = json_int(explorer->fields, "stall");
    if (!crew)
        return false;
    const Finding *finding = crew->shared->reports->findings;
    if (finding->ending.verdict != cause->first->ending.verdict) {
        g_autofree char *how = g_strdup_printf("a failure does not come back: %s", cause->first->ending.text);
        return fail_to_repeat(explorer, how, error);
    }
    g_autofree char *path = write_schedule(explorer, finding, error);
    if (path)
        add_failure(explorer, crew, cause->count, path, failures);
    return path != NULL;
}

static Json *search(Explorer *explorer, GError **error)
{
    g_autoptr(Crew) crew = carry_out(explorer, error);
    if (!crew)
        return NULL;
    g_autoptr(Json) result = tally_result(crew);
    g_autoptr(GArray) causes = tally_causes(crew);
    Json *failures = json_add_array(result, "failures");
    for (guint i = 0; i < causes->len; i++)
        if (!explain(explorer, &g_array_index(causes, Cause, i), failures, error))
            return NULL;
    return g_steal_pointer(&result);
}

static Json *replay(Explorer *explorer, GError **error)
{
    explorer->job->task = TASK_TRACE;
    explorer->job->filter_count = 0;
    g_autoptr(Crew) crew = carry_out(explorer, error);
    if (!crew)
        return NULL;
    const WorkerReport *report = crew->shared->reports;
    if (!schedule_was_followed(explorer->pinned, report->findings)) {
        fail_to_repeat(explorer, "its threads take other steps", error);
        return NULL;
    }
    bool failed = verdict_is_failure(report->findings->ending.verdict);
    Json *result = document_new(&explore_document);
    json_add_text(result, "strategy", "replay");
    json_add_text(result, "backend", report->real_threads ? "threads" : "fibers");
    json_add_int(result, "schedules", 1);
    json_add_int(result, "failing", failed);
    json_add_int(result, "redundant", 0);
    json_add_bool(result, "complete", false);
    json_add_text(json_add_array(result, "reasons"), NULL, "one schedule was replayed");
    json_add_text(result, "pinned", json_text(explorer->pinned, "kind"));
    Json *failures = json_add_array(result, "failures");
    if (failed)
        add_failure(explorer, crew, 1, explorer->exploration->schedule, failures);
    return result;
}

Json *explore(const Exploration *exploration, GError **error)
{
    g_auto(Explorer) explorer;
    if (!explorer_init(&explorer, exploration, error))
        return NULL;
    return exploration->schedule && !exploration->near ? replay(&explorer, error) : search(&explorer, error);
}

bool explore_under(const Exploration *exploration, const char *const *command, GError **error)
{
    g_auto(Explorer) explorer;
    if (!explorer_init(&explorer, exploration, error))
        return false;
    WorkerJob *job = explorer.job;
    job->task = TASK_DEBUG;
    job->filter_count = 0;
    job->lessons.real_threads = job->lessons.watches_locks = true;
    job->lessons.threads = MAX_THREADS;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)command);
    g_strv_builder_addv(builder, (const char **)explorer.command);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(Crew) crew = crew_new(exploration, explorer.command, job, 1, error);
    return crew && crew_exec(crew, words, error);
}
