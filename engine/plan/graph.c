#include "engine/manifest/bind.h"
#include "engine/manifest/step_fields.h"
#include "engine/plan/planner.h"

void plan_step_free(void *data)
{
    PlanStep *step = data;
    g_ptr_array_unref(step->needs);
    g_ptr_array_unref(step->inherits);
    g_ptr_array_unref(step->judges);
    g_ptr_array_unref(step->axes);
    g_ptr_array_unref(step->tasks);
    g_free(step);
}

/* A member that must be one scalar. Leaves `out_node` alone if it is absent. */
static bool read_word(const Plan *plan, const Node *body, const char *key, const Node **out_node, GError **error)
{
    const Node *node = node_get(body, key);
    Scope scope = manifest_scope(plan->manifest);
    if (!node)
        return true;
    if (!(node = scope_resolve(&scope, node, error)))
        return false;
    *out_node = node;
    return node->type == NODE_SCALAR || fail_expected(error, node, key, "one name");
}

static bool fail_without_stage(const PlanStep *step, const GPtrArray *stages, GError **error)
{
    for (guint i = 0; i < node_length(step->body); i++) {
        const Node *key = node_key(step->body, i);
        if (name_is_near("stage", key->text))
            return fail_at(error, &key->where, "unknown key '%s'; did you mean 'stage'?", key->text);
    }
    g_autofree char *all = names_join(stages, ", ");
    return fail_at(error, &step->name->where, "step '%s' has no 'stage'; expected one of %s", step->name->text, all);
}

static bool find_stage(const Plan *plan, const PlanStep *step, const Stage **out_stage, GError **error)
{
    const Node *name = NULL;
    if (!read_word(plan, step->body, "stage", &name, error))
        return false;
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const Stage *const *stage = plan->manifest->registry->stages; *stage; stage++) {
        *out_stage = *stage;
        if (name && text_is((*stage)->name, name->text))
            return true;
        g_ptr_array_add(known, (void *)(*stage)->name);
    }
    if (name)
        fail_unknown(error, &name->where, "stage", name->text, known);
    else
        fail_without_stage(step, known, error);
    return false;
}

static bool find_kind(const Plan *plan, PlanStep *step, GError **error)
{
    const Stage *stage = NULL;
    const Node *name = NULL;
    if (!find_stage(plan, step, &stage, error) || !read_word(plan, step->body, "kind", &name, error))
        return false;
    step->kind = registry_find_kind(plan->manifest->registry, stage->name, name ? name->text : stage->default_kind);
    if (step->kind)
        return true;

    g_autoptr(GPtrArray) kinds = registry_kinds(plan->manifest->registry);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (guint i = 0; i < kinds->len; i++) {
        const Kind *kind = kinds->pdata[i];
        if (kind->stage == stage && kind->name)
            g_ptr_array_add(known, (void *)kind->name);
    }
    g_autofree char *what = g_strdup_printf("%s kind", stage->name);
    return fail_unknown(error, name ? &name->where : &step->body->where, what, name ? name->text : stage->default_kind,
                        known);
}

static bool add_step(Plan *plan, const Node *name, const Node *body, GError **error)
{
    PlanStep *step = g_new0(PlanStep, 1);
    *step = (PlanStep){
        .name = name,
        .body = body,
        .needs = g_ptr_array_new(),
        .inherits = g_ptr_array_new(),
        .judges = g_ptr_array_new(),
        .axes = g_ptr_array_new(),
        .tasks = g_ptr_array_new(),
    };
    g_hash_table_insert(plan->steps_by_name, (void *)name->text, step);
    if (body->type != NODE_MAP)
        return fail_expected(error, body, name->text, "a map with the step's fields");
    return manifest_check_name(name, "step", error) && find_kind(plan, step, error) &&
           bind_check_keys(body, name->text, step_tables(step->kind).tables, error);
}

static PlanStep *find_step(const Plan *plan, const char *name, const Where *where, GError **error)
{
    PlanStep *step = g_hash_table_lookup(plan->steps_by_name, name);
    if (!step) {
        g_autoptr(GPtrArray) known = node_key_names(plan->manifest->steps);
        fail_unknown(error, where, "step", name, known);
    }
    return step;
}

static bool is_path(const char *text)
{
    return *text == '/' || g_str_has_prefix(text, "./") || g_str_has_prefix(text, "../") || text_is(text, ".") ||
           text_is(text, "..");
}

bool graph_read_reference(const Plan *plan, Scope *scope, const Node *key, const Node *value, Reference *out_reference,
                          GError **error)
{
    static const char expected[] = "STEP.OUTPUT, or a path that starts with ./ ../ or /";
    const Node *node = scope_resolve(scope, value, error);
    if (!node)
        return false;
    *out_reference = (Reference){ node };
    if (node->type != NODE_SCALAR)
        return fail_expected(error, node, key->text, expected);
    if (is_path(node->text) || (node != value && strchr(node->text, '/')))
        return true;
    const char *dot = strrchr(node->text, '.');
    g_autofree char *name = g_strndup(node->text, dot ? (size_t)(dot - node->text) : 0);
    g_autofree char *path = scope_path(node);
    bool is_step = g_hash_table_contains(plan->steps_by_name, name);
    if (!is_step && *node->text && g_file_test(path, G_FILE_TEST_EXISTS))
        return node != value || fail_at(error, &node->where, "'%s' is not STEP.OUTPUT; for the file, write ./%s",
                                        node->text, node->text);
    if (!dot || strchr(node->text, '/'))
        return fail_expected(error, node, key->text, expected);
    out_reference->step = find_step(plan, name, &node->where, error);
    out_reference->output = dot + 1;
    return out_reference->step != NULL;
}

const Node *graph_inputs(const PlanStep *step, const char *field)
{
    return node_get((step->target ? step->target : step)->body, field);
}

static bool connect_inputs(const Plan *plan, PlanStep *step, const char *field, GError **error)
{
    const Node *inputs = graph_inputs(step, field);
    if (inputs && inputs->type != NODE_MAP && !inputs->blank)
        return fail_expected(error, inputs, field, "a map from names to STEP.OUTPUT or paths");
    for (guint i = 0; i < node_length(inputs); i++) {
        /* What an axis names is known only for each instance, so it can only be a path. */
        g_autofree char *name = scope_reference(node_value(inputs, i));
        if (name && (!node_get(plan->manifest->vars, name) || node_get(graph_inputs(step, "each"), name)))
            continue;
        Scope scope = manifest_scope(plan->manifest);
        Reference reference;
        if (!graph_read_reference(plan, &scope, node_key(inputs, i), node_value(inputs, i), &reference, error))
            return false;
        if (reference.step)
            g_ptr_array_add(step->needs, reference.step);
        if (reference.step && text_is(field, "inputs"))
            g_ptr_array_add(step->inherits, reference.step);
    }
    return true;
}

static bool connect_rehearsal(PlanStep *step, PlanStep *target, const Node *name, GError **error)
{
    if (!target->kind->stage->measures || target->kind->role != ROLE_ORDINARY)
        return fail_at(error, &name->where, "'of' must name a step that times something, but '%s' is a %s step",
                       name->text, target->kind->stage->name);
    if (target->rehearsal)
        return fail_at(error, &name->where, "step '%s' already has the %s step '%s'", name->text,
                       step->kind->stage->name, target->rehearsal->name->text);
    step->target = target;
    target->rehearsal = step;
    g_ptr_array_add(target->needs, step);
    return true;
}

static bool connect_of(const Plan *plan, PlanStep *step, GError **error)
{
    const Node *of = node_get(step->body, "of");
    if (!of)
        return fail_at(error, &step->name->where, "step '%s' has no 'of': the steps that it is about",
                       step->name->text);
    Scope scope = manifest_scope(plan->manifest);
    g_autoptr(GPtrArray) names = scope_resolve_items(&scope, of, error);
    if (!names)
        return false;
    bool rehearses = step->kind->role == ROLE_REHEARSAL;
    if (names->len == 0 || (rehearses && names->len > 1))
        return fail_expected(error, of, "of", rehearses ? "the name of one step" : "at least one step's name");
    for (guint i = 0; i < names->len; i++) {
        const Node *name = names->pdata[i];
        if (name->type != NODE_SCALAR)
            return fail_expected(error, name, "of", "names of steps");
        PlanStep *other = find_step(plan, name->text, &name->where, error);
        if (!other)
            return false;
        if (rehearses)
            return connect_rehearsal(step, other, name, error);
        if (g_ptr_array_find(step->judges, other, NULL))
            return fail_at(error, &name->where, "'%s' is listed twice", name->text);
        g_ptr_array_add(step->judges, other);
        g_ptr_array_add(step->needs, other);
    }
    return true;
}

typedef struct {
    PlanStep *step;
    guint next_need;
} Visit;

static bool fail_cycle(const GArray *path, const PlanStep *again, GError **error)
{
    g_autoptr(GString) cycle = g_string_new(NULL);
    for (guint i = 0; i < path->len; i++) {
        const PlanStep *step = g_array_index(path, Visit, i).step;
        if (step == again || cycle->len > 0)
            g_string_append_printf(cycle, "%s -> ", step->name->text);
    }
    return fail_at(error, &again->name->where, "the steps form a cycle: %s%s", cycle->str, again->name->text);
}

/* Depth first without recursion, as a chain may be very long. `placed` says of each step seen whether it is done. */
static bool place(Plan *plan, PlanStep *first, GHashTable *placed, GError **error)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(Visit));
    for (PlanStep *next = first;;) {
        void *done = NULL;
        if (next && !g_hash_table_lookup_extended(placed, next, NULL, &done)) {
            g_hash_table_insert(placed, next, NULL);
            g_array_append_vals(path, &(Visit){ next }, 1);
        } else if (next && !done) {
            return fail_cycle(path, next, error);
        }
        if (path->len == 0)
            return true;
        Visit *visit = &g_array_index(path, Visit, path->len - 1);
        next = visit->next_need < visit->step->needs->len ? visit->step->needs->pdata[visit->next_need++] : NULL;
        if (!next) {
            g_hash_table_insert(placed, visit->step, visit->step);
            g_ptr_array_add(plan->steps, visit->step);
            g_array_set_size(path, path->len - 1);
        }
    }
}

bool graph_build(Plan *plan, GError **error)
{
    const Node *bodies = plan->manifest->steps;
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    for (guint i = 0; i < node_length(bodies); i++) {
        if (!add_step(plan, node_key(bodies, i), node_value(bodies, i), error))
            return false;
        g_ptr_array_add(written, g_hash_table_lookup(plan->steps_by_name, node_key(bodies, i)->text));
    }
    for (guint i = 0; i < written->len; i++) {
        PlanStep *step = written->pdata[i];
        if ((step->kind->role != ROLE_ORDINARY && !connect_of(plan, step, error)) ||
            !connect_inputs(plan, step, "inputs", error) || !connect_inputs(plan, step, "gather", error))
            return false;
    }
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < written->len; i++)
        if (!place(plan, written->pdata[i], placed, error))
            return false;
    return true;
}
