#include "engine/run/key.h"

enum {
    USUAL_IDENTITY_BYTES = 1000,
};

static int compare_entries(const void *a, const void *b)
{
    return strcmp((*(const Task *const *)a)->entry, (*(const Task *const *)b)->entry);
}

static const char *type_of(const Artifact *artifact)
{
    if (artifact->folder)
        return "folder";
    return artifact->executable ? "executable" : "file";
}

bool key_of_gather(const Run *run, const Link *link, bool by_content, Digest *out_digest)
{
    g_autoptr(GPtrArray) producers = g_ptr_array_copy(link->gathered->tasks, NULL, NULL);
    g_ptr_array_sort(producers, compare_entries);
    g_autoptr(Hasher) hasher = hasher_new();
    for (guint i = 0; i < producers->len; i++) {
        const Task *producer = producers->pdata[i];
        Artifact artifact;
        if (!run_input(run, link, producer, &artifact))
            return false;
        DigestHex hex = digest_hex(by_content ? &artifact.content : &artifact.digest);
        g_autofree char *line = g_strconcat(type_of(&artifact), " ", hex.text, " ", producer->entry, "\n", NULL);
        hasher_add(hasher, line, strlen(line));
    }
    *out_digest = hasher_finish(hasher);
    return true;
}

static Json *describe_input(const Run *run, const Link *link, bool by_content)
{
    Artifact artifact;
    Digest gathered;
    if (link->gathered ? !key_of_gather(run, link, by_content, &gathered)
                       : !run_input(run, link, link->task, &artifact))
        return cJSON_CreateNull();
    Json *input = cJSON_CreateObject();
    json_add_text(input, "type", link->gathered ? "gather" : type_of(&artifact));
    if (link->gathered) {
        json_add_digest(input, "sha256", &gathered);
    } else {
        json_add_digest(input, "sha256", by_content ? &artifact.content : &artifact.digest);
        json_add_text(input, "file", artifact.file);
    }
    return input;
}

static void describe_kind(Json *identity, const Kind *kind, const Json *fields)
{
    json_add_text(identity, "kind", kind_label(kind).text);
    json_add_int(identity, "version", kind->version);
    Json *keyed = json_add_copy(identity, "fields", fields);
    for (const Field *field = kind->fields; field && field->name; field++)
        if (field->type == FIELD_PATH)
            cJSON_DeleteItemFromObjectCaseSensitive(keyed, field->name);
}

/* The identity but for its axes and inputs. */
static Json *describe_recipe(const Run *run, const Task *task, const Json *programs)
{
    const Recipe *recipe = task->recipe;
    Json *identity = cJSON_CreateObject();
    describe_kind(identity, task->step->kind, recipe->fields);
    if (task->step->kind->mends)
        json_add_int(identity, "mends", task->step->kind->mends);
    if (task->step->target)
        describe_kind(json_add_object(identity, "of"), task->step->target->kind, recipe->rehearsed_fields);
    if (json_has(run_resolved(run, task), "key"))
        json_add_copy(identity, "resolved", json_get(run_resolved(run, task), "key"));
    json_add_copy(identity, "vars", recipe->vars);
    json_add_copy(identity, "env", recipe->env);
    json_add(identity, "outputs", task_output_files(task));
    Json *digests = json_add_object(identity, "programs");
    json_each (program, programs)
        json_add_text(digests, program->string, json_text(program, "sha256"));
    return identity;
}

static void set_instance(Json *identity, const Run *run, const Task *task, bool by_content)
{
    cJSON_DeleteItemFromObjectCaseSensitive(identity, "axes");
    cJSON_DeleteItemFromObjectCaseSensitive(identity, "inputs");
    json_add(identity, "axes", task_axes(task));
    Json *inputs = json_add_object(identity, "inputs");
    for (guint i = 0; i < task->links->len; i++)
        json_add(inputs, task_link(task, i)->name, describe_input(run, task_link(task, i), by_content));
}

Json *key_identity(const Run *run, const Task *task, const Json *programs)
{
    Json *identity = describe_recipe(run, task, programs);
    set_instance(identity, run, task, false);
    return identity;
}

/* The instances of a step are keyed one after another, and differ in little. */
static bool fit_stencil(Run *run, const Task *task, GError **error)
{
    bool shared = !programs_depend_on_axes(task);
    guint generation = programs_generation(run->programs);
    if (shared && run->stencil.recipe == task->recipe && run->stencil.generation == generation)
        return true;
    g_autoptr(Json) programs = run_programs(run, task, error);
    if (!programs)
        return false;
    cJSON_Delete(run->stencil.identity);
    run->stencil = (Stencil){ shared ? task->recipe : NULL, generation, describe_recipe(run, task, programs) };
    for (Json *member = run->stencil.identity->child; shared && member; member = member->next) {
        g_autofree char *text = json_print(member, JSON_CANONICAL);
        Json *ready = cJSON_CreateRaw(text);
        cJSON_ReplaceItemInObjectCaseSensitive(run->stencil.identity, member->string, ready);
        member = ready;
    }
    return true;
}

static void assign_pin(Run *run, const Task *task)
{
    Outcome *outcome = run_outcome(run, task);
    Json *identity = run->stencil.identity;
    Json *programs = cJSON_DetachItemFromObjectCaseSensitive(identity, "programs");
    Json *mends = cJSON_DetachItemFromObjectCaseSensitive(identity, "mends");
    set_instance(identity, run, task, true);
    outcome->pin_key = json_hash(identity);
    json_add(identity, "programs", programs);
    if (mends)
        json_add(identity, "mends", mends);
    Digest pinned;
    if (!run->lock || !lock_key(run->lock, task->id, &pinned))
        return;
    bool applies = digest_equal(&pinned, &outcome->pin_key);
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        applies &= json_has(lock_outputs(run->lock, task->id), task_output(task, i)->name);
    outcome->pin = applies ? PIN_APPLIES : PIN_OUT_OF_DATE;
}

bool key_assign(Run *run, const Task *task, GError **error)
{
    if (!fit_stencil(run, task, error))
        return false;
    set_instance(run->stencil.identity, run, task, false);
    g_autoptr(GString) text = g_string_sized_new(USUAL_IDENTITY_BYTES);
    json_append(text, run->stencil.identity, JSON_CANONICAL);
    Outcome *outcome = run_outcome(run, task);
    g_free(outcome->identity);
    outcome->identity = g_strdup(text->str); /* without the room to spare */
    outcome->key = digest_of_bytes(text->str, text->len);
    if (task->deterministic && (run->lock || run->writes_lock))
        assign_pin(run, task);
    return true;
}
