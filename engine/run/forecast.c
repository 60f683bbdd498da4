#include "engine/run/forecast.h"

#include "engine/run/identity.h"
#include "engine/run/key.h"

static const Field forecast_step_fields[] = {
    { "id", FIELD_TEXT, "The step and its axes.", .required = true },
    { "stage", FIELD_TEXT, "Its stage.", .required = true },
    { "action", FIELD_CHOICE, "'depends': it runs only if a step before it gives another output.", .required = true,
      .choices = (const char *const[]){ "run", "cached", "depends", NULL } },
    { "key", FIELD_DIGEST, "Null until its inputs are known.", .required = true, .nullable = true },
    { "reasons", FIELD_LIST, "What changed since it last ran.", .required = true,
      .element = &(const Field){ "reason", FIELD_TEXT } },
    { 0 },
};

static const Field forecast_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "name", FIELD_TEXT, "The campaign's name.", .required = true },
    { "steps", FIELD_LIST, "In an order in which they could run.", .required = true,
      .element = &(const Field){ "step", FIELD_OBJECT, .fields = forecast_step_fields } },
    { 0 },
};

const Document forecast_document = {
    .name = "plan",
    .help = "What `engine plan --json` prints.",
    .version = 1,
    .value = &(const Field){ "plan", FIELD_OBJECT, .fields = forecast_fields },
};

static void add_reason(const Change *change, void *reasons)
{
    json_add_text(reasons, NULL, change->sentence);
}

static void note_changes(Json *reasons, const Task *task, const Json *before, const Json *now)
{
    g_autoptr(Json) origins = cJSON_CreateObject();
    for (guint i = 0; i < task->links->len; i++) {
        const Link *link = task_link(task, i);
        json_add_text(origins, link->name,
                      link->source ? link->file
                      : link->task ? link->task->id
                                   : link->gathered->name->text);
    }
    identity_compare(before, now, origins, add_reason, reasons);
}

/* The first task that it needs and that would have to run, or NULL. */
static const Task *awaited(const Run *run, const Task *task)
{
    g_autoptr(GPtrArray) needs = task_needs(task);
    for (guint i = 0; i < needs->len; i++)
        if (!run_outcome(run, needs->pdata[i])->outputs)
            return needs->pdata[i];
    return NULL;
}

static const char *reason_never_cached(const Task *task)
{
    if (task_measures(task))
        return "measurements are taken on every run";
    if (task->step->kind->role == ROLE_JUDGE)
        return "it judges every run afresh";
    return task->recipe->cache ? NULL : "it has 'cache: false'";
}

static const char *decide(Run *run, const Task *task, const Json *programs, Json *reasons)
{
    const Task *first_awaited = awaited(run, task);
    const Outcome *outcome = run_outcome(run, task);
    if (!first_awaited)
        key_assign(run, task, NULL); /* its programs have just been found */
    if (reason_never_cached(task)) {
        json_add_text(reasons, NULL, reason_never_cached(task));
        return "run";
    }
    g_autoptr(Json) result = first_awaited ? NULL : index_find_result(run->store->index, &outcome->key);
    if (run_reuse_result(run, task, result))
        return "cached";

    g_autoptr(Json) before = index_find_last_identity(run->store->index, run->plan->manifest->name, task->id);
    g_autoptr(Json) now = key_identity(run, task, programs);
    if (result)
        json_add_text(reasons, NULL, "a stored output is damaged, gone or not the pinned one");
    else if (before)
        note_changes(reasons, task, before, now);
    if (!reasons->child && before && first_awaited) {
        json_add_format(reasons, NULL, "runs if %s gives another output", first_awaited->id);
        return "depends";
    }
    if (!reasons->child)
        json_add_text(reasons, NULL, before ? "its last result was not kept" : "it has not run yet");
    return "run";
}

Json *forecast_new(Run *run, GError **error)
{
    g_autoptr(Json) forecast = document_new(&forecast_document);
    json_add_text(forecast, "name", run->plan->manifest->name);
    Json *steps = json_add_array(forecast, "steps");
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        g_autoptr(Json) programs = programs_of_task(run->programs, task, error);
        if (!programs) {
            fail_prefix(error, "step '%s'", task->id);
            return NULL;
        }
        Json *step = json_add_object(steps, NULL), *reasons = cJSON_CreateArray();
        json_add_text(step, "id", task->id);
        json_add_text(step, "stage", task->step->kind->stage->name);
        json_add_text(step, "action", decide(run, task, programs, reasons));
        const Outcome *outcome = run_outcome(run, task);
        json_add_text(step, "key", outcome->identity ? digest_hex(&outcome->key).text : NULL);
        if (outcome->pin == PIN_OUT_OF_DATE)
            json_add_text(reasons, NULL, "its pin is out of date");
        json_add(step, "reasons", reasons);
    }
    return g_steal_pointer(&forecast);
}
