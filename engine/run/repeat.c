#include "engine/run/repeat.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/campaign/campaign.h"

enum {
    OBJECTS_PER_SHARE = 512,
};

#define HINT_SUBJECT "/repeat" /* no campaign has such a name */

/* The hint is this, then the StoredObjects, then the report. */
typedef struct {
    Digest premises;
    Digest campaign; /* its fingerprint */
    uint64_t object_count;
} Head;

typedef struct {
    Digest digest;
    uint8_t folder;
    uint8_t fingerprint[15]; /* its start */
} StoredObject;

static void add_text(Hasher *hasher, const char *text)
{
    hasher_add(hasher, text ? text : "\377", text ? strlen(text) + 1 : 1);
}

static void add_json(Hasher *hasher, const Json *value)
{
    g_autofree char *text = json_print(value, JSON_LINE);
    add_text(hasher, text);
}

static void add_node(Hasher *hasher, const Node *node)
{
    uint32_t shape[] = { node->type, node->blank, node_length(node) };
    hasher_add(hasher, shape, sizeof shape);
    add_text(hasher, node->text);
    for (guint i = 0; i < node_length(node); i++) {
        if (node->keys)
            add_text(hasher, node_key(node, i)->text);
        add_node(hasher, node_value(node, i));
    }
}

static void add_sources(Hasher *hasher, const Run *run, const Task *task)
{
    for (guint i = 0; i < task->links->len; i++) {
        Artifact source;
        if (!task_link(task, i)->source || !run_input(run, task_link(task, i), NULL, &source))
            continue;
        g_autoptr(Json) described = artifact_to_json(&source);
        add_json(hasher, described);
    }
}

/* The manifest's text does not show what its names stand for: catalog entries, paths and programs. */
static bool add_task(Hasher *hasher, const Run *run, const Task *task, const Task *before)
{
    add_text(hasher, task->id);
    add_sources(hasher, run, task);
    bool new_recipe = !before || before->recipe != task->recipe;
    if (new_recipe) {
        add_json(hasher, task->recipe->fields);
        add_json(hasher, task->recipe->env);
        add_json(hasher, run_resolved(run, task));
    }
    if (!new_recipe && !programs_depend_on_axes(task))
        return true;
    g_autoptr(Json) programs = run_programs(run, task, NULL);
    add_json(hasher, programs);
    return programs && task->recipe->cache;
}

bool repeat_premises(const Run *run, const char *setting, Digest *out_premises)
{
    const Manifest *manifest = run->plan->manifest;
    Digest engine;
    if (!tree_fingerprint_at("/proc/self/exe", NULL, &engine, NULL))
        return false;
    g_autoptr(Hasher) hasher = hasher_new();
    hasher_add(hasher, &engine, sizeof engine);
    add_text(hasher, setting);
    add_text(hasher, manifest->description);
    add_node(hasher, manifest->vars);
    add_node(hasher, manifest->steps);
    programs_expire(run->programs);
    for (guint i = 0; i < run->tasks->len; i++)
        if (!add_task(hasher, run, run->tasks->pdata[i], i > 0 ? run->tasks->pdata[i - 1] : NULL))
            return false;
    *out_premises = hasher_finish(hasher);
    return true;
}

static char *latest_path(const Run *run, const char *results)
{
    g_autofree char *path = g_build_filename(results, run->plan->manifest->name, CAMPAIGN_LATEST, NULL);
    return g_canonicalize_filename(path, NULL);
}

typedef struct {
    const char *work;
    const StoredObject *objects;
    size_t count;
} Inspection;

static bool inspect_share(size_t share, void *data, GError **error)
{
    const Inspection *inspection = data;
    for (size_t i = share * OBJECTS_PER_SHARE; i < MIN((share + 1) * OBJECTS_PER_SHARE, inspection->count); i++) {
        const StoredObject *object = &inspection->objects[i];
        g_autofree char *path = object_path(inspection->work, &(Artifact){ object->digest, .folder = object->folder });
        Digest now;
        if (!tree_fingerprint_at(path, NULL, &now, NULL) ||
            memcmp(&now, object->fingerprint, sizeof object->fingerprint) != 0)
            return false;
    }
    return true;
}

char *repeat_find(const Run *run, const char *results, const Digest *premises, char **out_campaign)
{
    g_autofree char *latest = latest_path(run, results);
    g_autoptr(GBytes) hint = index_find_hint(run->store->index, HINT_SUBJECT, latest);
    size_t size = 0;
    const Head *head = hint ? g_bytes_get_data(hint, &size) : NULL;
    Digest campaign;
    if (size < sizeof *head || !digest_equal(&head->premises, premises) ||
        !tree_fingerprint_at(latest, NULL, &campaign, NULL) || !digest_equal(&campaign, &head->campaign))
        return NULL;
    Inspection inspection = { run->store->path, (const StoredObject *)(head + 1), head->object_count };
    if (!parallel_for(inspection.count / OBJECTS_PER_SHARE + 1, parallel_cores(), inspect_share, &inspection, NULL))
        return NULL;
    g_autofree char *parent = g_path_get_dirname(latest), *id = g_file_read_link(latest, NULL);
    if (!id)
        return NULL;
    *out_campaign = g_canonicalize_filename(id, parent);
    const char *report = (const char *)(inspection.objects + inspection.count);
    return g_strndup(report, size - (size_t)(report - (const char *)head));
}

/* What was cached has just been checked. A new object may have changed its fingerprint, if two steps made it at once.
 */
static bool add_object(GByteArray *hint, Store *store, Artifact *artifact, bool checked)
{
    if (!checked && !store_check(store, artifact))
        return false;
    StoredObject object = { artifact->digest, artifact->folder };
    memcpy(object.fingerprint, &artifact->fingerprint, sizeof object.fingerprint);
    g_byte_array_append(hint, (const uint8_t *)&object, sizeof object);
    return true;
}

static bool add_objects(GByteArray *hint, const Run *run, const Task *task)
{
    const Outcome *outcome = run_outcome(run, task);
    bool checked = outcome->state == TASK_CACHED;
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        if (!add_object(hint, run->store, &outcome->outputs[i], checked))
            return false;
    return !outcome->log || add_object(hint, run->store, outcome->log, checked);
}

void repeat_note(const Run *run, const char *results, const char *campaign, const Json *tools, const Digest *premises,
                 const char *report)
{
    Head head = { *premises };
    g_autoptr(GByteArray) hint = g_byte_array_set_size(g_byte_array_new(), sizeof head);
    for (guint i = 0; i < run->tasks->len; i++)
        if (!add_objects(hint, run, run->tasks->pdata[i]))
            return;
    json_each (tool, tools) {
        Artifact artifact;
        if (!artifact_from_json(tool, &artifact) || !add_object(hint, run->store, &artifact, false))
            return;
    }
    if (!tree_fingerprint_at(campaign, NULL, &head.campaign, NULL) ||
        (index_unflushed_since_ns(run->store->index) && !store_flush(run->store, NULL)))
        return;
    head.object_count = (hint->len - sizeof head) / sizeof(StoredObject);
    memcpy(hint->data, &head, sizeof head);
    g_byte_array_append(hint, (const uint8_t *)report, (guint)strlen(report));
    g_autofree char *latest = latest_path(run, results);
    index_note_hint(run->store->index, HINT_SUBJECT, latest, hint->data, hint->len);
    store_pause(run->store);
}
