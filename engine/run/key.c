#include "engine/run/key.h"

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
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < producers->len; i++) {
        const Task *producer = producers->pdata[i];
        Artifact artifact;
        if (!run_input(run, link, producer, &artifact))
            return false;
        g_string_printf(line, "%s %s %s\n", type_of(&artifact),
                        digest_hex(by_content ? &artifact.content : &artifact.digest).text, producer->entry);
        hasher_add(hasher, line->str, line->len);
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

static Json *identity_without_programs(const Run *run, const Task *task, bool by_content)
{
    const Recipe *recipe = task->recipe;
    Json *identity = cJSON_CreateObject();
    describe_kind(identity, task->step->kind, recipe->fields);
    if (task->step->target)
        describe_kind(json_add_object(identity, "of"), task->step->target->kind, recipe->rehearsed_fields);
    if (json_has(run_resolved(run, task), "key"))
        json_add_copy(identity, "resolved", json_get(run_resolved(run, task), "key"));
    json_add(identity, "axes", task_axes(task));
    json_add_copy(identity, "vars", recipe->vars);
    json_add_copy(identity, "env", recipe->env);
    Json *outputs = json_add_object(identity, "outputs");
    for (guint i = 0; i < recipe->outputs->len; i++)
        json_add_text(outputs, task_output(task, i)->name, task_output(task, i)->file);
    Json *inputs = json_add_object(identity, "inputs");
    for (guint i = 0; i < task->links->len; i++)
        json_add(inputs, task_link(task, i)->name, describe_input(run, task_link(task, i), by_content));
    return identity;
}

Json *key_identity(const Run *run, const Task *task, const Json *programs)
{
    Json *identity = identity_without_programs(run, task, false);
    Json *digests = json_add_object(identity, "programs");
    json_each (program, programs)
        json_add_text(digests, program->string, json_text(program, "sha256"));
    return identity;
}

void key_assign(Run *run, const Task *task, const Json *programs)
{
    Outcome *outcome = run_outcome(run, task);
    g_autoptr(Json) identity = key_identity(run, task, programs);
    g_autofree char *text = json_print(identity, JSON_CANONICAL);
    g_free(outcome->identity);
    outcome->identity = g_strdup(text); /* without the room that the text grew into */
    outcome->key = digest_of_text(text);
    if (!task->deterministic || (!run->lock && !run->writes_lock))
        return;

    g_autoptr(Json) portable = identity_without_programs(run, task, true);
    outcome->pin_key = json_hash(portable);
    Digest pinned;
    if (!run->lock || !lock_key(run->lock, task->id, &pinned))
        return;
    bool applies = digest_equal(&pinned, &outcome->pin_key);
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        applies &= json_has(lock_outputs(run->lock, task->id), task_output(task, i)->name);
    outcome->pin = applies ? PIN_APPLIES : PIN_OUT_OF_DATE;
}
