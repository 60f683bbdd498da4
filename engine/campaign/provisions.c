#include "engine/campaign/provisions.h"

#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "engine/manifest/expanded.h"
#include "engine/signing/secret.h"

enum {
    /* Every run pays for these copies. What is over stays in the work folder, from which `export` takes it. */
    MAX_KEPT_BYTES = 4 << 20,
    MAX_KEPT_ENTRIES = 500,
    MAX_TOOL_BYTES = 64 << 20,
};

static bool write_manifest(const Draft *draft, Json *record, GError **error)
{
    g_autoptr(GString) text = manifest_expand(draft->run->plan->manifest);
    secret_blot(draft->secrets, text->str);
    Digest digest = digest_of_bytes(text->str, text->len);
    json_add_digest(record, "manifest_sha256", &digest);
    g_autofree char *path = g_build_filename(draft->folder, CAMPAIGN_MANIFEST_FILE, NULL);
    g_autofree char *pins = g_build_filename(draft->folder, CAMPAIGN_PINS_FILE, NULL);
    return file_write(path, text->str, text->len, error) &&
           (!draft->run->lock || lock_write(draft->run->lock, pins, error));
}

static GPtrArray *tools_in_project(const Run *run)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < run->tasks->len; i++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, ((const Task *)run->tasks->pdata[i])->recipe->programs);
        for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
            if (*(char *)name == '.' && strchr(name, '/') && g_hash_table_add(seen, name))
                g_ptr_array_add(names, name);
    }
    names_sort(names);
    return names;
}

/* Steps use these in place, so the store has none. One that cannot be taken is left for `reproduce` to miss. */
static void take_tools(const Run *run, Json *record, GArray *essentials)
{
    const char *project = run->plan->manifest->project;
    SourceRules rules = { (const char *const *)run->own_files, project };
    g_autoptr(GPtrArray) names = tools_in_project(run);
    Json *tools = names->len > 0 ? json_add_object(record, "tools") : NULL;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_canonicalize_filename(names->pdata[i], project);
        g_autoptr(Tree) tree = tree_scan(path, rules.excluded, NULL);
        Artifact artifact = { .file = names->pdata[i] };
        if (!tree || tree->size_bytes > MAX_TOOL_BYTES || !store_take_source(run->store, path, &rules, &artifact, NULL))
            continue;
        json_add(tools, artifact.file, artifact_to_json(&artifact));
        g_array_append_val(essentials, artifact);
    }
    store_pause(run->store);
}

static void list_essentials(const Draft *draft, const Task *task, GArray *essentials)
{
    for (guint i = 0; i < task->links->len; i++) {
        Artifact source;
        if (!task_link(task, i)->source || !run_input(draft->run, task_link(task, i), NULL, &source))
            continue;
        if (provenance_add_dependency(draft->provenance, source.file, &source.digest, source.folder))
            g_array_append_val(essentials, source);
    }
    const Artifact *outputs = run_outcome(draft->run, task)->outputs;
    for (guint i = 0; outputs && i < task->recipe->outputs->len; i++) {
        const Port *port = port_find(task->step->kind->outputs, task_output(task, i)->name);
        if (task_ingests(task))
            provenance_add_dependency(draft->provenance, task->id, &outputs[i].digest, outputs[i].folder);
        if ((task_ingests(task) || !task->deterministic) && !(port && port->kept) && !task_output(task, i)->published)
            g_array_append_val(essentials, outputs[i]);
    }
}

static int compare_sizes(const void *a, const void *b)
{
    const Artifact *left = a, *right = b;
    return (left->size_bytes > right->size_bytes) - (left->size_bytes < right->size_bytes);
}

static bool keep_small(const Draft *draft, GArray *essentials, GError **error)
{
    g_array_sort(essentials, compare_sizes);
    int64_t bytes_left = MAX_KEPT_BYTES, entries_left = MAX_KEPT_ENTRIES;
    for (guint i = 0; i < essentials->len && entries_left > 0; i++) {
        Artifact *artifact = &g_array_index(essentials, Artifact, i);
        g_autofree char *from = object_path(draft->run->store->path, artifact);
        g_autofree char *to = object_path(draft->folder, artifact);
        g_autoptr(Tree) tree =
            artifact->size_bytes <= bytes_left && access(to, F_OK) < 0 ? tree_scan(from, NULL, NULL) : NULL;
        if (!tree || tree->entries->len > entries_left || !store_has(draft->run->store, artifact) ||
            !secret_check_absent(draft->secrets, from, NULL))
            continue;
        bytes_left -= tree->size_bytes;
        entries_left -= tree->entries->len;
        g_autofree char *parent = g_path_get_dirname(to);
        artifact->executable = false;
        if (!folder_make(parent, error) || !artifact_copy(artifact, from, to, error))
            return false;
    }
    return true;
}

bool provisions_write(const Draft *draft, Json *record, GError **error)
{
    if (!write_manifest(draft, record, error))
        return false;
    g_autoptr(GArray) essentials = g_array_new(false, false, sizeof(Artifact));
    if (!draft->run->at_caller)
        take_tools(draft->run, record, essentials);
    for (guint i = 0; i < draft->run->tasks->len; i++)
        list_essentials(draft, draft->run->tasks->pdata[i], essentials);
    return keep_small(draft, essentials, error);
}
