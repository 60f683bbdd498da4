#include "engine/run/job.h"

#include "engine/run/key.h"

static bool add_artifact(const Run *run, const Link *link, const Task *producer, Json *parent, const char *name,
                         GError **error)
{
    Artifact artifact;
    if (!run_input(run, link, producer, &artifact) || !store_has(run->store, &artifact))
        return fail(error, "the stored input '%s' was damaged or removed during this run; the next run makes it again",
                    link->name);
    Json *described = json_add(parent, name, artifact_to_json(&artifact));
    if (artifact.read_once)
        json_add_bool(described, "read_once", true);
    return true;
}

static bool add_input(const Run *run, const Link *link, Json *inputs, GError **error)
{
    if (!link->gathered)
        return add_artifact(run, link, link->task, inputs, link->name, error);
    Json *gather = json_add_object(inputs, link->name);
    Digest digest;
    if (key_of_gather(run, link, true, &digest))
        json_add_digest(gather, "sha256", &digest);
    Json *entries = json_add_object(gather, "entries");
    for (guint i = 0; i < link->gathered->tasks->len; i++) {
        const Task *producer = link->gathered->tasks->pdata[i];
        if (!add_artifact(run, link, producer, entries, producer->entry, error))
            return false;
    }
    return true;
}

static void add_path(Json *variables, const char *side, const char *name, const char *file)
{
    g_autofree char *path = task_relative_path(side, name, file);
    if (is_identifier(name))
        json_add_text(variables, name, path);
}

Json *job_variables(const Task *task)
{
    Json *variables = task_axes(task);
    json_add_all(variables, task->recipe->vars);
    for (guint i = 0; i < task->links->len; i++)
        add_path(variables, "in", task_link(task, i)->name, task_link(task, i)->file);
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        add_path(variables, "out", task_output(task, i)->name, task_output(task, i)->file);
    json_add_all(variables, task->recipe->env);
    return variables;
}

static void add_names(Json *object, const Task *task, const Kind *kind)
{
    json_add_text(object, "id", task->id);
    json_add_text(object, "stage", kind->stage->name);
    json_add_text(object, "kind", kind->name);
    json_add(object, "axes", task_axes(task));
}

static void add_judged(const Run *run, Json *list, const Task *task)
{
    Json *judged = json_add_object(list, NULL);
    add_names(judged, task, task->step->kind);
    json_add_text(judged, "mismatch", run_outcome(run, task)->mismatched ? run_outcome(run, task)->message : NULL);
    Json *files = json_add_array(judged, "files");
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        json_add_text(files, NULL, task_output(task, i)->name);
    for (guint i = 0; i < task->links->len; i++)
        if (task_link(task, i)->task && task_link(task, i)->task->step == task->step->rehearsal)
            json_add_text(files, NULL, task_link(task, i)->name);
}

static void add_recipe(const Run *run, Json *job, const Task *task)
{
    const PlanStep *step = task->step;
    const Kind *kind = step->target ? step->target->kind : step->kind;
    add_names(job, task, kind);
    json_add_copy(job, "fields", step->target ? task->recipe->rehearsed_fields : task->recipe->fields);
    if (step->target)
        json_add_copy(job, "rehearsal_fields", task->recipe->fields);
    json_add_bool(job, "alone", task_measures(task));
    json_add_bool(job, "reads_in_place", kind->reads_in_place);
    json_add_int(job, "timeout_ns", task->recipe->timeout_ns);

    Json *env = json_add(job, "env", job_variables(task));
    if (!json_has(env, "PATH"))
        json_add_text(env, "PATH", programs_search_path(task));
    json_add(job, "outputs", task_output_files(task));
    Json *judged = json_add_array(job, "judged");
    for (guint i = 0; i < step->judges->len; i++) {
        const PlanStep *other = step->judges->pdata[i];
        for (guint j = 0; j < other->tasks->len; j++)
            add_judged(run, judged, other->tasks->pdata[j]);
    }
}

static void add_judges(const Run *run, Json *job, const Task *task)
{
    Json *judges = json_add_array(job, "judges");
    for (guint i = 0; i < run->plan->steps->len; i++) {
        const PlanStep *judge = run->plan->steps->pdata[i];
        for (guint j = 0; j < judge->tasks->len && g_ptr_array_find(judge->judges, task->step, NULL); j++)
            json_add_copy(judges, NULL, ((const Task *)judge->tasks->pdata[j])->recipe->fields);
    }
}

Json *job_new(const Run *run, const Task *task, const Json *programs, int threads, GError **error)
{
    g_autoptr(Json) job = cJSON_CreateObject();
    add_recipe(run, job, task);
    json_add_int(job, "threads", threads);
    if (task_measures(task))
        add_judges(run, job, task);
    if (run_resolved(run, task))
        json_add_copy(job, "resolved", run_resolved(run, task));
    if (run->at_caller)
        json_add_text(job, "caller_folder", run->plan->manifest->project);
    json_add_copy(job, "programs", programs);
    if (run_outcome(run, task)->pin == PIN_APPLIES) {
        json_add_copy(job, "pins", lock_outputs(run->lock, task->id));
        json_add_bool(job, "second_trial", run->writes_lock);
    }
    Json *inputs = json_add_object(job, "inputs");
    for (guint i = 0; i < task->links->len; i++)
        if (!add_input(run, task_link(task, i), inputs, error))
            return NULL;
    return g_steal_pointer(&job);
}

void job_add_place(const Run *run, const Task *task, Json *job)
{
    const Task *rehearsal = task_rehearsal(task);
    Json *place = json_add_object(job, "place");
    json_add_text(place, "step", (task->step->target ? task->step->target : task->step)->name->text);
    json_add_digest(place, "key", &run_outcome(run, task)->key);
    json_add_text(place, "rehearsal", rehearsal ? rehearsal->id : NULL);
    json_add_text(place, "node", rehearsal ? run_outcome(run, rehearsal)->node : NULL);
}
