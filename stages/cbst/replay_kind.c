#include "stages/cbst/replay_kind.h"

#include "engine/base/files.h"
#include "engine/plan/plan.h"
#include "engine/step.h"
#include "stages/cbst/catalog.h"
#include "stages/cbst/policy.h"
#include "stages/cbst/replay/field_set.h"
#include "stages/cbst/replay/plugin.h"
#include "stages/cbst/report.h"
#include "stages/cbst/shrink/shrink.h"
#include "stages/cbst/trace_files.h"
#include "stages/stages.h"

static const Field replay_fields[] = {
    { "store", FIELD_PATH, "model (the default), cpu, cuda, or the path of a plug-in.", .choices = shipped_stores },
    { "policy", FIELD_ENTRY, "How the store behaves; by default as each trace was recorded.",
      .section = &cbst_policy_section },
    { "fields", FIELD_ENTRY, "What is compared; by default the shipped " CBST_DEFAULT_FIELD_SET ".",
      .section = &cbst_field_set_section },
    { "read", FIELD_CHOICE,
      "How much of a tree is read after each operation: all, or what the store says it touched. auto: the latter for "
      "the model only.",
      .fallback = "auto", .choices = (const char *const[]){ "auto", "all", "touched", NULL } },
    { "call_timeout", FIELD_DURATION, "How long one call of the store may take.", .fallback = "30s", .min = 1e6 },
    { "shrink", FIELD_DURATION, "How long to spend on making divergences small; 0s for not at all.",
      .fallback = "30s" },
    { 0 },
};

static const char *store_of(const Json *fields)
{
    return json_has(fields, "store") ? json_text(fields, "store") : STORE_MODEL;
}

static bool add_store(Json *key, const char *store, GError **error)
{
    g_autofree char *library = store_find(store, error);
    g_autofree char *name = g_filename_display_basename(store);
    Digest digest;
    if (!library || !digest_of_file(library, &digest, error))
        return false;
    json_add_text(key, "store", name);
    json_add_digest(key, "store_sha256", &digest);
    return true;
}

static bool add_entry(Json *key, const char *name, Json *entry)
{
    return entry && json_add(key, name, entry);
}

Json *replay_cbst_resolve(const Json *fields, GError **error)
{
    g_autoptr(Json) resolved = cJSON_CreateObject();
    Json *key = json_add_object(resolved, "key");
    if (json_has(fields, "policy") && !cbst_policy_read(json_get(fields, "policy"), &(EngineCbstPolicy){ 0 }, error))
        return NULL;
    bool found =
        add_store(key, store_of(fields), error) &&
        (json_has(fields, "policy") || add_entry(key, "presets", cbst_catalog_presets(error))) &&
        (json_has(fields, "fields") ||
         add_entry(key, "fields", cbst_catalog_entry(&cbst_field_set_section, CBST_DEFAULT_FIELD_SET, NULL, error)));
    return found ? g_steal_pointer(&resolved) : NULL;
}

/* A plug-in is often a thin adapter, which stays the same while the store behind it changes. */
static bool add_libraries(Json *key, const char *plugin, GError **error)
{
    g_autoptr(GPtrArray) paths = store_own_libraries(plugin, error);
    Json *digests = json_add_array(key, "libraries");
    for (guint i = 0; paths && i < paths->len; i++) {
        Digest digest;
        if (!digest_of_file(paths->pdata[i], &digest, error))
            return false;
        json_add_digest(digests, NULL, &digest);
    }
    return paths != NULL;
}

static Json *resolve_replay(const Kind *kind, const Json *fields, const Occasion *occasion, GError **error)
{
    g_autoptr(Json) resolved = replay_cbst_resolve(fields, error);
    const char *store = store_of(fields);
    bool whole =
        resolved && (store_is_shipped(store) || add_libraries((Json *)json_get(resolved, "key"), store, error));
    return whole ? g_steal_pointer(&resolved) : NULL;
}

static void show_progress(size_t ended, size_t count, void *step)
{
    step_progress(step, (double)ended / (double)count, "%zu of %zu traces", ended, count);
}

Json *replay_cbst_run(const ReplayRequest *request, GError **error)
{
    const Json *fields = request->fields, *key = json_get(request->resolved, "key");
    const char *store = request->plugin ? request->plugin : store_of(fields), *read = json_text(fields, "read");
    g_autofree char *library = store_find(store, error);
    if (!library)
        return NULL;
    ReplaySettings settings = {
        library,
        { json_get(json_has(fields, "fields") ? fields : key, "fields"), json_get(fields, "policy"),
          json_get(key, "presets"),
          text_is(read, "touched") || (text_is(read, "auto") && text_is(store, STORE_MODEL)) },
        json_int(fields, "call_timeout"),
        request->jobs,
        request->step ? show_progress : NULL,
        request->step,
    };
    g_autoptr(Json) traces =
        replay_supervise(&settings, (const ReplayTrace *)request->traces->data, request->traces->len, error);
    g_autoptr(Json) used = cJSON_CreateObject();
    if (!traces || !add_store(used, store, error))
        return NULL;
    if (!request->plugin && !text_is(json_text(used, "store_sha256"), json_text(key, "store_sha256"))) {
        fail(error, "%s has changed since the run began", library);
        return NULL;
    }
    shrink_divergences(&settings, (const ReplayTrace *)request->traces->data, traces,
                       (ShrinkTarget){ request->shrunk_folder, request->step ? "shrunk" : request->shrunk_folder,
                                       json_int(fields, "shrink") });
    return cbst_report_new((ReportHead){ json_text(used, "store"), json_text(used, "store_sha256"),
                                         json_text(settings.rules.fields, "name"), settings.rules.touched_only },
                           g_steal_pointer(&traces));
}

/* The deepest folder that is or holds each of the inputs. */
static char *common_folder(const Step *step, const Json *inputs)
{
    char *folder = g_strdup(step_input(step, inputs->child->string));
    json_each (input, inputs)
        while (!g_file_test(folder, G_FILE_TEST_IS_DIR) || !path_is_within(step_input(step, input->string), folder))
            *strrchr(folder, '/') = '\0';
    return folder;
}

/* Any other input lies inside the folder that has its name. */
static bool is_gather(const Step *step, const char *input)
{
    g_autofree char *folder = task_relative_path("in", input, NULL);
    return text_is(json_text(step_variables(step), input), folder);
}

/* Changes the current folder, so that the report names each trace by a short path that is the same in every run. */
static bool find_traces(Step *step, GArray *traces, GError **error)
{
    g_autoptr(Json) inputs = step_input_digests(step);
    cJSON_DeleteItemFromObjectCaseSensitive(inputs, "plugin");
    if (!inputs->child)
        return fail_usage(error, "it needs an input, such as 'traces', that is a trace or a folder or gather of them");
    g_autofree char *base = common_folder(step, inputs);
    if (chdir(base) != 0)
        return fail_errno(error, "%s", base);
    json_each (input, inputs) {
        const char *path = step_input(step, input->string) + strlen(base);
        if (!(is_gather(step, input->string) ? trace_files_add_gather : trace_files_add)(traces, *path ? path + 1 : ".",
                                                                                         error))
            return fail_prefix(error, "input '%s'", input->string);
    }
    return true;
}

static bool is_among_tools(const Step *step, const char *path)
{
    g_autoptr(Json) tools = step_program_digests(step);
    g_autofree char *real = realpath(path, NULL);
    json_each (tool, tools) {
        const char *place = step_program(step, tool->string);
        g_autofree char *real_place = place ? realpath(place, NULL) : NULL;
        if (real && real_place && path_is_within(real, real_place))
            return true;
    }
    return false;
}

/* An input is not there when the key is made, so its libraries cannot be added to that. */
static bool check_libraries(const Step *step, const char *plugin, GError **error)
{
    g_autoptr(GPtrArray) paths = store_own_libraries(plugin, error);
    for (guint i = 0; paths && i < paths->len; i++)
        if (!is_among_tools(step, paths->pdata[i]))
            return fail_usage(error,
                              "the plug-in loads %s, whose changes would go unnoticed; list its folder under 'tools'",
                              (const char *)paths->pdata[i]);
    return paths != NULL;
}

static bool run_replay(Step *step, GError **error)
{
    const char *plugin = step_input(step, "plugin");
    if (plugin && json_has(step_fields(step), "store"))
        return fail_usage(error, "give either the field 'store' or the input 'plugin'");
    if (plugin && !check_libraries(step, plugin, error))
        return false;
    g_autoptr(GArray) traces = trace_files_new();
    const char *shrunk = step_output(step, "shrunk");
    if (!find_traces(step, traces, error) || !shrink_make_output(shrunk, error))
        return false;
    g_autoptr(Json) report = replay_cbst_run(
        &(ReplayRequest){ step_fields(step), step_resolved(step), plugin, traces, step_threads(step), step, shrunk },
        error);
    g_autofree char *complaint = report ? cbst_report_complaint(report) : NULL;
    if (complaint)
        step_mismatch(step, complaint);
    return report && json_write_file(step_output(step, "report"), report, error);
}

const Kind kind_replay_cbst = {
    .stage = &stage_replay,
    .name = "cbst",
    .help = "Replays the CBST traces in its inputs (files, folders or gathers) on a store, op by op.",
    .version = 2,
    .fields = replay_fields,
    .inputs =
        (const Port[]){
            { "plugin", "In place of `store`: a plug-in, such as one that a step built.", .optional = true }, { 0 } },
    .outputs = (const Port[]){ { "report", "The counters, mismatches and trees of each trace.", .file = "report.json",
                                 .kept = true },
                               { "shrunk", "A small trace for each that diverged.", .file = "shrunk", .kept = true },
                               { 0 } },
    .takes_any_input = true,
    .uses_all_cores = true,
    .run = run_replay,
    .resolve = resolve_replay,
    .recheck = cbst_report_recheck,
    .present = cbst_reports_present,
};
