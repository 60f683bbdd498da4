/* One run of an arm of time/command; see command_bench.h. */
#include "engine/base/files.h"
#include "stages/measure/command/arm_folder.h"
#include "stages/measure/command/command_bench.h"
#include "stages/measure/host/page_cache.h"

#include <sys/wait.h>

/* Listed anew for each run, as `prepare` may have made them. */
static bool list_cached_files(const CommandBench *bench, const CommandArm *arm, GPtrArray *files, GError **error)
{
    const Json *named = json_get(bench->fields, "page_cache_files");
    g_autoptr(Json) inputs = named ? NULL : step_input_digests(bench->step);
    json_each (item, named ? named : inputs) {
        g_autofree char *path =
            place_path(&arm->place, named ? item->valuestring : json_text(arm->place.variables, item->string));
        if (!page_cache_list_files(path, files, error))
            return false;
    }
    return files->len > 0 || fail(error, "there is no file for it to act on; name some with 'page_cache_files'");
}

static char *prepare(CommandBench *bench, CommandArm *arm, Sample *sample)
{
    char *failure = g_strdup(arm->subject->failure);
    if (failure || (failure = command_arm_set_up(bench, arm)) || (failure = service_check(&arm->service)) ||
        (failure = command_arm_hook(bench, arm, "prepare", NULL)))
        return failure;
    /* ext4 flushes a file that was emptied and written again, which the next run would wait for. */
    unlink(arm->error_path);
    if (arm->owns_output)
        unlink(arm->output_path);

    const char *regime = json_text(bench->fields, "page_cache");
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (!text_is(regime, "steady") && !list_cached_files(bench, arm, files, &error))
        return g_strconcat("page_cache: ", error->message, NULL);
    page_cache_apply(regime, files, sample);
    return NULL;
}

static bool ended_well(const CommandBench *bench, const Usage *usage)
{
    json_each (code, json_get(bench->fields, "exit_codes"))
        if (!usage->timed_out && WIFEXITED(usage->status) && WEXITSTATUS(usage->status) == code->valueint)
            return true;
    return false;
}

static void copy_to_log(const char *path)
{
    g_auto(Fd) from = open(path, O_RDONLY | O_CLOEXEC);
    if (from >= 0)
        fd_copy(from, STDOUT_FILENO);
}

/* `pass` is NULL for the timed run. Returns NULL, or how it failed. */
static char *execute(CommandBench *bench, CommandArm *arm, const size_t *pass, Sample *sample)
{
    g_auto(Sample) unused = { 0 };
    char *failure = prepare(bench, arm, pass ? &unused : sample);
    if (failure)
        return failure;
    g_autofree char *input_path =
        json_has(bench->fields, "stdin") ? place_path(&arm->place, json_text(bench->fields, "stdin")) : NULL;
    Launch launch = invocation_launch(&arm->invocation, &arm->place);
    launch.input_path = input_path;
    launch.output_path = arm->output_path;
    launch.error_path = arm->error_path;
    launch.ends_group = true;
    launch.timeout_ns = json_int(bench->fields, "run_timeout");

    Usage *usage = pass ? &unused.usage : &sample->usage;
    g_autoptr(GError) error = NULL;
    if (!(pass ? counting_run(bench->counting, *pass, &launch, bench->cpus, sample, usage, &error)
               : launcher_run(bench->timed_launcher, &launch, usage, &error)))
        return g_strdup(error->message);
    if (text_is(json_text(bench->fields, "stdout"), "log")) {
        copy_to_log(arm->output_path);
        copy_to_log(arm->error_path);
    }
    if ((failure = service_check(&arm->service)) || ended_well(bench, usage))
        return failure;
    return invocation_describe_failure(pass ? "in the counting pass" : NULL, usage, arm->error_path);
}

static void check(const CommandBench *bench, const CommandArm *arm, Sample *sample)
{
    if (sample->error || !json_has(arm->subject->fields, "check"))
        return;
    sample->oracle_note = command_arm_hook(bench, arm, "check", arm->output_path);
    sample->oracle = sample->oracle_note ? ORACLE_FAILED : ORACLE_PASSED;
    sample->oracle_reader = "check";
}

static void note_oddities(const CommandBench *bench, const CommandArm *arm, Sample *sample)
{
    sample_stamp(sample, "program_reloaded", arm->reloaded ? "yes" : "no");
    if (sample->usage.max_rss_bytes <= launcher_memory_floor(bench->timed_launcher))
        sample_stamp(sample, "max_rss", "at most");
    sample_note_leftovers(sample);
    g_autofree char *exit_note =
        g_strdup_printf("Runs ended with %s, which was accepted.", usage_describe_end(&sample->usage).text);
    if (sample->usage.status != 0)
        sample_note(sample, exit_note);
}

/* `round` 0 also sees what `setup` did. */
static bool check_inputs(const CommandArm *arm, int64_t round, Sample *sample, GError **error)
{
    bool restores = json_has(arm->subject->fields, "prepare");
    for (guint i = 0; arm->inputs && i < arm->inputs->len; i++) {
        ArmInput *input = &g_array_index(arm->inputs, ArmInput, i);
        if ((restores && !input->shared) || !arm_input_changed(input))
            continue;
        if (input->shared)
            return fail(error,
                        "the input '%s' was changed, but it is so large that all arms share it; work on a copy that "
                        "'setup' or 'prepare' makes",
                        input->name);
        g_autofree char *note = g_strdup_printf(
            "Runs changed their own copy of the input '%s', and no 'prepare' restores it.", input->name);
        if (round > 0)
            sample_note(sample, note);
    }
    return true;
}

bool command_run(void *data, Arm *arm, size_t cell, int64_t round, Sample *sample, GError **error)
{
    CommandBench *bench = data;
    CommandArm *state = arm->state;
    if ((sample->error = execute(bench, state, NULL, sample)))
        return check_inputs(state, round, sample, error);
    counting_take_usage(bench->counting, &sample->usage, sample);
    note_oddities(bench, state, sample);
    reported_read(bench->reported, state->output_path, state->error_path, sample);
    check(bench, state, sample);

    size_t passes = sample->counting ? counting_passes(bench->counting) : 0;
    for (size_t pass = 0; pass < passes && !sample->error && sample->oracle != ORACLE_FAILED; pass++) {
        sample->error = execute(bench, state, &pass, sample);
        check(bench, state, sample);
    }
    return check_inputs(state, round, sample, error);
}
