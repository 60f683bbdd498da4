#include "engine/plan/planner.h"

static void task_free(void *data)
{
    Task *task = data;
    g_free(task->values);
    g_array_unref(task->links);
    g_free(task);
}

static bool follows_only_deterministic(const Task *task)
{
    g_autoptr(GPtrArray) needs = task_needs(task);
    for (guint i = 0; i < needs->len; i++)
        if (!((const Task *)needs->pdata[i])->deterministic)
            return false;
    return true;
}

static bool complete_tasks(Plan *plan, const PlanStep *step, GError **error)
{
    Node *values = node_new(plan->manifest->pool, NODE_MAP, step->name->where, NULL);
    const Recipe *shared = NULL;
    for (guint i = 0; i < step->tasks->len; i++) {
        Task *task = step->tasks->pdata[i];
        matrix_fill_values(task, values);
        Scope scope = manifest_scope(plan->manifest);
        scope.axes = values;
        if (!links_make(plan, task, &scope, error))
            return false;
        task->recipe = shared;
        if (!shared) {
            Recipe *recipe = recipe_new(plan, task, &scope, error);
            if (!recipe)
                return false;
            g_ptr_array_add(plan->recipes, recipe);
            task->recipe = recipe;
            shared = scope.varies ? NULL : recipe;
        }
        if (!links_add_sources(plan, task, task->recipe->sources, error))
            return false;
        task->deterministic = task->recipe->deterministic && follows_only_deterministic(task);
    }
    return true;
}

/* A run resolves a rehearsal as the step that it rehearses, so its own kind is asked here. */
static bool resolve_rehearsals(const Plan *plan, GError **error)
{
    const Occasion occasion = { NULL, plan->manifest->name, plan->tasks };
    for (guint i = 0; i < plan->tasks->len; i++) {
        const Task *task = plan->tasks->pdata[i];
        const Kind *kind = task->step->kind;
        Json *fields = task->recipe->fields;
        if (!task->step->target || !kind->resolve || !task->recipe->sources || json_has(fields, RESOLVED_FIELD))
            continue;
        Json *resolved = kind->resolve(kind, fields, &occasion, error);
        if (!resolved)
            return fail_prefix(error, "step '%s'", task->id);
        json_add(fields, RESOLVED_FIELD, resolved);
    }
    return true;
}

Plan *plan_new(Manifest *manifest, GError **error)
{
    g_autoptr(Plan) plan = g_new(Plan, 1);
    *plan = (Plan){
        .manifest = manifest,
        .steps_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, plan_step_free),
        .steps = g_ptr_array_new(),
        .tasks = g_ptr_array_new_with_free_func(task_free),
        .recipes = g_ptr_array_new_with_free_func(recipe_free),
        .inputs_origin = node_pool_origin(manifest->pool, manifest->path, "/"),
    };
    if (!graph_build(plan, error))
        return NULL;
    for (guint i = 0; i < plan->steps->len; i++)
        if (!matrix_expand(plan, plan->steps->pdata[i], error) || !complete_tasks(plan, plan->steps->pdata[i], error))
            return NULL;
    bool sound = manifest->restored || (plan_check_kinds(plan->tasks, NULL, error) && resolve_rehearsals(plan, error));
    return sound ? g_steal_pointer(&plan) : NULL;
}

void plan_free(Plan *plan)
{
    g_ptr_array_unref(plan->recipes);
    g_ptr_array_unref(plan->tasks);
    g_ptr_array_unref(plan->steps);
    g_hash_table_unref(plan->steps_by_name);
    manifest_free(plan->manifest);
    g_free(plan);
}

void task_restore_resolved(const Task *task, const Json *identity)
{
    const Json *resolved = json_get(json_get(identity, "fields"), RESOLVED_FIELD);
    if (task->step->target && resolved && !json_has(task->recipe->fields, RESOLVED_FIELD))
        json_add_copy(task->recipe->fields, RESOLVED_FIELD, resolved);
}

bool plan_check_kinds(const GPtrArray *tasks, const GPtrArray *switches, GError **error)
{
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = tasks->pdata[i];
        const Kind *kind = task->step->kind;
        g_autoptr(GError) cause = NULL;
        if (kind->check && !kind->check(task->recipe->fields, switches, &cause))
            return fail_at(error, &task->step->name->where, "step '%s': %s", task->id, cause->message);
    }
    return true;
}

static bool mark_named(const Plan *plan, const char *name, bool *wanted, GError **error)
{
    bool found = false;
    g_autoptr(GPtrArray) known = node_key_names(plan->manifest->steps);
    for (guint i = 0; i < plan->tasks->len; i++) {
        const Task *task = plan->tasks->pdata[i];
        if (text_is(task->id, name) || text_is(task->step->name->text, name))
            wanted[i] = found = true;
        if (strchr(name, '['))
            g_ptr_array_add(known, (void *)task->id);
    }
    g_autofree char *suggestion = found ? NULL : names_suggest(known, name);
    return found || fail_usage(error, "--only: unknown step '%s'%s", name, suggestion);
}

GPtrArray *plan_select(const Plan *plan, char *const *only, GError **error)
{
    g_autofree bool *wanted = g_new0(bool, plan->tasks->len);
    for (char *const *name = only; name && *name; name++)
        if (!mark_named(plan, *name, wanted, error))
            return NULL;
    for (guint i = plan->tasks->len; only && i-- > 0;) {
        g_autoptr(GPtrArray) needs = wanted[i] ? task_needs(plan->tasks->pdata[i]) : NULL;
        for (guint j = 0; needs && j < needs->len; j++)
            wanted[((const Task *)needs->pdata[j])->index] = true;
    }
    GPtrArray *tasks = g_ptr_array_new();
    for (guint i = 0; i < plan->tasks->len; i++)
        if (!only || wanted[i])
            g_ptr_array_add(tasks, plan->tasks->pdata[i]);
    return tasks;
}

int task_find_output(const Task *task, const char *name)
{
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        if (text_is(task_output(task, i)->name, name))
            return (int)i;
    return -1;
}

GPtrArray *task_needs(const Task *task)
{
    GPtrArray *needs = g_ptr_array_new();
    for (guint i = 0; i < task->links->len; i++) {
        const Link *link = task_link(task, i);
        if (link->task)
            g_ptr_array_add(needs, (void *)link->task);
        else if (link->gathered)
            g_ptr_array_extend(needs, link->gathered->tasks, NULL, NULL);
    }
    /* A judged step may have no output to link to. */
    for (guint i = 0; i < task->step->judges->len; i++)
        g_ptr_array_extend(needs, ((const PlanStep *)task->step->judges->pdata[i])->tasks, NULL, NULL);
    return needs;
}

bool task_ingests(const Task *task)
{
    for (const Field *field = task->step->kind->fields; field && field->name; field++)
        if (field->type == FIELD_PATH && json_has(task->recipe->fields, field->name))
            return task->links->len == 0;
    return false;
}

Json *task_axes(const Task *task)
{
    Json *axes = cJSON_CreateObject();
    for (guint i = 0; i < task->step->axes->len; i++)
        json_add_text(axes, ((const Axis *)task->step->axes->pdata[i])->name->text, task->values[i]->text);
    return axes;
}

Json *task_origins(const Task *task)
{
    Json *origins = cJSON_CreateObject();
    for (guint i = 0; i < task->links->len; i++) {
        const Link *link = task_link(task, i);
        if (!link->source)
            json_add_format(origins, link->name, "%s.%s", link->task ? link->task->id : link->gathered->name->text,
                            link->output);
    }
    return origins;
}

char *task_relative_path(const char *side, const char *name, const char *file)
{
    return g_strconcat("../", side, "/", name, file ? "/" : NULL, file, NULL);
}
