/* replay/command. */
#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/store/tree.h"
#include "stages/replay_case.h"
#include "stages/replay_report.h"
#include "stages/stages.h"

static const Field replay_fields[] = {
    { "run", FIELD_COMMAND, "What `bash -euo pipefail` runs for each case, whose folder is $case.", .required = true },
    { "fields", FIELD_ENTRY, "A field set for JSON outputs; without one, every byte must match.",
      .section = &command_field_sets_section },
    { "case_timeout", FIELD_DURATION, "A case that takes longer is killed, and diverges.", .fallback = "1m", .min = 1 },
    { "record", FIELD_BOOL, "Make goldens, in the output 'recorded', instead of comparing.", .fallback = "false" },
    { 0 },
};

static const Port replay_inputs[] = {
    { "cases", "A folder for each case, with '" CASE_GOLDEN "' and perhaps '" CASE_INPUT "' and '" CASE_STATUS "'." },
    { 0 },
};

static const Port replay_outputs[] = {
    { "report", "Each case, with its first divergence.", .file = "report.json", .kept = true },
    { "diverged", "The golden, output and errors of each case that diverged.", .file = "diverged", .kept = true },
    { "recorded", "With 'record', the cases with their new goldens; else empty.", .file = "recorded" },
    { 0 },
};

typedef struct {
    Step *step;
    Replay replay;
    GPtrArray *names;
    GPtrArray *entries;  /* of the report, one for each name */
    GAsyncQueue *booths; /* those that are free */
    GMutex progress;
    guint done;
} Session;

static void session_clear(Session *session)
{
    g_clear_pointer(&session->replay.fields, field_set_free);
    g_ptr_array_unref(session->names);
    g_ptr_array_unref(session->entries);
    g_async_queue_unref(session->booths);
    g_mutex_clear(&session->progress);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static bool find_cases(const char *cases, GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) entries = folder_names(cases);
    for (guint i = 0; i < entries->len; i++) {
        const char *name = entries->pdata[i];
        g_autofree char *path = g_build_filename(cases, name, NULL);
        if (*name == '.' || g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || !g_utf8_validate(name, -1, NULL))
            return fail(error, "the case '%s' must be a folder, not a link, with a name in UTF-8", name);
        g_ptr_array_add(names, g_strdup(name));
    }
    return names->len > 0 || fail(error, "the input 'cases' holds no case: it must be a folder with a folder for each");
}

static bool make_outputs(const Replay *replay, GError **error)
{
    if (!folder_make(replay->diverged, error))
        return false;
    if (!replay->records)
        return folder_make(replay->recorded, error);
    g_autoptr(Tree) cases = tree_scan(replay->cases, NULL, error);
    return cases && tree_copy(cases, replay->recorded, error);
}

static bool replay_one(size_t index, void *data, GError **error)
{
    Session *session = data;
    const char *name = session->names->pdata[index];
    Booth *booth = g_async_queue_pop(session->booths);
    session->entries->pdata[index] = replay_case(&session->replay, booth, name, error);
    g_async_queue_push(session->booths, booth);
    g_mutex_lock(&session->progress);
    session->done++;
    step_progress(session->step, (double)session->done / session->names->len, "case %u of %u", session->done,
                  session->names->len);
    g_mutex_unlock(&session->progress);
    return session->entries->pdata[index] || fail_prefix(error, "case '%s'", name);
}

static bool replay_all(Session *session, GError **error)
{
    int threads = (int)MIN((guint)step_threads(session->step), session->names->len);
    for (int i = 0; i < threads; i++) {
        Booth *booth = booth_new(i, error);
        if (!booth)
            return false;
        g_async_queue_push(session->booths, booth);
    }
    g_ptr_array_set_size(session->entries, (int)session->names->len);
    return parallel_for(session->names->len, threads, replay_one, session, error);
}

static Json *make_report(Session *session)
{
    Json *report = document_new(&replay_report_document);
    json_add_bool(report, "recorded", session->replay.records);
    json_add_text(report, "field_set", json_text(json_get(step_fields(session->step), "fields"), "name"));
    Json *unused = json_add_array(report, "unused_paths"), *cases = json_add_array(report, "cases");
    bool all_compared = session->replay.fields && !session->replay.records;
    for (guint i = 0; i < session->entries->len; i++)
        all_compared &= !json_has(json_add(cases, NULL, g_steal_pointer(&session->entries->pdata[i])), "divergence");
    if (all_compared)
        field_set_add_unused(session->replay.fields, unused);
    return report;
}

static void tell_faults(Step *step, const Json *report)
{
    g_autoptr(GPtrArray) faults = replay_report_faults(report);
    if (faults->len == 0)
        return;
    g_autofree char *reason = g_strconcat(
        faults->pdata[0], faults->len > 1 ? format_short(" (and %u more)", faults->len - 1).text : "", NULL);
    step_mismatch(step, reason);
}

static Replay replay_of_step(Step *step)
{
    const Json *fields = step_fields(step);
    const char *bash = step_program(step, "bash");
    return (Replay){
        .bash = bash ? bash : "/bin/bash",
        .command = json_text(fields, "run"),
        .timeout_ns = json_int(fields, "case_timeout"),
        .records = json_bool(fields, "record"),
        .cases = step_input(step, "cases"),
        .diverged = step_output(step, "diverged"),
        .recorded = step_output(step, "recorded"),
        .cases_variable = json_text(step_variables(step), "cases"),
    };
}

static bool read_field_set(const Json *fields, FieldSet **out_set, GError **error)
{
    return !json_has(fields, "fields") || (*out_set = field_set_new(json_get(fields, "fields"), error));
}

static bool run_replay(Step *step, GError **error)
{
    g_auto(Session) session = {
        .step = step,
        .replay = replay_of_step(step),
        .names = g_ptr_array_new_with_free_func(g_free),
        .entries = g_ptr_array_new_with_free_func((GDestroyNotify)cJSON_Delete),
        .booths = g_async_queue_new_full((GDestroyNotify)booth_free),
    };
    g_mutex_init(&session.progress);
    if (!read_field_set(step_fields(step), &session.replay.fields, error) ||
        !find_cases(session.replay.cases, session.names, error) || !make_outputs(&session.replay, error) ||
        !replay_all(&session, error))
        return false;
    g_autoptr(Json) report = make_report(&session);
    tell_faults(step, report);
    return json_write_file(step_output(step, "report"), report, error);
}

static bool check_replay(const Json *fields, const GPtrArray *switches, GError **error)
{
    g_autoptr(FieldSet) set = NULL;
    return read_field_set(fields, &set, error);
}

const Kind kind_replay_command = {
    .stage = &stage_replay,
    .name = "command",
    .help = "Runs a command on each recorded case, and compares its output with the golden.",
    .version = 1,
    .mends = 1,
    .fields = replay_fields,
    .inputs = replay_inputs,
    .outputs = replay_outputs,
    .takes_any_input = true,
    .uses_all_cores = true,
    .run = run_replay,
    .check = check_replay,
    .recheck = replay_report_recheck,
    .present = replay_report_present,
};
