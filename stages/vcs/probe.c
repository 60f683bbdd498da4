#include "stages/vcs/probe.h"

#include "engine/base/files.h"
#include "engine/campaign/record.h"
#include "stages/measure/judge/gate.h"
#include "stages/stages.h"
#include "stages/vcs/git_revision.h"

#define CAMPAIGNS_FOLDER "bisect"
/* Put into a var to see which step's revision it ends up in. */
#define MARKER "engine-bisect-marker"

enum {
    EARLIER_CAMPAIGNS_KEPT = 50,
};

void prober_clear(Prober *prober)
{
    g_clear_pointer(&prober->settings, g_ptr_array_unref);
    g_free(prober->repository);
    cJSON_Delete(prober->good);
    cJSON_Delete(prober->bad);
}

void probe_clear(Probe *probe)
{
    g_clear_pointer(&probe->reason, g_free);
    g_clear_pointer(&probe->campaign, g_free);
}

static Plan *plan_with(const Prober *prober, const char *var, const char *value, GError **error)
{
    g_autofree char *setting = g_strconcat(var, "=", value, NULL);
    g_autoptr(GPtrArray) settings = g_ptr_array_new();
    g_ptr_array_extend(settings, prober->settings, NULL, NULL);
    g_ptr_array_add(settings, setting);
    g_ptr_array_add(settings, NULL);
    Manifest *manifest =
        manifest_load(prober->cli->registry, prober->cli->arguments[0], (char **)settings->pdata, error);
    return manifest ? plan_new(manifest, error) : NULL;
}

static bool is_gate(const Task *task)
{
    return task->step->kind->stage == &stage_publish_gate;
}

/* The gates, or those among what --only selects, with all that they need. */
static GPtrArray *select_gated(const Prober *prober, const Plan *plan, GError **error)
{
    g_autoptr(GPtrArray) selected = plan_select(plan, prober->request->only, error);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; selected && i < selected->len; i++)
        if (is_gate(selected->pdata[i]))
            g_strv_builder_add(builder, ((const Task *)selected->pdata[i])->id);
    g_auto(GStrv) gates = g_strv_builder_end(builder);
    if (selected && !gates[0])
        fail_usage(error, "there is no publish-gate step to tell good commits from bad ones");
    return gates[0] ? plan_select(plan, gates, error) : NULL;
}

/* That of the step whose revision the var is. */
static char *repository_of_var(const Prober *prober, const char *var, GError **error)
{
    g_autoptr(Plan) plan = plan_with(prober, var, MARKER, error);
    g_autoptr(GPtrArray) tasks = plan ? select_gated(prober, plan, error) : NULL;
    for (guint i = 0; tasks && i < tasks->len; i++)
        if (text_is(git_revision_of_task(tasks->pdata[i]), MARKER))
            return g_strdup(git_revision_repository(tasks->pdata[i]));
    if (tasks)
        fail_usage(error, "'%s' is not the revision of an ingest/git-revision step that a gate needs", var);
    return NULL;
}

static Json *find_commit(const Prober *prober, const Plan *plan, const char *repository, const char *revision,
                         GError **error)
{
    Occasion occasion = { prober->cli->results, plan->manifest->name, plan->tasks };
    return git_revision_find(repository, revision, &occasion, error);
}

static bool was_set(const Prober *prober, const char *var)
{
    g_autofree char *start = g_strconcat(var, "=", NULL);
    for (char **setting = prober->request->settings; setting && *setting; setting++)
        if (g_str_has_prefix(*setting, start))
            return true;
    return false;
}

/* A default such as HEAD~1 may already have the regression, and against it the bad commit would pass. */
static bool is_too_late(const Prober *prober, const char *var, const char *repository, const char *id)
{
    g_autoptr(Json) between =
        was_set(prober, var) ? NULL : git_revision_range(repository, json_text(prober->good, "commit"), id, NULL);
    return between != NULL;
}

static bool hold_var(Prober *prober, const Plan *plan, const char *var, const char *revision, GError **error)
{
    g_autofree char *repository = repository_of_var(prober, var, NULL);
    if (!repository)
        return true;
    g_autoptr(Json) commit = find_commit(prober, plan, repository, revision, error);
    if (!commit)
        return fail_prefix(error, "var '%s'", var);
    bool too_late = is_too_late(prober, var, repository, json_text(commit, "commit"));
    const char *id = json_text(too_late ? prober->good : commit, "commit");
    fprintf(stderr, "bisect: %s stays at %.12s%s\n", var, id,
            too_late ? ", the good commit, as its default is later than that" : "");
    g_ptr_array_add(prober->settings, g_strconcat(var, "=", id, NULL));
    return true;
}

static bool hold_other_vars(Prober *prober, const Plan *plan, GError **error)
{
    const Node *vars = plan->manifest->vars;
    for (guint i = 0; i < node_length(vars); i++) {
        const char *var = node_key(vars, i)->text, *value = node_value(vars, i)->text;
        if (value && !text_is(var, prober->var) && !hold_var(prober, plan, var, value, error))
            return false;
    }
    return true;
}

/* Ids sort by time. What cannot be removed only takes up space. */
static void prune_campaigns(const char *work, const char *name)
{
    g_autofree char *folder = g_build_filename(work, CAMPAIGNS_FOLDER, name, NULL);
    g_autoptr(GPtrArray) ids = folder_names(folder);
    for (guint i = ids->len, newer = 0; i-- > 0;) {
        const char *id = ids->pdata[i];
        g_autofree char *path = g_build_filename(folder, id, NULL);
        if (g_ascii_isdigit(*id) && newer++ >= EARLIER_CAMPAIGNS_KEPT)
            path_remove(path, NULL);
    }
}

bool prober_init(Prober *prober, Cli *cli, const Request *request, const char *var, const char *good, const char *bad,
                 GError **error)
{
    *prober = (Prober){ cli, request, var, g_ptr_array_new_with_free_func(g_free) };
    for (char **setting = request->settings; setting && *setting; setting++)
        g_ptr_array_add(prober->settings, g_strdup(*setting));
    if (!node_get(request->plan->manifest->vars, var)) {
        g_autoptr(GPtrArray) names = node_key_names(request->plan->manifest->vars);
        g_autofree char *suggestion = names_suggest(names, var);
        return fail_usage(error, "--var: unknown var '%s'%s", var, suggestion);
    }
    if (!(prober->repository = repository_of_var(prober, var, error)))
        return false;
    if (!(prober->bad = find_commit(prober, request->plan, prober->repository, bad, error)))
        return fail_prefix(error, "--bad");
    g_autoptr(Plan) plan = plan_with(prober, var, json_text(prober->bad, "commit"), error);
    if (!plan || !(prober->good = find_commit(prober, plan, prober->repository, good, error)))
        return fail_prefix(error, "--good");
    prune_campaigns(cli->work, plan->manifest->name);
    return hold_other_vars(prober, plan, error);
}

static void note_outcome(Probe *probe, ProbeOutcome outcome, const char *step, const char *reason)
{
    if (outcome <= probe->outcome)
        return;
    probe->outcome = outcome;
    g_free(probe->reason);
    probe->reason = g_strdup_printf("%s: %.*s", step, (int)strcspn(reason, "\n"), reason);
}

static ProbeOutcome outcome_of_cause(const char *cause)
{
    if (text_is(cause, CAUSE_REGRESSED))
        return PROBE_REGRESSED;
    return text_is(cause, CAUSE_UNRESOLVED) ? PROBE_UNRESOLVED : PROBE_WRONG;
}

static bool read_task(const Run *run, const Task *task, Probe *probe, GError **error)
{
    const Outcome *outcome = run_outcome(run, task);
    if (outcome->state == TASK_FAILED)
        note_outcome(probe, PROBE_FAILED, task->id, outcome->message);
    else if (outcome->refused && !is_gate(task))
        note_outcome(probe, PROBE_UNRESOLVED, task->id, outcome->message);
    if (!outcome->refused || !is_gate(task))
        return true;
    g_autofree char *path = object_path(run->store->path, &outcome->outputs[task_find_output(task, "verdict")]);
    g_autoptr(Json) verdict = json_read_file(path, error);
    json_each (refusal, json_get(verdict, "refusals")) {
        const char *reason = json_text(refusal, "reason"), *step = json_text(refusal, "step");
        note_outcome(probe, outcome_of_cause(json_text(refusal, "cause")), step ? step : task->id, reason);
    }
    return verdict != NULL;
}

bool probe_run(const Prober *prober, const char *commit, Probe *out_probe, GError **error)
{
    Cli *cli = prober->cli;
    g_autoptr(Plan) plan = plan_with(prober, prober->var, commit, error);
    g_autoptr(GPtrArray) tasks = plan ? select_gated(prober, plan, error) : NULL;
    if (!tasks || !plan_check_kinds(tasks, prober->request->switches, error))
        return false;
    g_autofree char *results = g_build_filename(cli->work, CAMPAIGNS_FOLDER, NULL);
    g_autoptr(Run) run = request_open_run(&(Request){ .plan = plan, .tasks = tasks, .lock = prober->request->lock },
                                          cli, STORE_WRITE, error);
    if (!run || !record_check_folder(results, plan->manifest->name, error) ||
        !scheduler_run(run, &(Schedule){ .slots = prober->request->slots }, error))
        return false;
    if ((cli->signal = run->interrupted_by))
        return fail(error, "interrupted");
    for (guint i = 0; i < tasks->len; i++)
        if (!read_task(run, tasks->pdata[i], out_probe, error))
            return false;
    g_autoptr(Json) record = NULL;
    if (!(out_probe->campaign = record_write(run, results, &record, error)))
        return false;
    attempt_succeed(run->store->attempt);
    return true;
}
