#include "engine/plan/planner.h"

#include <errno.h>
#include <sys/stat.h>

/* "./" has no name of its own, and that of the folder would change when the project moves. */
static const char *source_file_name(NodePool *pool, const char *written, const char *input)
{
    g_autofree char *name = g_path_get_basename(written);
    return text_is(name, ".") || text_is(name, "..") || text_is(name, "/") ? input : node_pool_text(pool, name);
}

static bool link_source(Plan *plan, Task *task, const char *name, const Node *node, GError **error)
{
    NodePool *pool = plan->manifest->pool;
    g_autofree char *path = scope_path(node);
    struct stat status;
    if (!plan->manifest->restored && stat(path, &status) < 0)
        return fail_at(error, &node->where, "cannot read '%s' for '%s': %s", node->text, name, g_strerror(errno));
    Link link = { name, source_file_name(pool, node->text, name), .source = node_pool_text(pool, path) };
    g_array_append_val(task->links, link);
    return true;
}

bool links_add_sources(Plan *plan, Task *task, const Node *sources, GError **error)
{
    for (guint i = 0; i < node_length(sources); i++) {
        g_autofree char *name = g_strconcat(".", node_key(sources, i)->text, NULL);
        if (!link_source(plan, task, node_pool_text(plan->manifest->pool, name), node_value(sources, i), error))
            return false;
    }
    return true;
}

static bool link_input(Plan *plan, Task *task, Scope *scope, const Node *key, const Node *value, bool gathers,
                       GError **error)
{
    Reference reference;
    if (!graph_read_reference(plan, scope, key, value, &reference, error))
        return false;
    if (!reference.step)
        return gathers ? fail_expected(error, reference.node, key->text, "STEP.OUTPUT")
                       : link_source(plan, task, key->text, reference.node, error);
    if (!g_ptr_array_find(gathers ? task->step->needs : task->step->inherits, reference.step, NULL))
        return fail_at(error, &value->where, "an axis can give an input a path, but not the output of a step");

    const Task *producer = gathers ? reference.step->tasks->pdata[0] : matrix_match(reference.step, task);
    const Output *output =
        recipe_need_output(producer->recipe, reference.step, reference.output, &reference.node->where, error);
    if (!output)
        return false;
    Link link = gathers ? (Link){ key->text, .gathered = reference.step, .output = output->name }
                        : (Link){ key->text, output->file, .task = producer, .output = output->name };
    g_array_append_val(task->links, link);
    return true;
}

static bool check_port(const Kind *kind, const Node *key, bool gathers, GError **error)
{
    if (port_find(kind->inputs, key->text))
        return !gathers || fail_at(error, &key->where, "'%s' takes one input, not a gather", key->text);
    if (kind->takes_any_input)
        return true;
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const Port *port = kind->inputs; port && port->name; port++)
        g_ptr_array_add(known, (void *)port->name);
    return fail_unknown(error, &key->where, "input", key->text, known);
}

static bool link_written_inputs(Plan *plan, Task *task, Scope *scope, GError **error)
{
    const PlanStep *owner = task->step->target ? task->step->target : task->step;
    for (int gathers = 0; gathers <= 1; gathers++) {
        const Node *inputs = graph_inputs(task->step, gathers ? "gather" : "inputs");
        for (guint i = 0; i < node_length(inputs); i++) {
            const Node *key = node_key(inputs, i);
            if (node_get(scope->axes, key->text) || (gathers && node_get(graph_inputs(owner, "inputs"), key->text)))
                return fail_at(error, &key->where, "'%s' already names an axis or input of this step", key->text);
            if (!manifest_check_variable(key, "an input", error) || !check_port(owner->kind, key, gathers, error) ||
                !link_input(plan, task, scope, key, node_value(inputs, i), gathers, error))
                return false;
        }
    }
    for (const Port *port = owner->kind->inputs; port && port->name; port++)
        if (!port->optional && !node_get(graph_inputs(owner, "inputs"), port->name))
            return fail_at(error, &owner->name->where, "step '%s' needs the input '%s'. %s", owner->name->text,
                           port->name, port->help);
    return true;
}

/* The names hold a dot, which sets them apart from what a manifest can call an input. */
static void link_all_outputs(Plan *plan, Task *task, const Task *producer, const char *prefix)
{
    for (guint i = 0; i < producer->recipe->outputs->len; i++) {
        const Output *output = task_output(producer, i);
        g_autofree char *name = g_strconcat(prefix, ".", output->name, NULL);
        Link link = { node_pool_text(plan->manifest->pool, name), output->file, .task = producer,
                      .output = output->name };
        g_array_append_val(task->links, link);
    }
}

static void link_judged(Plan *plan, Task *task, const Task *judged)
{
    link_all_outputs(plan, task, judged, judged->id);
    const PlanStep *rehearsal = judged->step->rehearsal;
    if (rehearsal) {
        g_autofree char *prefix = g_strconcat(judged->id, ".", rehearsal->kind->stage->name, NULL);
        link_all_outputs(plan, task, matrix_match(rehearsal, judged), prefix);
    }
}

bool links_make(Plan *plan, Task *task, Scope *scope, GError **error)
{
    const PlanStep *step = task->step;
    if (!link_written_inputs(plan, task, scope, error))
        return false;
    if (step->rehearsal)
        link_all_outputs(plan, task, matrix_match(step->rehearsal, task), step->rehearsal->kind->stage->name);
    for (guint i = 0; i < step->judges->len; i++) {
        const PlanStep *judged = step->judges->pdata[i];
        for (guint j = 0; j < judged->tasks->len; j++)
            link_judged(plan, task, judged->tasks->pdata[j]);
    }
    return true;
}
