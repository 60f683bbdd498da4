#include "engine/run/run.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/exec/host_lock.h"
#include "engine/signing/keys.h"

static bool take_source(Run *run, const Task *task, const Link *link, GError **error)
{
    Artifact *artifact = g_hash_table_lookup(run->sources, link->source);
    if (artifact) {
        artifact->read_once = false;
        return true;
    }
    artifact = g_new0(Artifact, 1);
    g_hash_table_insert(run->sources, (void *)link->source, artifact);
    SourceRules rules = { (const char *const *)run->own_files, run->plan->manifest->project };
    return store_take_source(run->store, link->source, &rules, artifact, error) ||
           fail_prefix(error, "step '%s', input '%s'", task->id, link->name);
}

static bool take_sources(Run *run, StoreAccess access, GError **error)
{
    g_auto(Fd) lock = -1;
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        for (guint j = 0; j < task->links->len; j++) {
            if (!task_link(task, j)->source)
                continue;
            /* Copying sources is load like any step's, so it too waits for another engine's measurement. */
            if ((access != STORE_LOOK && lock < 0 && (lock = host_lock_share(error)) < 0) ||
                !take_source(run, task, task_link(task, j), error))
                return false;
        }
    }
    /* Many files are flushed with their whole file system. Later that would write out the steps' copies of them too,
     * which are slow to remove once they are on the disk. */
    if (run->store->snapshot_entries > OBJECTS_MAX_SINGLE_FLUSHES)
        store_flush(run->store, NULL);
    return true;
}

static bool resolve_recipes(Run *run, const char *results, GError **error)
{
    const Occasion occasion = { results, run->plan->manifest->name, run->plan->tasks };
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        const PlanStep *target = task->step->target;
        const Kind *kind = target ? target->kind : task->step->kind;
        if (!kind->resolve || run_resolved(run, task))
            continue;
        Json *resolved =
            kind->resolve(kind, target ? task->recipe->rehearsed_fields : task->recipe->fields, &occasion, error);
        if (!resolved)
            return fail_prefix(error, "step '%s'", task->id);
        g_hash_table_insert(run->resolved, (void *)task->recipe, resolved);
    }
    return true;
}

static GStrv list_own_files(const Manifest *manifest, const char *work, const char *results)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autofree char *lock = lock_path(manifest->path);
    g_autofree char *campaigns = g_build_filename(results, manifest->name, NULL);
    g_autofree char *key = runner_key_path();
    g_strv_builder_add_many(paths, work, results, campaigns, lock, key, NULL);
    return g_strv_builder_end(paths);
}

Run *run_new(const Plan *plan, GPtrArray *tasks, const char *work, const char *results, StoreAccess access,
             GError **error)
{
    g_autoptr(Run) run = g_new(Run, 1);
    *run = (Run){
        .plan = plan,
        .tasks = g_ptr_array_ref(tasks),
        .sources = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .resolved = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cJSON_Delete),
        .outcomes = g_new0(Outcome, plan->tasks->len),
        .own_files = list_own_files(plan->manifest, work, results),
        .started_ns = clock_read_ns(CLOCK_REALTIME),
    };
    if (!resolve_recipes(run, results, error) || !(run->store = store_open(work, access, error)) ||
        (access == STORE_WRITE && !store_begin_attempt(run->store, plan->manifest->name, results, error)))
        return NULL;
    run->programs = programs_new(run->store, plan->manifest->project, (const char *const *)run->own_files);
    return take_sources(run, access, error) ? g_steal_pointer(&run) : NULL;
}

void run_free(Run *run)
{
    for (guint i = 0; i < run->tasks->len; i++) {
        run_drop_result(run, run->tasks->pdata[i]);
        g_free(run_outcome(run, run->tasks->pdata[i])->identity);
    }
    g_clear_pointer(&run->programs, programs_free);
    g_clear_pointer(&run->store, store_free);
    g_ptr_array_unref(run->tasks);
    g_hash_table_unref(run->sources);
    g_hash_table_unref(run->resolved);
    cJSON_Delete(run->stencil.identity);
    g_strfreev(run->own_files);
    g_free(run->outcomes);
    g_free(run);
}

const Task *task_rehearsal(const Task *task)
{
    for (guint i = 0; i < task->links->len; i++)
        if (task_link(task, i)->task && task_link(task, i)->task->step == task->step->rehearsal)
            return task_link(task, i)->task;
    return NULL;
}

Json *task_output_files(const Task *task)
{
    Json *files = cJSON_CreateObject();
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        json_add_text(files, task_output(task, i)->name, task_output(task, i)->file);
    return files;
}

Json *run_programs(const Run *run, const Task *task, GError **error)
{
    return run->at_caller ? cJSON_CreateObject() : programs_of_task(run->programs, task, error);
}

bool run_input(const Run *run, const Link *link, const Task *producer, Artifact *out_artifact)
{
    if (link->source) {
        *out_artifact = *(const Artifact *)g_hash_table_lookup(run->sources, link->source);
        out_artifact->file = link->file;
        return true;
    }
    const Artifact *outputs = run_outcome(run, producer)->outputs;
    if (outputs)
        *out_artifact = outputs[task_find_output(producer, link->output)];
    return outputs != NULL;
}

void run_drop_result(Run *run, const Task *task)
{
    Outcome *outcome = run_outcome(run, task);
    g_clear_pointer(&outcome->outputs, g_free);
    g_clear_pointer(&outcome->log, g_free);
    g_clear_pointer(&outcome->message, g_free);
    g_clear_pointer(&outcome->node, g_free);
    g_clear_pointer(&outcome->job, g_free);
    outcome->mismatched = outcome->refused = false;
    outcome->wall_ns = 0;
}

bool run_accept_result(Run *run, const Task *task, const Json *result)
{
    Outcome *outcome = run_outcome(run, task);
    Artifact log;
    if (artifact_from_json(json_get(result, "log"), &log)) {
        log.file = "log";
        outcome->log = g_memdup2(&log, sizeof log);
    }
    outcome->wall_ns = json_int(result, "wall_ns");
    outcome->node = g_strdup(json_text(result, "node"));
    outcome->job = g_strdup(json_text(result, "job"));
    if (json_has(result, "error"))
        return false;

    g_autofree Artifact *outputs = g_new0(Artifact, task->recipe->outputs->len + 1);
    for (guint i = 0; i < task->recipe->outputs->len; i++) {
        if (!artifact_from_json(json_get(json_get(result, "outputs"), task_output(task, i)->name), &outputs[i]))
            return false;
        outputs[i].file = task_output(task, i)->file;
    }
    outcome->outputs = g_steal_pointer(&outputs);
    outcome->refused = json_has(result, "refusal");
    outcome->mismatched = json_has(result, "mismatch");
    outcome->message = g_strdup(json_text(result, outcome->refused ? "refusal" : "mismatch"));
    return true;
}

bool run_reuse_result(Run *run, const Task *task, const Json *result)
{
    const Outcome *outcome = run_outcome(run, task);
    const Json *pins = outcome->pin == PIN_APPLIES ? lock_outputs(run->lock, task->id) : NULL;
    bool usable =
        result && run_accept_result(run, task, result) && (!outcome->log || store_check(run->store, outcome->log));
    for (guint i = 0; usable && i < task->recipe->outputs->len; i++) {
        Digest pinned;
        usable =
            store_check(run->store, &outcome->outputs[i]) && (!json_digest(pins, task_output(task, i)->name, &pinned) ||
                                                              digest_equal(&pinned, &outcome->outputs[i].content));
    }
    if (!usable)
        run_drop_result(run, task);
    return usable;
}

bool run_ended_whole(const Run *run)
{
    for (guint i = 0; i < run->tasks->len; i++)
        if (run_outcome(run, run->tasks->pdata[i])->state == TASK_FAILED)
            return false;
    return !run->interrupted_by;
}

ExitCode run_exit_code(const Run *run)
{
    if (!run_ended_whole(run))
        return EXIT_FAILED;
    bool mismatched = false;
    for (guint i = 0; i < run->tasks->len; i++) {
        const Outcome *outcome = run_outcome(run, run->tasks->pdata[i]);
        if (outcome->refused)
            return EXIT_REFUSED;
        mismatched |= outcome->mismatched;
    }
    return mismatched ? EXIT_FAILED : EXIT_FINE;
}

const char *task_state_name(TaskState state)
{
    static const char *const names[] = { [TASK_RAN] = "ran", [TASK_CACHED] = "cached", [TASK_FAILED] = "failed" };
    return state < G_N_ELEMENTS(names) && names[state] ? names[state] : "skipped";
}
