#include "engine/exec/job_folder.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/exec/host_lock.h"
#include "engine/store/objects.h"

#include <errno.h>

enum {
    MAX_REUSED_FOLDER_BYTES = 4096, /* a folder that once held many names stays slow to read */
};

static const char *const fixed_parts[] = { "work", "in", "out", "home", "tmp", NULL };

static char *inside(const JobFolder *folder, const char *name)
{
    return g_strconcat(folder->path, "/", name, NULL);
}

static bool is_reusable(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && status.st_mode == (S_IFDIR | 0755) && status.st_size <= MAX_REUSED_FOLDER_BYTES;
}

/* Removes all below `path` but the emptied folders that the members of `kept` name. */
static bool prune(const char *path, const Json *kept, GError **error)
{
    if (!kept || !is_reusable(path))
        return path_remove(path, error);
    g_autoptr(GPtrArray) names = folder_names(path);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *child = g_strconcat(path, "/", names->pdata[i], NULL);
        if (!prune(child, json_get(kept, names->pdata[i]), error))
            return false;
    }
    return true;
}

/* The folders that a job starts with, as nested objects. */
static Json *layout_of(const Json *job)
{
    Json *layout = cJSON_CreateObject();
    for (const char *const *part = fixed_parts; *part; part++)
        json_add_object(layout, *part);
    json_each (input, json_bool(job, "reads_in_place") ? NULL : json_get(job, "inputs"))
        json_add_object((Json *)json_get(layout, "in"), input->string);
    json_each (output, json_get(job, "outputs"))
        json_add_object((Json *)json_get(layout, "out"), output->string);
    return layout;
}

static bool lay_out(const char *path, const Json *layout, GError **error)
{
    if (mkdir(path, 0755) < 0 && errno != EEXIST)
        return fail_errno(error, "making the folder '%s'", path);
    json_each (part, layout) {
        g_autofree char *child = g_strconcat(path, "/", part->string, NULL);
        if (!lay_out(child, part, error))
            return false;
    }
    return true;
}

void job_folder_empty(const JobFolder *folder, const Json *job)
{
    g_autoptr(Json) layout = layout_of(job);
    prune(folder->path, layout, NULL);
}

static bool copy_input(const JobFolder *folder, const Json *described, const char *to, GError **error)
{
    Artifact artifact;
    artifact_from_json(described, &artifact);
    g_autofree char *from = object_path(folder->work, &artifact);
    return artifact_copy(&artifact, from, to, error);
}

static char *place_input(const JobFolder *folder, const Json *input, bool in_place, GError **error)
{
    const Json *entries = json_get(input, "entries");
    Artifact artifact;
    if (in_place && artifact_from_json(input, &artifact))
        return object_path(folder->work, &artifact);

    g_autofree char *own_folder = g_strconcat(folder->path, "/in/", input->string, NULL);
    if (in_place && !folder_make(own_folder, error))
        return NULL;
    json_each (entry, entries) {
        g_autofree char *path = g_strconcat(own_folder, "/", entry->string, NULL);
        if (!copy_input(folder, entry, path, error))
            return NULL;
    }
    if (entries)
        return g_steal_pointer(&own_folder);
    g_autofree char *path = g_strconcat(own_folder, "/", json_text(input, "file"), NULL);
    return copy_input(folder, input, path, error) ? g_steal_pointer(&path) : NULL;
}

bool job_folder_prepare(const JobFolder *folder, Json *job, GError **error)
{
    g_autoptr(Json) layout = layout_of(job);
    if (!prune(folder->path, layout, error) || !lay_out(folder->path, layout, error))
        return false;
    Json *input_paths = json_add_object(job, "input_paths");
    json_each (input, json_get(job, "inputs")) {
        g_autofree char *path = place_input(folder, input, json_bool(job, "reads_in_place"), error);
        if (!path)
            return fail_prefix(error, "input '%s'", input->string);
        json_add_text(input_paths, input->string, path);
    }
    Json *output_paths = json_add_object(job, "output_paths");
    json_each (output, json_get(job, "outputs"))
        json_add_format(output_paths, output->string, "%s/out/%s/%s", folder->path, output->string,
                        output->valuestring);
    return true;
}

GStrv job_folder_environment(const JobFolder *folder, const Json *job)
{
    static const char *const private_paths[][2] = { { "HOME", "home" },
                                                    { "TMPDIR", "tmp" },
                                                    { HOST_LOCK_VARIABLE, "lock" } };
    if (json_has(job, "caller_folder")) {
        g_autofree char *lock = inside(folder, "lock");
        return g_environ_setenv(g_get_environ(), HOST_LOCK_VARIABLE, lock, true);
    }
    GStrv environment = g_environ_setenv(NULL, "LC_ALL", "C", true);
    environment = g_environ_setenv(environment, "TZ", "UTC", true);
    for (size_t i = 0; i < G_N_ELEMENTS(private_paths); i++) {
        g_autofree char *path = inside(folder, private_paths[i][1]);
        environment = g_environ_setenv(environment, private_paths[i][0], path, true);
    }
    json_each (variable, json_get(job, "env"))
        environment = g_environ_setenv(environment, variable->string, variable->valuestring, true);
    return environment;
}

static bool seal_output(const Json *job, const Json *contents, const char *name, Artifact *artifact, GError **error)
{
    const char *path = json_text(json_get(job, "output_paths"), name);
    g_autofree char *own_folder = g_path_get_dirname(path);
    *artifact = (Artifact){ .file = json_text(json_get(job, "outputs"), name) };
    if (g_file_test(own_folder, G_FILE_TEST_IS_SYMLINK) || !g_file_test(path, G_FILE_TEST_EXISTS))
        return fail(error, "the output '%s' is missing: the step ended without making \"$%s\"", name, name);
    if (!object_seal(path, artifact, error))
        return fail_prefix(error, "output '%s'", name);
    json_digest(contents, name, &artifact->content);

    Digest pinned;
    if (!json_digest(json_get(job, "pins"), name, &pinned) || digest_equal(&pinned, &artifact->content))
        return true;
    if (json_bool(job, "second_trial"))
        return fail(error,
                    "the output '%s' differs between two runs (%s, then %s), so it cannot be pinned; remove the "
                    "cause, or mark the step 'deterministic: false'",
                    name, digest_hex(&pinned).text, digest_hex(&artifact->content).text);
    return fail(error, "the output '%s' is pinned to %s but hashed to %s", name, digest_hex(&pinned).text,
                digest_hex(&artifact->content).text);
}

bool job_folder_store_outputs(const JobFolder *folder, const Json *job, const Json *contents, Json *result,
                              GError **error)
{
    const Json *paths = json_get(job, "output_paths");
    g_autofree Artifact *artifacts = g_new0(Artifact, json_length(paths) + 1);
    Artifact *artifact = artifacts;
    json_each (path, paths)
        if (!seal_output(job, contents, path->string, artifact++, error))
            return false;

    Json *outputs = json_add_object(result, "outputs"), *fingerprints = json_add_object(result, "fingerprints");
    artifact = artifacts;
    json_each (path, paths) {
        Digest fingerprint;
        if (!object_commit(folder->work, path->valuestring, artifact, &fingerprint, error))
            return fail_prefix(error, "output '%s'", path->string);
        json_add(outputs, path->string, artifact_to_json(artifact++));
        json_add_digest(fingerprints, path->string, &fingerprint);
    }
    return true;
}

void job_folder_store_log(const JobFolder *folder, Json *result)
{
    g_autofree char *path = inside(folder, "log");
    struct stat status;
    Artifact log = { .file = "log" };
    Digest fingerprint;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 && object_seal(path, &log, NULL) &&
        object_commit(folder->work, path, &log, &fingerprint, NULL))
        json_add(result, "log", artifact_to_json(&log));
}
