#include "stages/cbst/time_cbst.h"

#include "engine/base/files.h"
#include "engine/store/tree.h"
#include "stages/cbst/policy.h"
#include "stages/cbst/replay/plugin.h"
#include "stages/measure/loop/bench.h"
#include "stages/measure/report/contrast.h"
#include "stages/stages.h"

static const Field fields[] = {
    { "subjects", FIELD_LIST, "Stores: model, cpu, cuda, or the name of an input that is a plug-in.", .required = true,
      .element = &(const Field){ "store", FIELD_TEXT } },
    { "policy", FIELD_ENTRY, "How the stores behave.", .required = true, .section = &cbst_policy_section },
    { "operations", FIELD_LIST, "What to time; by default all that the policy has.",
      .element = &(const Field){ "operation", FIELD_CHOICE, .choices = trace_op_names } },
    { "rows", FIELD_INT, "The keys of the tree.", .fallback = "100000", .min = 1, .max = 1e8 },
    { "batch", FIELD_INT, "The items of an operation, each for another key.", .fallback = "2000", .min = 1,
      .max = 1e8 },
    { "degree", FIELD_INT, "The mean number of values in a row.", .fallback = "4", .min = 1, .max = 1e6 },
    { "samples", FIELD_INT, "A run is the median of this many, after one that does not count.", .fallback = "3",
      .min = 1, .max = 1000 },
    BENCH_FIELDS,
    { 0 },
};

static const Metric device_metric = { "device", "ns", "lower", "quantitative", "variable" };

static bool policy_has(const EngineCbstPolicy *policy, const char *operation)
{
    return (policy->has_rebuild || !text_is(operation, "rebuild")) &&
           (policy->has_compact || !text_is(operation, "compact"));
}

static bool check_distinct(const Json *bound, const char *field, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (name, json_get(bound, field))
        if (!g_hash_table_add(seen, name->valuestring))
            return fail_usage(error, "%s: '%s' comes twice", field, name->valuestring);
    return true;
}

static bool check(const Json *bound, const GPtrArray *switches, GError **error)
{
    EngineCbstPolicy policy;
    if (!cbst_policy_read(json_get(bound, "policy"), &policy, error))
        return false;
    json_each (operation, json_get(bound, "operations"))
        if (!policy_has(&policy, operation->valuestring))
            return fail_usage(error, "the policy '%s' has no %s", json_text(json_get(bound, "policy"), "name"),
                              operation->valuestring);
    if (json_int(bound, "batch") > json_int(bound, "rows"))
        return fail_usage(error, "a batch names each key at most once, so 'batch' cannot exceed 'rows'");
    if ((json_int(bound, "rows") + json_int(bound, "batch")) * (2 * json_int(bound, "degree") + 8) > INT32_MAX)
        return fail_usage(error, "that many rows of that degree may not fit a payload of 2^31 - 1 slots");
    return check_distinct(bound, "subjects", error) && check_distinct(bound, "operations", error);
}

typedef struct {
    Step *step;
    Launcher *launcher;
    GArray *cells, *subjects;
    GPtrArray *libraries; /* of each subject */
    Json *subject_facts;
    Json *model_states; /* by operation */
} Session;

static void session_clear(Session *session)
{
    g_clear_pointer(&session->launcher, launcher_free);
    g_array_unref(session->cells);
    g_array_unref(session->subjects);
    g_ptr_array_unref(session->libraries);
    cJSON_Delete(session->subject_facts);
    cJSON_Delete(session->model_states);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

/* Gives the worker's report, or else the sample's error. Without an `operation` the worker only opens the store. */
static bool run_worker(const Session *session, const char *library, const char *operation, Sample *sample,
                       Json **out_report, GError **error)
{
    const Json *bound = step_fields(session->step);
    g_autofree char *program = installed_path(CBST_TIMER), *request = json_print(bound, JSON_LINE);
    g_autofree char *report = g_canonicalize_filename("report", NULL);
    g_autofree char *messages = g_canonicalize_filename("messages", NULL);
    char *const arguments[] = { program, (char *)library, request, (char *)operation, NULL };
    Launch launch = { program,
                      arguments,
                      environ,
                      ".",
                      .output_path = report,
                      .error_path = messages,
                      .timeout_ns = json_int(bound, "run_timeout") };
    if (!launcher_run(session->launcher, &launch, &sample->usage, error))
        return false;
    if (sample->usage.status == 0 && (*out_report = json_read_file(report, NULL)))
        return true;
    g_autofree char *said = g_strstrip(file_tail(messages, 3));
    sample->error = g_strconcat(usage_describe_end(&sample->usage).text, *said ? ": " : NULL, said, NULL);
    return true;
}

/* An untimed run that must succeed. */
static Json *consult(const Session *session, const char *library, const char *operation, GError **error)
{
    g_auto(Sample) sample = { 0 };
    Json *report = NULL;
    if (run_worker(session, library, operation, &sample, &report, error) && !report)
        fail(error, "%s", sample.error);
    return report;
}

static bool add_subject(Session *session, const char *name, GError **error)
{
    const char *input = step_input(session->step, name);
    if (!input && !store_is_shipped(name))
        return fail_usage(error, "it is neither model, cpu nor cuda, nor one of the step's inputs");
    char *library = store_find(input ? input : name, error);
    if (!library)
        return false;
    g_ptr_array_add(session->libraries, library);
    Digest digest;
    g_autoptr(Json) opened = consult(session, library, NULL, error);
    if (!opened || !digest_of_file(library, &digest, error))
        return false;
    Json *facts = json_add_object(session->subject_facts, NULL);
    json_add_digest(facts, "program_sha256", &digest);
    json_add_text(facts, "twin_program", input ? "own_copy" : "same_path");
    g_array_append_val(session->subjects, ((BenchSubject){ name, facts }));
    return true;
}

static bool add_cell(Session *session, const char *operation, GError **error)
{
    g_autofree char *model = store_find(STORE_MODEL, error);
    Json *report = model ? consult(session, model, operation, error) : NULL;
    if (!report)
        return fail_prefix(error, "the model's %s", operation);
    json_add(session->model_states, operation, report);
    g_array_append_val(session->cells, ((BenchCell){ operation }));
    return true;
}

static bool add_cells(Session *session, GError **error)
{
    const Json *bound = step_fields(session->step);
    json_each (operation, json_get(bound, "operations"))
        if (!add_cell(session, operation->valuestring, error))
            return false;
    EngineCbstPolicy policy;
    if (!cbst_policy_read(json_get(bound, "policy"), &policy, error))
        return false;
    for (int kind = 0; !json_first(json_get(bound, "operations")) && kind < TRACE_OP_KINDS; kind++)
        if (policy_has(&policy, trace_op_names[kind]) && !add_cell(session, trace_op_names[kind], error))
            return false;
    return true;
}

static bool is_input(const Session *session, const Arm *arm)
{
    return step_input(session->step, g_array_index(session->subjects, BenchSubject, arm->subject).name) != NULL;
}

static bool open_arm(void *data, Arm *arm, GError **error)
{
    const Session *session = data;
    const char *library = session->libraries->pdata[arm->subject];
    if (!is_input(session, arm)) {
        arm->state = g_strdup(library);
        return true;
    }
    arm->state = g_build_filename(arm->folder, "store.so", NULL);
    g_autoptr(Tree) tree = tree_scan(library, NULL, error);
    return tree && tree_copy(tree, arm->state, error);
}

static void close_arm(void *data, Arm *arm)
{
    g_free(arm->state);
}

static void judge_state(const Json *report, const Json *expected, Sample *sample)
{
    bool agrees = text_is(json_text(report, "state"), json_text(expected, "state"));
    sample->oracle = agrees ? ORACLE_PASSED : ORACLE_FAILED;
    sample->oracle_reader = "host model";
    if (!agrees)
        sample->oracle_note = g_strdup("the tree is not the model's afterwards; replay a generated trace to see why");
}

static bool run_operation(void *data, Arm *arm, size_t cell, int64_t round, Sample *sample, GError **error)
{
    const Session *session = data;
    const char *operation = g_array_index(session->cells, BenchCell, cell).name;
    g_autoptr(Json) report = NULL;
    if (!run_worker(session, arm->state, operation, sample, &report, error))
        return false;
    if (!report)
        return true;
    sample->iterations = 1;
    sample_set(sample, "wall", json_number(report, "wall"));
    sample_set(sample, "cpu", json_number(report, "cpu"));
    if (json_has(report, "device"))
        sample_set(sample, device_metric.name, json_number(report, "device"));
    else
        sample_set_absent(sample, device_metric.name, "the store gives no device time");
    /* The model cannot vouch for itself. */
    if (is_input(session, arm) ||
        !text_is(g_array_index(session->subjects, BenchSubject, arm->subject).name, STORE_MODEL))
        judge_state(report, json_get(session->model_states, operation), sample);
    return true;
}

static Json *describe_tree(const Json *bound)
{
    static const char *const sizes[] = { "policy", "rows", "batch", "degree" };
    Json *facts = cJSON_CreateObject();
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        json_add_copy(facts, sizes[i], json_get(bound, sizes[i]));
    Digest spec = json_hash(facts);
    cJSON_ReplaceItemInObject(facts, "policy", cJSON_CreateString(json_text(json_get(bound, "policy"), "name")));
    json_add_digest(facts, "fixture_spec_sha256", &spec);
    return facts;
}

static bool run(Step *step, GError **error)
{
    g_auto(Session) session = {
        step,
        launcher_new(error),
        .cells = g_array_new(false, false, sizeof(BenchCell)),
        .subjects = g_array_new(false, false, sizeof(BenchSubject)),
        .libraries = g_ptr_array_new_with_free_func(g_free),
        .subject_facts = cJSON_CreateArray(),
        .model_states = cJSON_CreateObject(),
    };
    if (!session.launcher)
        return false;
    json_each (subject, json_get(step_fields(step), "subjects"))
        if (!add_subject(&session, subject->valuestring, error))
            return fail_prefix(error, "subject '%s'", subject->valuestring);
    if (!add_cells(&session, error))
        return false;
    g_autoptr(Json) facts = describe_tree(step_fields(step)), metrics = cJSON_CreateArray();
    metric_add(metrics, &device_metric);
    Bench bench = {
        .cells = &g_array_index(session.cells, BenchCell, 0),
        .cell_count = session.cells->len,
        .subjects = &g_array_index(session.subjects, BenchSubject, 0),
        .subject_count = session.subjects->len,
        .facts = facts,
        .metrics = metrics,
        .data = &session,
        .open_arm = open_arm,
        .close_arm = close_arm,
        .run = run_operation,
    };
    return bench_run(step, &bench, error);
}

const Kind kind_time_cbst = {
    .stage = &stage_time,
    .name = "cbst",
    .help = "Times the operations of CBST stores, and checks each result against the host model.",
    .version = 1,
    .fields = fields,
    .outputs = bench_outputs,
    .takes_any_input = true,
    .run = run,
    .check = check,
    .recheck = bench_recheck,
    .present = bench_present,
    .compare = contrast_steps,
};
