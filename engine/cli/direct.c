#include "engine/cli/direct.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/campaign/record.h"
#include "engine/run/scheduler.h"

void direct_clear(Direct *direct)
{
    cJSON_Delete(direct->files);
    g_clear_pointer(&direct->run, run_free);
    g_clear_pointer(&direct->plan, plan_free);
    if (direct->folder)
        path_remove(direct->folder, NULL);
    g_free(direct->folder);
}

static void take_outputs(Direct *direct, const Task *task)
{
    const Outcome *outcome = run_outcome(direct->run, task);
    if (!outcome->outputs)
        return;
    direct->files = cJSON_CreateObject();
    for (guint i = 0; i < task->recipe->outputs->len; i++) {
        g_autofree char *path = object_path(direct->folder, &outcome->outputs[i]);
        json_add_text(direct->files, task_output(task, i)->name, path);
    }
    direct->finished = (Finished){ .kind = task->step->kind, .files = direct->files };

    g_autofree char *log_path = outcome->log ? object_path(direct->folder, outcome->log) : NULL;
    g_auto(Fd) log = log_path ? open(log_path, O_RDONLY | O_CLOEXEC) : -1;
    if (log >= 0)
        fd_copy(log, STDERR_FILENO);
}

static bool keep_campaign(const Run *run, const char *results, GError **error)
{
    g_autoptr(Json) record = NULL;
    g_autofree char *folder = record_write(run, results, &record, error);
    if (folder)
        fprintf(stderr, "Campaign: %s\n", folder);
    return folder != NULL;
}

bool direct_run(Direct *direct, Cli *cli, const Json *step, GError **error)
{
    Manifest *manifest = manifest_of_step(cli->registry, cli->verb->name, step, error);
    if (!manifest || !(direct->plan = plan_new(manifest, error)) ||
        (cli->results_given && !record_check_folder(cli->results, manifest->name, error)) ||
        !(direct->folder = g_dir_make_tmp("engine-XXXXXX", error)) ||
        !(direct->run =
              run_new(direct->plan, direct->plan->tasks, direct->folder, cli->results, STORE_TEMPORARY, error)))
        return false;
    Run *run = direct->run;
    run->at_caller = true;
    if (!scheduler_run(run, &(Schedule){ parallel_cores() }, error))
        return false;
    cli->signal = run->interrupted_by;
    cli->exit_code = run_exit_code(run);
    take_outputs(direct, direct->plan->tasks->pdata[0]);
    return !cli->results_given || keep_campaign(run, cli->results, error);
}
