#include "engine/exec/job_outputs.h"

#include "engine/store/objects.h"

#include <sys/statvfs.h>

enum {
    LEAST_FREE_BYTES = 1 << 20,
};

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

bool job_outputs_store(const JobFolder *folder, const Json *job, const Json *contents, Json *result, GError **error)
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

bool job_outputs_store_log(const JobFolder *folder, const Json *job, Json *result, GError **error)
{
    g_autofree char *path = job_folder_log_path(folder);
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    Artifact log = { .file = "log" };
    if (!object_seal(path, &log, error) || !commit(folder, job, path, &log, result, error))
        return fail_prefix(error, "the log");
    json_add(result, "log", artifact_to_json(&log));
    return true;
}
