#include "stages/measure/function/function.h"

#include "engine/base/files.h"
#include "stages/measure/function/function_compile.h"
#include "stages/measure/function/function_grid.h"
#include "stages/measure/function/function_sample.h"
#include "stages/measure/host/cpus.h"
#include "stages/measure/host/page_cache.h"
#include "stages/measure/judge/statistics.h"
#include "stages/measure/report/contrast.h"
#include "stages/stages.h"

#include <inttypes.h>
#include <math.h>

enum {
    ROUNDS_BEFORE_WARNINGS = 8,
};

static const Field text_field = { "text", FIELD_TEXT };

static const Field flag_forms[] = {
    { "words", FIELD_TEXT },
    { "list", FIELD_LIST, .element = &text_field },
    { 0 },
};

static const Field build_fields[] = {
    { "source", FIELD_TEXT, "Another input than `source`, as $name." },
    { "compiler", FIELD_PROGRAM, "Replaces the step's." },
    { "cflags", FIELD_ONE_OF, "Replaces the step's.", .fields = flag_forms },
    { 0 },
};

static const Field subject_forms[] = {
    { "program", FIELD_PROGRAM },
    { "build", FIELD_OBJECT, .fields = build_fields },
    { 0 },
};

static const Field function_fields[] = {
    { "subjects", FIELD_MAP, "Builds to compare: each a benchmark program, or a way to compile the source.",
      .ordered = true, .element = &(const Field){ "subject", FIELD_ONE_OF, .fields = subject_forms } },
    { "compiler", FIELD_PROGRAM, "Compiles and links the source; c++ for C++.", .fallback = "cc" },
    { "cflags", FIELD_ONE_OF, "For compiling and linking.", .fallback = "-O2", .fields = flag_forms },
    { "cases", FIELD_LIST, "Globs that select cases by NAME or NAME/VARIANT; by default all.", .element = &text_field },
    { "iterations", FIELD_INT, "Pins the iterations of one sample.", .min = 1, .max = 1e15 },
    { "samples", FIELD_INT, "Pins the samples of one round.", .min = 1, .max = MAX_SAMPLES },
    { "batch", FIELD_INT, "Pins the iterations that are counted together.", .min = 1, .max = 1e15 },
    { "cpus", FIELD_TEXT, "The processors that cases run on, such as 2 or 0-3,8." },
    { "facts", FIELD_MAP, "Go onto every row under `declared`; nothing checks them.", .element = &text_field },
    COUNTING_FIELDS,
    BENCH_FIELDS,
    { 0 },
};

typedef struct {
    const FunctionHost *host;
    const FunctionGrid *grid;
    const Counting *loop_counting, *window_counting;
    bool counts_loops;
    const Json *metric_names;
    Doubts *doubts; /* for each slot */
} Session;

typedef struct {
    char *program, *folder;
    bool reloaded;
} ArmState;

static const char *skip_reason(void *data, size_t cell, size_t subject)
{
    return function_grid_slot(((Session *)data)->grid, cell, subject)->listed ? NULL : "it has no such case";
}

static bool open_arm(void *data, Arm *arm, GError **error)
{
    ArmState *state = arm->state = g_new0(ArmState, 1);
    state->folder = g_build_filename(arm->folder, "work", NULL);
    state->program = function_program_copy(((Session *)data)->grid->programs->pdata[arm->subject], arm->folder, error);
    return state->program && folder_make(state->folder, error);
}

static bool settle_arm(void *data, Arm *arm, GError **error)
{
    ArmState *state = arm->state;
    state->reloaded = page_cache_reload(state->program);
    return true;
}

static void close_arm(void *data, Arm *arm)
{
    ArmState *state = arm->state;
    g_free(state->program);
    g_free(state->folder);
    g_free(state);
}

static const Counting *counting_of(const Session *session, const FunctionSlot *slot)
{
    return json_bool(slot->listed, "window") ? session->window_counting : session->loop_counting;
}

static GPtrArray *options_for(const Session *session, const FunctionSlot *slot, bool counting)
{
    static const char *const pins[] = { "iterations", "samples", "batch" };
    const Json *fields = step_fields(session->host->step);
    GPtrArray *options = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(options, g_strdup_printf("--case=%zu", slot->index));
    for (size_t i = 0; i < G_N_ELEMENTS(pins); i++)
        if (json_has(fields, pins[i]))
            g_ptr_array_add(options, g_strdup_printf("--%s=%" PRId64, pins[i], json_int(fields, pins[i])));
    const Counting *selected = counting_of(session, slot);
    if (json_bool(slot->listed, "window") || (counting && session->counts_loops))
        g_ptr_array_add(options, g_strconcat("--count=", counting_plan(selected), NULL));
    return options;
}

static bool may_warn(const Json *fields, int64_t round)
{
    double most_runs = fmin(json_number(fields, "runs"), json_number(fields, "max_runs"));
    return (double)round + 1 >= fmin(ROUNDS_BEFORE_WARNINGS, json_number(fields, "warmup") + most_runs);
}

static bool run_case(void *data, Arm *arm, size_t cell, int64_t round, Sample *sample, GError **error)
{
    const Session *session = data;
    const ArmState *state = arm->state;
    const FunctionSlot *slot = function_grid_slot(session->grid, cell, arm->subject);
    g_autoptr(GPtrArray) options = options_for(session, slot, sample->counting);
    g_auto(FunctionReply) reply = { 0 };
    if (!function_ask(session->host, state->program, state->folder, options, &reply, error))
        return false;
    FunctionCase subject = {
        .listed = slot->listed,
        .build = g_array_index(session->grid->subjects, BenchSubject, arm->subject).facts,
        .metric_names = session->metric_names,
        .counting = counting_of(session, slot),
        .doubts = &session->doubts[slot - session->grid->slots],
        .may_warn = may_warn(step_fields(session->host->step), round),
    };
    function_sample_describe(&subject, sample);
    sample_stamp(sample, "program_reloaded", state->reloaded ? "yes" : "no");
    sample->usage = reply.usage;
    sample_note_leftovers(sample);
    sample->error = g_steal_pointer(&reply.problem);
    if (reply.report)
        function_sample_take(&subject, reply.report, sample);
    return true;
}

static bool add_program(GPtrArray *programs, const FunctionHost *host, const char *name, const Json *given,
                        GError **error)
{
    FunctionProgram *program = function_program_new(host, name, given, error);
    if (program)
        g_ptr_array_add(programs, program);
    return program || (given && fail_prefix(error, "subject '%s'", name));
}

static bool add_programs(GPtrArray *programs, const FunctionHost *host, GError **error)
{
    json_each (subject, json_get(step_fields(host->step), "subjects"))
        if (!add_program(programs, host, json_text(subject, "name"), json_get(subject, "value"), error))
            return false;
    return programs->len > 0 || add_program(programs, host, "source", NULL, error);
}

static Json *facts_of(const Json *fields)
{
    Json *facts = cJSON_CreateObject();
    if (json_has(fields, "facts"))
        json_add_copy(facts, "declared", json_get(fields, "facts"));
    if (json_has(fields, "cpus"))
        json_add_copy(facts, "cpus", json_get(fields, "cpus"));
    return facts;
}

static bool measure(const FunctionHost *host, const FunctionGrid *grid, GError **error)
{
    const Json *fields = step_fields(host->step);
    g_autoptr(Counting) loops = counting_new_in_process(fields, false, error);
    g_autoptr(Counting) windows = loops && grid->has_windows ? function_window_counting_new(fields, error) : NULL;
    if (!loops || (grid->has_windows && !windows))
        return false;
    g_autoptr(Json) loop_counters = cJSON_CreateArray();
    counting_add_metrics(loops, loop_counters);
    g_autoptr(Json) metrics = cJSON_CreateArray();
    if (grid->has_loops)
        function_add_loop_metrics(metrics);
    counting_add_metrics(windows ? windows : loops, metrics);
    g_autoptr(Json) metric_names = function_grid_add_metrics(grid, metrics, error);
    g_autoptr(Json) facts = facts_of(fields);
    g_autofree Doubts *doubts = g_new0(Doubts, (size_t)grid->cells->len * grid->subjects->len);
    Bench bench = {
        .cells = &g_array_index(grid->cells, BenchCell, 0),
        .cell_count = grid->cells->len,
        .subjects = &g_array_index(grid->subjects, BenchSubject, 0),
        .subject_count = grid->subjects->len,
        .facts = facts,
        .metrics = metrics,
        .baseline_per_cell = grid->compares_variants,
        /* Each round is already the median of many samples; this many give an interval and a floor. */
        .lone_rounds = (int64_t)stats_least_count(STATS_ALPHA) + 2,
        .data = &(Session){ host, grid, loops, windows, json_length(loop_counters) > 0, metric_names, doubts },
        .skip_reason = skip_reason,
        .open_arm = open_arm,
        .settle_arm = settle_arm,
        .close_arm = close_arm,
        .run = run_case,
    };
    return metric_names && bench_run(host->step, &bench, error);
}

static bool run(Step *step, GError **error)
{
    g_auto(FunctionHost) host = { 0 };
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func((GDestroyNotify)function_program_free);
    g_auto(FunctionGrid) grid = { 0 };
    return function_host_init(&host, step, error) && add_programs(programs, &host, error) &&
           function_grid_init(&grid, programs, json_get(step_fields(step), "cases"), error) &&
           measure(&host, &grid, error);
}

static bool check(const Json *fields, const GPtrArray *switches, GError **error)
{
    cpu_set_t cpus;
    if (!bench_check(fields, error) ||
        (json_has(fields, "cpus") && !cpus_parse(json_text(fields, "cpus"), &cpus, error)))
        return false;
    json_each (subject, json_get(fields, "subjects"))
        if (!function_check_flags(json_get(subject, "value"), switches, error))
            return fail_prefix(error, "subject '%s'", json_text(subject, "name"));
    /* Only the programs know all that can be judged. */
    g_autoptr(Json) unjudged = cJSON_Duplicate(fields, true);
    cJSON_DeleteItemFromObjectCaseSensitive(unjudged, "judge");
    return function_check_flags(fields, switches, error) && counting_check(unjudged, NULL, error);
}

const Kind kind_time_function = {
    .stage = &stage_time,
    .name = "function",
    .help = "Times C and C++ functions inside benchmark programs that use engine/bench.h.",
    .version = 1,
    .fields = function_fields,
    .inputs = (const Port[]){ { "source", "A file to compile, or a folder of them.", .optional = true }, { 0 } },
    .outputs = bench_outputs,
    .takes_any_input = true,
    .run = run,
    .check = check,
    .recheck = bench_recheck,
    .present = bench_present,
    .compare = contrast_steps,
};
