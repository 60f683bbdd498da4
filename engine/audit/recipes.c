#include "engine/audit/auditor.h"

/* A later version may give a kind a new field with a default, which an earlier key cannot have had. */
static void refuse_unless_new(const char *path, const Json *stated, const Json *derived, void *contradiction)
{
    if (stated)
        auditor_refuse_difference(path, stated, derived, contradiction);
}

static void check_fields(Auditor *auditor, const Json *step, const Json *described, const Kind *kind, const Json *bound)
{
    if (json_int(described, "version") != kind->version) {
        auditor_skip(auditor, step, "its fields are those of another version of %s", kind_label(kind).text);
        return;
    }
    g_autoptr(Json) fields = cJSON_CreateObject();
    json_each (value, bound) {
        const Field *field = field_find(kind->fields, value->string);
        if (!field || field->type != FIELD_PATH)
            json_add_copy(fields, value->string, value);
    }
    json_diff(json_get(described, "fields"), fields, 0, refuse_unless_new,
              &(Contradiction){ auditor, step, "its recipe", "the manifest" });
}

static void check_task(Auditor *auditor, const Json *step, const Task *task)
{
    const Json *identity = json_get(step, "identity");
    const Recipe *recipe = task->recipe;
    g_autoptr(Json) stated = cJSON_CreateObject();
    g_autoptr(Json) planned = cJSON_CreateObject();
    static const char *const own[] = { "step", "stage", "kind", "deterministic", "from" };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        json_add_copy(stated, own[i], json_get(step, own[i]));
    json_add_bool(stated, "ingested", json_bool(step, "ingested"));
    json_add_text(planned, "step", task->step->name->text);
    json_add_text(planned, "stage", task->step->kind->stage->name);
    json_add_text(planned, "kind", task->step->kind->name);
    json_add_bool(planned, "deterministic", task->deterministic);
    json_add(planned, "from", task_origins(task));
    json_add_bool(planned, "ingested", task_ingests(task));
    if (identity) {
        task_restore_resolved(task, identity);
        json_add_copy(stated, "vars", json_get(identity, "vars"));
        json_add_copy(stated, "env", json_get(identity, "env"));
        json_add_copy(planned, "vars", recipe->vars);
        json_add_copy(planned, "env", recipe->env);
        check_fields(auditor, step, identity, task->step->kind, recipe->fields);
    }
    if (identity && task->step->target)
        check_fields(auditor, step, json_get(identity, "of"), task->step->target->kind, recipe->rehearsed_fields);
    /* By their digests first: looking up each of a gate's many inputs takes quadratic time. */
    Digest left = json_hash(stated), right = json_hash(planned);
    if (!digest_equal(&left, &right))
        json_diff(stated, planned, 0, auditor_refuse_difference,
                  &(Contradiction){ auditor, step, "the record", "the manifest" });
}

static void check_tasks(Auditor *auditor, const Plan *plan)
{
    g_autoptr(GHashTable) planned = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t absent = 0;
    const char *example = NULL;
    for (guint i = 0; i < plan->tasks->len; i++) {
        const Task *task = plan->tasks->pdata[i];
        const Json *step = g_hash_table_lookup(auditor->steps.by_id, task->id);
        g_hash_table_add(planned, (char *)task->id);
        if (step)
            check_task(auditor, step, task);
        else if (absent++ == 0)
            example = task->id;
    }
    json_each (step, json_get(auditor->campaign->record, "steps"))
        if (!g_hash_table_contains(planned, json_text(step, "id")))
            auditor_refuse(auditor, step, "the manifest has no such step");
    if (absent > 0)
        auditor_skip(auditor, NULL, "the run left out %s of its manifest, such as %s",
                     format_plural(absent, "step").text, example);
}

Plan *audit_recipes(Auditor *auditor)
{
    const Campaign *campaign = auditor->campaign;
    g_autoptr(GError) fault = NULL;
    Manifest *manifest = campaign_manifest(campaign, auditor->rules->registry, "/", &fault);
    Plan *plan = manifest ? plan_new(manifest, &fault) : NULL;
    if (plan) {
        check_tasks(auditor, plan);
        return plan;
    }
    bool is_ours =
        json_has(campaign->record, "manifest_sha256") && text_is(json_text(campaign->record, "engine"), ENGINE_VERSION);
    if (is_ours)
        auditor_refuse(auditor, NULL, "the steps cannot be held against the manifest: %s", fault->message);
    else
        auditor_skip(auditor, NULL,
                     "its recipes, graph and verdicts, as engine " ENGINE_VERSION " cannot plan the manifest of %s: %s",
                     json_text(campaign->record, "engine"), fault->message);
    return NULL;
}
