#include "engine/exec/job_folder.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/exec/host_lock.h"
#include "engine/store/objects.h"

#include <errno.h>
#include <sys/statvfs.h>

enum {
    MAX_REUSED_FOLDER_BYTES = 4096, /* a folder that once held many names stays slow to read */
    LEAST_FREE_BYTES = 1 << 20,
};

static const char *const fixed_parts[] = { "work", "in", "out", "home", "tmp", NULL };

static char *inside(const JobFolder *folder, const char *name)
{
    return g_strconcat(folder->path, "/", name, NULL);
}

static bool is_reusable(int folder)
{
    struct stat status;
    return fstat(folder, &status) == 0 && status.st_mode == (S_IFDIR | 0755) &&
           status.st_size <= MAX_REUSED_FOLDER_BYTES;
}

static bool is_unused_log(int parent, const char *name)
{
    struct stat status;
    return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mode == (S_IFREG | 0644) &&
           status.st_size == 0 && status.st_nlink == 1;
}

/* Makes `name` a folder that holds nothing but the empty folders that the members of `layout` name. A member that is
 * null names a log, which may stay. */
static bool shape(int parent, const char *name, const Json *layout)
{
    if (cJSON_IsNull(layout))
        return is_unused_log(parent, name) || path_remove_at(parent, name);
    g_auto(Fd) folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (!is_reusable(folder)) {
        fd_clear(&folder);
        if (!path_remove_at(parent, name) || mkdirat(parent, name, 0755) < 0 ||
            (folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
            return false;
    }
    _Alignas(struct dirent64) char listing[MAX_REUSED_FOLDER_BYTES];
    ssize_t size;
    while ((size = getdents64(folder, listing, sizeof listing)) > 0) {
        for (char *next = listing; next < listing + size; next += ((struct dirent64 *)next)->d_reclen) {
            const char *found = next + offsetof(struct dirent64, d_name);
            if (!text_is(found, ".") && !text_is(found, "..") && !json_get(layout, found) &&
                !path_remove_at(folder, found))
                return false;
        }
    }
    json_each (part, layout)
        if (!shape(folder, part->string, part))
            return false;
    return size == 0;
}

/* The folders that a job starts with, as nested objects. */
static Json *layout_of(const Json *job)
{
    Json *layout = cJSON_CreateObject();
    for (const char *const *part = fixed_parts; *part; part++)
        json_add_object(layout, *part);
    json_add_text(layout, "log", NULL);
    json_each (input, json_bool(job, "reads_in_place") ? NULL : json_get(job, "inputs"))
        json_add_object((Json *)json_get(layout, "in"), input->string);
    json_each (output, json_get(job, "outputs"))
        json_add_object((Json *)json_get(layout, "out"), output->string);
    return layout;
}

void job_folder_clear(JobFolder *folder)
{
    g_clear_pointer(&folder->holds, holds_free);
    g_clear_pointer(&folder->ready, cJSON_Delete);
}

void job_folder_empty(JobFolder *folder, const Json *job)
{
    g_autoptr(Json) layout = layout_of(job);
    folder->ready = shape(AT_FDCWD, folder->path, layout) ? g_steal_pointer(&layout) : NULL;
}

int job_folder_open_log(const JobFolder *folder, GError **error)
{
    g_autofree char *path = inside(folder, "log");
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (log < 0)
        fail_errno(error, "writing '%s'", path);
    return log;
}

static bool copy_input(const JobFolder *folder, const Json *described, const char *to, GError **error)
{
    Artifact artifact;
    artifact_from_json(described, &artifact);
    artifact.read_once = json_bool(described, "read_once");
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

bool job_folder_prepare(JobFolder *folder, Json *job, GError **error)
{
    g_autoptr(Json) layout = layout_of(job);
    g_autoptr(Json) ready = g_steal_pointer(&folder->ready);
    if (!cJSON_Compare(layout, ready, true) && !shape(AT_FDCWD, folder->path, layout))
        return fail_errno(error, "preparing the folder '%s'", folder->path);
    if (!folder->holds && json_has(job, "holds") &&
        !(folder->holds = holds_open(folder->work, json_text(job, "holds"), error)))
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

/* Many a program ends well although its writes failed. */
static bool check_room(const JobFolder *folder, GError **error)
{
    struct statvfs disk;
    return statvfs(folder->path, &disk) < 0 || disk.f_blocks == 0 ||
           (disk.f_bavail * disk.f_frsize >= LEAST_FREE_BYTES && (disk.f_files == 0 || disk.f_favail > 0)) ||
           fail(error, "the disk of '%s' is full, so the step's outputs may be cut short; `engine gc` frees space",
                folder->work);
}

static bool commit(const JobFolder *folder, const Json *job, const char *path, Artifact *artifact, Json *result,
                   GError **error)
{
    holds_add(folder->holds, &artifact->digest);
    holds_leave(folder->holds);
    if (!object_commit(json_has(job, "staging") ? json_text(job, "staging") : folder->work, path, artifact, error))
        return false;
    Json *fingerprints = (Json *)json_get(result, "fingerprints");
    json_add_digest(fingerprints ? fingerprints : json_add_object(result, "fingerprints"), object_name(artifact).text,
                    &artifact->fingerprint);
    return true;
}

bool job_folder_store_outputs(const JobFolder *folder, const Json *job, const Json *contents, Json *result,
                              GError **error)
{
    if (!check_room(folder, error))
        return false;
    const Json *paths = json_get(job, "output_paths");
    g_autofree Artifact *artifacts = g_new0(Artifact, json_length(paths) + 1);
    Artifact *artifact = artifacts;
    json_each (path, paths)
        if (!seal_output(job, contents, path->string, artifact++, error))
            return false;

    Json *outputs = json_add_object(result, "outputs");
    artifact = artifacts;
    json_each (path, paths) {
        if (!commit(folder, job, path->valuestring, artifact, result, error))
            return fail_prefix(error, "output '%s'", path->string);
        json_add(outputs, path->string, artifact_to_json(artifact++));
    }
    return true;
}

bool job_folder_store_log(const JobFolder *folder, const Json *job, Json *result, GError **error)
{
    g_autofree char *path = inside(folder, "log");
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    Artifact log = { .file = "log" };
    if (!object_seal(path, &log, error) || !commit(folder, job, path, &log, result, error))
        return fail_prefix(error, "the log");
    json_add(result, "log", artifact_to_json(&log));
    return true;
}
