#include "engine/manifest/bind.h"
#include "engine/manifest/step_fields.h"
#include "engine/plan/planner.h"
#include "engine/plan/words.h"

enum {
    MAX_FILE_NAME_BYTES = 255,
};

void recipe_free(void *data)
{
    Recipe *recipe = data;
    cJSON_Delete(recipe->fields);
    cJSON_Delete(recipe->rehearsed_fields);
    cJSON_Delete(recipe->vars);
    cJSON_Delete(recipe->env);
    g_array_unref(recipe->outputs);
    g_hash_table_unref(recipe->words);
    g_hash_table_unref(recipe->programs);
    g_free(recipe);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_free)

static Output *find_output(const Recipe *recipe, const char *name)
{
    for (guint i = 0; i < recipe->outputs->len; i++)
        if (text_is(g_array_index(recipe->outputs, Output, i).name, name))
            return &g_array_index(recipe->outputs, Output, i);
    return NULL;
}

Output *recipe_need_output(const Recipe *recipe, const PlanStep *step, const char *name, const Where *where,
                           GError **error)
{
    Output *output = find_output(recipe, name);
    if (output)
        return output;
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (guint i = 0; i < recipe->outputs->len; i++)
        g_ptr_array_add(known, (void *)g_array_index(recipe->outputs, Output, i).name);
    g_autofree char *suggestion = names_suggest(known, name);
    fail_at(error, where, "step '%s' has no output '%s'%s", step->name->text, name, suggestion);
    return NULL;
}

static bool is_taken(const Recipe *recipe, const Scope *scope, const char *name)
{
    return node_get(scope->axes, name) || node_get(scope->inputs, name) || find_output(recipe, name);
}

static bool check_new_name(const Recipe *recipe, const Scope *scope, const Node *name, GError **error)
{
    return !is_taken(recipe, scope, name->text) ||
           fail_at(error, &name->where, "'%s' already names an axis, input or output of this step", name->text);
}

static bool add_output(Recipe *recipe, Scope *scope, const Node *name, const Node *written_file, GError **error)
{
    if (name->type != NODE_SCALAR)
        return fail_expected(error, name, "outputs", "a list of names, or a map from names to file names");
    if (!manifest_check_variable(name, "an output", error) || !check_new_name(recipe, scope, name, error))
        return false;
    const Node *file = scope_resolve(scope, written_file, error);
    if (!file)
        return false;
    if (!file->text || !*file->text || strchr(file->text, '/') || text_is(file->text, ".") ||
        text_is(file->text, "..") || strlen(file->text) > MAX_FILE_NAME_BYTES)
        return fail_expected(error, file, name->text, "a file name without a slash");
    g_array_append_vals(recipe->outputs, &(Output){ name->text, file->text }, 1);
    return true;
}

static bool read_outputs(Recipe *recipe, const PlanStep *step, Scope *scope, GError **error)
{
    for (const Port *port = step->kind->outputs; port && port->name; port++)
        g_array_append_vals(recipe->outputs, &(Output){ port->name, port->file }, 1);
    const Node *outputs = node_get(step->body, "outputs");
    if (outputs && outputs->type == NODE_SCALAR)
        return outputs->blank || add_output(recipe, scope, outputs, outputs, error);
    for (guint i = 0; i < node_length(outputs); i++)
        if (!add_output(recipe, scope, outputs->keys ? node_key(outputs, i) : node_value(outputs, i),
                        node_value(outputs, i), error))
            return false;
    return true;
}

static bool read_published(Recipe *recipe, const Json *common, const PlanStep *step, GError **error)
{
    json_each (name, json_get(common, "publish")) {
        const Where *where = &node_get(step->body, "publish")->where;
        Output *output = recipe_need_output(recipe, step, name->valuestring, where, error);
        if (!output)
            return false;
        output->published = true;
    }
    return true;
}

static bool read_env(Recipe *recipe, const Json *common, const Node *body, const Scope *scope, GError **error)
{
    const Node *env = node_get(body, "env");
    for (guint i = 0; env && env->keys && i < node_length(env); i++)
        if (!check_new_name(recipe, scope, node_key(env, i), error))
            return false;
    json_each (variable, json_get(common, "env")) {
        if (!is_identifier(variable->string))
            return fail_at(error, &(env ? env : body)->where, "'%s' cannot name an environment variable",
                           variable->string);
        cJSON_DeleteItemFromObjectCaseSensitive(recipe->env, variable->string);
        json_add_copy(recipe->env, variable->string, variable);
    }
    return true;
}

static bool add_var(Recipe *recipe, const char *name, const Node *value, const Node *command, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (guint i = 0; i < node_length(value); i++)
        g_ptr_array_add(parts, (void *)node_value(value, i)->text);
    if (value->type == NODE_MAP || g_ptr_array_find(parts, NULL, NULL))
        return fail_at(error, &command->where,
                       "a command can read a var that holds text or a list of texts, but '%s' holds more", name);
    g_autofree char *joined = names_join(parts, " ");
    json_add_text(recipe->vars, name, value->text ? value->text : joined);
    return true;
}

static bool read_command(Recipe *recipe, const Node *command, const Scope *scope, GError **error)
{
    words_find_literals(command->text, recipe->words);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    words_find_names(command->text, names);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);) {
        const Node *value = node_get(scope->vars, name);
        if (is_taken(recipe, scope, name) || json_has(recipe->env, name) || json_has(recipe->vars, name))
            continue;
        if (value && !add_var(recipe, name, value, command, error))
            return false;
        if (!value && text_is(name, "threads"))
            json_add_format(recipe->vars, name, "%d", MAX(recipe->threads, 1));
    }
    return true;
}

static void add_programs(Recipe *recipe, GPtrArray *programs, bool required)
{
    for (guint i = 0; i < programs->len; i++)
        if (required || !g_hash_table_contains(recipe->programs, programs->pdata[i]))
            g_hash_table_insert(recipe->programs, programs->pdata[i], required ? recipe : NULL);
    g_ptr_array_set_size(programs, 0);
}

static bool read_common_fields(Recipe *recipe, const PlanStep *step, bool own, Binder *binder, GError **error)
{
    const Node *body = step->body;
    g_autoptr(Json) common = bind_members(binder, common_step_fields, body, error);
    if (!common || !read_env(recipe, common, body, &binder->scope, error) ||
        (own && !read_published(recipe, common, step, error)))
        return false;
    add_programs(recipe, binder->programs, true);
    if (json_has(common, "tools"))
        recipe->tools_where = node_get(body, "tools")->where;
    if (json_has(common, "timeout"))
        recipe->timeout_ns = json_int(common, "timeout");
    if (json_has(common, "threads"))
        recipe->threads = (int)json_int(common, "threads");
    recipe->cache = json_bool(common, "cache");
    recipe->deterministic = json_bool(common, "deterministic");
    return true;
}

static bool read_fields(Recipe *recipe, const PlanStep *step, bool own, Binder *binder, GError **error)
{
    if (!read_common_fields(recipe, step, own, binder, error))
        return false;
    Json *fields = bind_members(binder, step->kind->fields, step->body, error);
    *(own ? &recipe->fields : &recipe->rehearsed_fields) = fields;
    add_programs(recipe, binder->programs, false);
    return fields != NULL;
}

static bool read_commands(Recipe *recipe, const Binder *binder, GError **error)
{
    for (guint i = 0; i < binder->commands->len; i++)
        if (!read_command(recipe, binder->commands->pdata[i], &binder->scope, error))
            return false;
    if (binder->commands->len == 0)
        return true;
    g_hash_table_add(recipe->words, g_strdup("bash"));
    /* Makefiles and build scripts call these without the command ever naming them. */
    if (!recipe->tools_where.origin) {
        g_hash_table_add(recipe->words, g_strdup("cc"));
        g_hash_table_add(recipe->words, g_strdup("c++"));
    }
    return true;
}

static const Node *input_paths(const Plan *plan, const Task *task)
{
    NodePool *pool = plan->manifest->pool;
    Where where = { plan->inputs_origin };
    Node *paths = node_new(pool, NODE_MAP, where, NULL);
    for (guint i = 0; i < task->links->len; i++) {
        const Link *link = task_link(task, i);
        if (!is_identifier(link->name))
            continue;
        g_autofree char *path = task_relative_path("in", link->name, link->file);
        node_add(paths, node_new(pool, NODE_SCALAR, where, link->name), node_new(pool, NODE_SCALAR, where, path));
    }
    return paths;
}

Recipe *recipe_new(const Plan *plan, const Task *task, Scope *scope, GError **error)
{
    const PlanStep *step = task->step;
    g_autoptr(Recipe) recipe = g_new(Recipe, 1);
    *recipe = (Recipe){
        .vars = cJSON_CreateObject(),
        .env = cJSON_CreateObject(),
        .outputs = g_array_new(false, false, sizeof(Output)),
        .words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .programs = g_hash_table_new(g_str_hash, g_str_equal),
    };
    g_auto(Binder) binder;
    binder_init(&binder, *scope);
    binder.scope.inputs = input_paths(plan, task);
    binder.scope.varies = false;
    if (!read_outputs(recipe, step, &binder.scope, error) ||
        (step->target && !read_fields(recipe, step->target, false, &binder, error)) ||
        !read_fields(recipe, step, true, &binder, error) || !read_commands(recipe, &binder, error))
        return NULL;
    recipe->sources = binder.sources;
    recipe->cache &= !step->kind->stage->measures && step->kind->role != ROLE_JUDGE;
    recipe->deterministic &= !step->kind->stage->measures && step->kind->role != ROLE_JUDGE;
    scope->varies = binder.scope.varies;
    return g_steal_pointer(&recipe);
}
