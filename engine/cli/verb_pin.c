#include "engine/base/clock.h"
#include "engine/cli/request.h"
#include "engine/cli/verbs.h"

static Lock *lock_of_outcomes(const Run *run)
{
    Lock *lock = lock_new();
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        const Outcome *outcome = run_outcome(run, task);
        Json *outputs = lock_add(lock, task->id, &outcome->pin_key);
        for (guint j = 0; j < task->recipe->outputs->len; j++)
            json_add_digest(outputs, task_output(task, j)->name, &outcome->outputs[j].content);
    }
    return lock;
}

static bool check_sources_held(const Run *run, GError **error)
{
    for (guint i = 0; i < run->tasks->len; i++)
        if (run_outcome(run, run->tasks->pdata[i])->pin == PIN_OUT_OF_DATE)
            return fail(error, "an input of step '%s' changed between the two runs, so nothing was pinned",
                        ((const Task *)run->tasks->pdata[i])->id);
    return true;
}

/* Each trial has a scratch folder of its own. The second runs under the pins of the first. */
static bool run_trial(Request *request, Cli *cli, GError **error)
{
    g_autoptr(Run) run = request_open_run(request, cli, STORE_WRITE, error);
    if (!run)
        return false;
    run->writes_lock = true;
    if (!scheduler_run(run, &(Schedule){ request->slots, .rerun_commands = true }, error))
        return false;
    cli->signal = run->interrupted_by;
    if (run_exit_code(run) != EXIT_FINE)
        return fail(error, "nothing was pinned, and '%s' is as it was", request->lock_path);
    if (!request->lock)
        request->lock = lock_of_outcomes(run);
    return check_sources_held(run, error);
}

static bool keep_deterministic(Request *request)
{
    bool has_command = false;
    guint kept = 0;
    for (guint i = 0; i < request->tasks->len; i++) {
        Task *task = request->tasks->pdata[i];
        if (task->deterministic) {
            request->tasks->pdata[kept++] = task;
            has_command |= task_has_command(task);
        }
    }
    g_ptr_array_set_size(request->tasks, (int)kept);
    return has_command;
}

static bool run_pin(Cli *cli, GError **error)
{
    g_auto(Request) request = { 0 };
    if (!request_read(&request, cli, REQUEST_EXECUTES, NULL, error))
        return false;
    bool has_command = keep_deterministic(&request);
    if (!plan_check_kinds(request.tasks, request.switches, error) || !run_trial(&request, cli, error))
        return false;
    if (has_command) {
        /* The commonest cause of a differing output is a time of day in whole seconds. */
        clock_await_next_second();
        if (!run_trial(&request, cli, error))
            return false;
    }
    if (!lock_write(request.lock, request.lock_path, error))
        return false;
    g_autoptr(Json) result = cJSON_CreateObject();
    json_add_text(result, "lock", request.lock_path);
    json_add_int(result, "pinned", request.tasks->len);
    if (cli->json)
        cli_print_json(result);
    else
        printf("Pinned %s in %s.\n", format_plural(request.tasks->len, "step").text, request.lock_path);
    return true;
}

const Verb verb_pin = { "pin", "MANIFEST", "Run the deterministic steps and write their digests to the lock.",
                        run_pin };
