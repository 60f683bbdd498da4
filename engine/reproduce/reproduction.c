#include "engine/reproduce/reproduction.h"

#include "engine/base/files.h"
#include "engine/bundle/supply.h"
#include "engine/run/key.h"

void reproduction_clear(Reproduction *reproduction)
{
    g_clear_pointer(&reproduction->run, run_free);
    g_clear_pointer(&reproduction->tasks, g_ptr_array_unref);
    g_clear_pointer(&reproduction->plan, plan_free);
    g_clear_pointer(&reproduction->kinds, g_ptr_array_unref);
    g_free(reproduction->folder);
}

typedef struct {
    Reproduction *reproduction;
    Store *earlier;    /* the work folder that may hold what the campaign does not */
    GHashTable *steps; /* the record's, by id */
    char *project;
} Preparation;

/* Deep enough that every tool's way from it stays in the temporary folder. */
static char *place_project(const Reproduction *reproduction)
{
    size_t depth = 1;
    json_each (tool, json_get(reproduction->campaign->record, "tools"))
        depth = MAX(depth, strspn(tool->string, "./") / strlen("../") + 2);
    GString *path = g_string_new(reproduction->folder);
    for (size_t i = 0; i < depth; i++)
        g_string_append(path, "/engine-project");
    return g_string_free(path, false);
}

static bool copy_holding(const Preparation *preparation, const Holding *holding, const char *to, GError **error)
{
    g_autofree char *from = supply_find(preparation->reproduction->campaign, preparation->earlier, holding, error);
    g_autofree char *parent = g_path_get_dirname(to);
    return from && folder_make(parent, error) && artifact_copy(&holding->artifact, from, to, error);
}

/* They are in name order, so a folder comes before a tool in it. */
static bool place_tools(const Preparation *preparation, GError **error)
{
    const Reproduction *reproduction = preparation->reproduction;
    json_each (tool, json_get(reproduction->campaign->record, "tools")) {
        Holding holding = { HOLDING_TOOL, NULL, tool->string };
        g_autofree char *to = g_canonicalize_filename(tool->string, preparation->project);
        if (!holdings_artifact(tool, &holding.artifact) || !path_is_within(to, reproduction->folder))
            return fail(error, "the tool '%s' lies outside the project", tool->string);
        if (access(to, F_OK) < 0 && !copy_holding(preparation, &holding, to, error))
            return false;
    }
    return folder_make(preparation->project, error);
}

/* Only a copy can have the executable bit, which an object does not keep. */
static bool place_sources(const Preparation *preparation, Task *task, GError **error)
{
    const Reproduction *reproduction = preparation->reproduction;
    const Json *step = g_hash_table_lookup(preparation->steps, task->id);
    for (guint i = 0; i < task->links->len; i++) {
        Link *link = &g_array_index(task->links, Link, i);
        if (!link->source)
            continue;
        Holding holding = { HOLDING_SOURCE, step, link->name };
        if (!holdings_source(step, link->name, &holding.artifact))
            return fail(error, "the campaign does not say what the source '%s' of step '%s' was", link->name, task->id);
        g_autofree char *home =
            g_build_filename(reproduction->folder, holding.artifact.executable ? "programs" : "sources", NULL);
        g_autofree char *to = object_path(home, &holding.artifact);
        if (access(to, F_OK) < 0 && !copy_holding(preparation, &holding, to, error))
            return false;
        link->source = node_pool_text(reproduction->plan->manifest->pool, to);
    }
    return true;
}

/* What it would look at is on another machine. */
static void stop_resolving(Reproduction *reproduction, const Task *task)
{
    ((Recipe *)task->recipe)->cache = true;
    PlanStep *step = (PlanStep *)task->step;
    if (!step->kind->resolve && !step->kind->check)
        return;
    Kind *stand_in = g_memdup2(step->kind, sizeof(Kind));
    stand_in->resolve = NULL;
    stand_in->check = NULL;
    g_ptr_array_add(reproduction->kinds, stand_in);
    step->kind = stand_in;
}

static bool select_tasks(const Preparation *preparation, GError **error)
{
    Reproduction *reproduction = preparation->reproduction;
    for (guint i = 0; i < reproduction->plan->tasks->len; i++) {
        Task *task = reproduction->plan->tasks->pdata[i];
        const Json *step = g_hash_table_lookup(preparation->steps, task->id);
        if (!step || text_is(json_text(step, "state"), "skipped"))
            continue;
        task_restore_resolved(task, json_get(step, "identity"));
        g_ptr_array_add(reproduction->tasks, task);
        if (task_ingests(task))
            stop_resolving(reproduction, task);
        if (!place_sources(preparation, task, error))
            return false;
    }
    return true;
}

static bool take_output(const Preparation *preparation, const Json *step, const Json *output, GError **error)
{
    const Run *run = preparation->reproduction->run;
    Holding holding = { HOLDING_INGESTED, step, output->string, json_text(output, "path") };
    holdings_artifact(output, &holding.artifact);
    g_autofree char *from = supply_find(preparation->reproduction->campaign, preparation->earlier, &holding, error);
    Artifact taken;
    return from && store_take_source(run->store, from, &(SourceRules){ NULL, preparation->project }, &taken, error);
}

/* Puts the step's outputs into the cache, under the key that it has here. */
static bool take_ingested(const Preparation *preparation, const Task *task, GError **error)
{
    Run *run = preparation->reproduction->run;
    const Json *step = g_hash_table_lookup(preparation->steps, task->id);
    const Json *resolved = json_get(json_get(step, "identity"), "resolved");
    if (!text_is(json_text(step, "state"), "ran") && !text_is(json_text(step, "state"), "cached"))
        return fail(error, "step '%s' did not finish in the campaign, so what it was to ingest is not there", task->id);
    if (resolved && !run_resolved(run, task)) {
        Json *found = cJSON_CreateObject();
        json_add_copy(found, "key", resolved);
        g_hash_table_insert(run->resolved, (void *)task->recipe, found);
    }
    json_each (output, json_get(step, "outputs"))
        if (!take_output(preparation, step, output, error))
            return false;
    g_autoptr(Json) programs = run_programs(run, task, error);
    if (!programs)
        return fail_prefix(error, "step '%s'", task->id);
    g_autoptr(Json) identity = key_identity(run, task, programs);
    Digest key = json_hash(identity);
    g_autoptr(Json) result = cJSON_CreateObject();
    json_add_copy(result, "outputs", json_get(step, "outputs"));
    store_note_result(run->store, &key, result);
    return true;
}

static bool plan_campaign(const Preparation *preparation, const Registry *registry, GError **error)
{
    Reproduction *reproduction = preparation->reproduction;
    Manifest *manifest = campaign_manifest(reproduction->campaign, registry, preparation->project, error);
    if (!manifest || !(reproduction->plan = plan_new(manifest, error)))
        return false;
    return !manifest->root->literal ||
           fail_usage(error,
                      "`engine %s` made this campaign in its caller's folder and environment, which it does not hold; "
                      "only a manifest's campaign can be reproduced",
                      manifest->name);
}

static bool open_run(const Preparation *preparation, GError **error)
{
    Reproduction *reproduction = preparation->reproduction;
    g_autofree char *work = g_build_filename(reproduction->folder, "work", NULL);
    reproduction->run = run_new(reproduction->plan, reproduction->tasks, work, work, STORE_TEMPORARY, error);
    for (guint i = 0; reproduction->run && i < reproduction->tasks->len; i++) {
        const Task *task = reproduction->tasks->pdata[i];
        if (task_ingests(task) && !take_ingested(preparation, task, error))
            return false;
    }
    return reproduction->run != NULL;
}

bool reproduction_prepare(Reproduction *reproduction, const Registry *registry, const Campaign *campaign,
                          Store *earlier, const GPtrArray *switches, GError **error)
{
    *reproduction = (Reproduction){ campaign, g_build_filename(earlier->scratch.path, "again", NULL),
                                    .tasks = g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free) };
    g_autoptr(GHashTable) steps = campaign_steps_by_id(campaign);
    g_autofree char *project = place_project(reproduction);
    Preparation preparation = { reproduction, earlier, steps, project };
    return place_tools(&preparation, error) && plan_campaign(&preparation, registry, error) &&
           select_tasks(&preparation, error) && plan_check_kinds(reproduction->tasks, switches, error) &&
           open_run(&preparation, error) && store_flush(earlier, error);
}
