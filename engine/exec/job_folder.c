#include "engine/exec/job_folder.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/exec/host_lock.h"
#include "engine/store/objects.h"

#include <errno.h>

enum {
    MAX_REUSED_FOLDER_BYTES = 4096, /* a folder that once held many names stays slow to read */
    ENTRIES_PER_THREAD = 64,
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

char *job_folder_log_path(const JobFolder *folder)
{
    return inside(folder, "log");
}

int job_folder_open_log(const JobFolder *folder, GError **error)
{
    g_autofree char *path = job_folder_log_path(folder);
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

typedef struct {
    const JobFolder *folder;
    const char *to;
    GPtrArray *entries;
} Gather;

static bool copy_entry(size_t index, void *data, GError **error)
{
    const Gather *gather = data;
    const Json *entry = gather->entries->pdata[index];
    g_autofree char *path = g_strconcat(gather->to, "/", entry->string, NULL);
    return copy_input(gather->folder, entry, path, error);
}

static bool copy_gather(const JobFolder *folder, const Json *described, const char *to, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    json_each (entry, described)
        g_ptr_array_add(entries, (void *)entry);
    int threads = MIN(1 + (int)(entries->len / ENTRIES_PER_THREAD), parallel_cores());
    return folder_make(to, error) &&
           parallel_for(entries->len, threads, copy_entry, &(Gather){ folder, to, entries }, error);
}

static char *place_input(const JobFolder *folder, const Json *input, bool in_place, GError **error)
{
    Artifact artifact;
    if (in_place && artifact_from_json(input, &artifact))
        return object_path(folder->work, &artifact);
    const Json *entries = json_get(input, "entries");
    g_autofree char *path = g_build_filename(folder->path, "in", input->string, json_text(input, "file"), NULL);
    bool copied = entries ? copy_gather(folder, entries, path, error) : copy_input(folder, input, path, error);
    return copied ? g_steal_pointer(&path) : NULL;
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
