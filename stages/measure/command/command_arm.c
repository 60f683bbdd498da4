/* Opening and closing an arm of time/command; see command_bench.h. */
#include "engine/plan/words.h"
#include "stages/measure/command/arm_folder.h"
#include "stages/measure/command/command_bench.h"
#include "stages/measure/host/page_cache.h"

enum {
    MAX_RELOADED_PROGRAMS = 500,
};

char *command_arm_hook(const CommandBench *bench, const CommandArm *arm, const char *hook, const char *input_path)
{
    Launch streams = { .input_path = input_path,
                       .error_path = arm->hook_log,
                       .timeout_ns = text_is(hook, "setup") || text_is(hook, "cleanup")
                                         ? 0
                                         : json_int(bench->fields, "run_timeout") };
    return invocation_run_hook(bench->hook_launcher, hook, json_text(arm->subject->fields, hook), &arm->hook_place,
                               streams);
}

/* A step that is cut short is killed, so its runner must know the cleanup. In a shell, as `setup` may yet make the
 * program. */
static void set_needs_cleanup(const CommandBench *bench, CommandArm *arm, bool needed)
{
    const char *cleanup = json_text(arm->subject->fields, "cleanup");
    arm->needs_cleanup = needed;
    if (!cleanup)
        return;
    g_auto(Invocation) invocation = invocation_of(cleanup, &arm->hook_place, false);
    g_free(invocation.arguments[0]);
    invocation.arguments[0] = g_strdup(invocation.program);
    g_autofree char *name = g_strdup_printf("cleanup of '%s'", arm->name);
    step_set_undo(bench->step, name, arm->hook_place.folder, needed ? invocation.arguments : NULL,
                  arm->hook_place.environment);
}

static char *clean_up(CommandBench *bench, CommandArm *arm)
{
    if (bench->set_up == arm)
        bench->set_up = NULL;
    if (!arm->needs_cleanup)
        return NULL;
    set_needs_cleanup(bench, arm, false);
    return command_arm_hook(bench, arm, "cleanup", NULL);
}

static bool same_hook(const CommandSubject *a, const CommandSubject *b, const char *hook)
{
    const char *command = json_text(a->fields, hook);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    words_find_names(command ? command : "", names);
    return text_is(command, json_text(b->fields, hook)) && (a == b || !g_hash_table_contains(names, "subject"));
}

static bool same_hooks(const CommandSubject *a, const CommandSubject *b)
{
    return same_hook(a, b, "setup") && same_hook(a, b, "cleanup");
}

/* In one shared folder a subject's setup may undo another's, as `make CC=gcc` and `make CC=clang` do. So there only
 * one is in force at a time, and it is run again whenever a subject with another has had its turn. */
char *command_arm_set_up(CommandBench *bench, CommandArm *arm)
{
    CommandArm *current = step_caller_folder(bench->step) ? bench->set_up : NULL;
    if (arm->needs_cleanup || (current && arm->subject->was_set_up && same_hooks(current->subject, arm->subject)))
        return NULL;
    char *failure = current ? clean_up(bench, current) : NULL;
    if (failure)
        return failure;
    set_needs_cleanup(bench, arm, true);
    arm->subject->was_set_up = true;
    bench->set_up = arm;
    return command_arm_hook(bench, arm, "setup", NULL);
}

static void choose_output(const CommandBench *bench, const char *folder, CommandArm *arm)
{
    const char *wanted = json_text(bench->fields, "stdout");
    if (!text_is(wanted, "null") && !text_is(wanted, "pipe") && !text_is(wanted, "log")) {
        arm->output_path = place_path(&arm->place, wanted);
        return;
    }
    arm->owns_output = bench->captures || text_is(wanted, "log");
    arm->output_path = arm->owns_output ? g_build_filename(folder, "stdout", NULL) : g_strdup(bench->drain_path);
}

static bool make_places(const CommandBench *bench, const Arm *arm, CommandArm *state, GError **error)
{
    state->place = place_copy(&bench->place);
    if (!step_caller_folder(bench->step)) {
        state->inputs = arm_folder_make(bench->step, arm->folder, state->subject->program_inputs, &state->place,
                                        state->programs, error);
        if (!state->inputs)
            return false;
    }
    if (json_has(state->subject->fields, "service")) {
        int port = service_pick_port();
        if (port == 0)
            return fail_errno(error, "finding a port for the service");
        place_set(&state->place, "port", format_short("%d", port).text);
    }
    choose_output(bench, arm->folder, state);
    state->hook_place = place_copy(&state->place);
    if (!json_has(state->place.variables, "subject"))
        place_set(&state->hook_place, "subject", json_text(state->subject->fields, "name"));
    if (state->output_path && !json_has(state->place.variables, "stdout"))
        place_set(&state->hook_place, "stdout", state->output_path);
    return true;
}

static void reload_programs(CommandArm *arm)
{
    invocation_list_programs(&arm->invocation, &arm->place, arm->programs);
    arm->reloaded = arm->programs->len <= MAX_RELOADED_PROGRAMS;
    for (guint i = 0; i < MIN(arm->programs->len, MAX_RELOADED_PROGRAMS); i++)
        arm->reloaded &= page_cache_reload(arm->programs->pdata[i]);
}

bool command_arm_open(void *data, Arm *arm, GError **error)
{
    CommandBench *bench = data;
    CommandArm *state = arm->state = g_new(CommandArm, 1);
    *state = (CommandArm){
        .name = arm->name,
        .subject = &bench->subjects[arm->subject],
        .error_path = g_build_filename(arm->folder, "stderr", NULL),
        .hook_log = g_build_filename(arm->folder, "hook", NULL),
        .programs = g_ptr_array_new_with_free_func(g_free),
    };
    if (!make_places(bench, arm, state, error))
        return false;
    CommandSubject *subject = state->subject;
    if (!subject->failure)
        subject->failure = command_arm_set_up(bench, state);
    state->invocation = invocation_of(json_text(subject->fields, "run"), &state->place, !bench->in_shell);
    reload_programs(state);
    const Json *service = json_get(subject->fields, "service");
    g_autofree char *log_path = g_build_filename(arm->folder, "service", NULL);
    if (service && !subject->failure)
        subject->failure = service_start(&state->service, service, &state->hook_place, bench->hook_launcher, log_path);
    return true;
}

void command_arm_close(void *data, Arm *arm)
{
    CommandBench *bench = data;
    CommandArm *state = arm->state;
    service_stop(&state->service);
    g_autofree char *failure = clean_up(bench, state);
    if (failure)
        step_mismatch(bench->step, failure);
    place_clear(&state->place);
    place_clear(&state->hook_place);
    invocation_clear(&state->invocation);
    g_clear_pointer(&state->inputs, g_array_unref);
    g_ptr_array_unref(state->programs);
    g_free(state->output_path);
    g_free(state->error_path);
    g_free(state->hook_log);
    g_free(state);
}
