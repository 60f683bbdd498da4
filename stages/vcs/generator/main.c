/* The worker of generate/git-repo. */
#include "engine/base/files.h"
#include "engine/step.h"
#include "stages/vcs/fixture.h"
#include "stages/vcs/generator/pipeline.h"
#include "stages/vcs/generator/refs.h"
#include "stages/vcs/git_repo.h"
#include "stages/vcs/tier_size.h"

#include <libdeflate.h>
#include <sys/statvfs.h>

static const char config[] = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n";

static bool write_text(const char *repository, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(repository, name, NULL);
    return file_write(path, text, strlen(text), error);
}

static bool make_skeleton(const char *repository, GError **error)
{
    static const char *const folders[] = { "objects/info", "objects/pack", "refs/heads", "refs/tags" };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(repository, folders[i], NULL);
        if (!folder_make(path, error))
            return false;
    }
    return write_text(repository, "HEAD", "ref: refs/heads/main\n", error) &&
           write_text(repository, "config", config, error);
}

static char *describe_fixture(const Json *fields, const Tier *tier, const Digest *manifest)
{
    g_autoptr(Json) identity = tier_identity(fields);
    g_autoptr(Json) scaled = tier_scaled(fields);
    const char *writer =
        "engine " ENGINE_VERSION ", libdeflate " LIBDEFLATE_VERSION_STRING " level " G_STRINGIFY(COMPRESSION_LEVEL);
    g_autoptr(Json) fixture =
        fixture_new(json_text(json_get(fields, "tier"), "name"), identity, manifest, writer, scaled);
    if (tier->binaries)
        json_add_bool(fixture, "random_binaries", tier->random_binaries);
    if (tier->ignored_files)
        json_add(fixture, "ignored", content_ignored(tier));
    json_add_int(fixture, "checkout_bytes", (int64_t)tier_checkout_bytes(tier));
    return json_print(fixture, JSON_PRETTY);
}

static bool check_disk(const Tier *tier, const char *repository, GError **error)
{
    struct statvfs volume;
    if (statvfs(repository, &volume) < 0)
        return fail_errno(error, "asking for the free disk space");
    double needed = tier_repository_bytes(tier), available = (double)volume.f_bavail * (double)volume.f_frsize;
    return needed <= available || fail(error,
                                       "the repository needs about %s of disk, but the work folder has %s free; make "
                                       "room, as with `engine gc`, or choose another with --work",
                                       format_bytes(needed).text, format_bytes(available).text);
}

static void show_progress(double done, void *step)
{
    step_progress(step, done, "writing the pack");
}

static bool generate(Step *step, GError **error)
{
    const char *repository = step_output(step, "repo");
    Tier tier;
    if (!tier_resolve(step_fields(step), &tier, error) || !make_skeleton(repository, error) ||
        !check_disk(&tier, repository, error))
        return false;
    g_autofree char *pack_folder = g_build_filename(repository, "objects/pack", NULL);
    g_autoptr(Pack) pack = pack_new(pack_folder, error);
    g_autoptr(GArray) refs = pack ? pipeline_run(&tier, pack, step_threads(step), show_progress, step, error) : NULL;
    if (!refs || !pack_finish(pack, step_threads(step), error))
        return false;

    Digest manifest = refs_digest(refs);
    step_set_content(step, "repo", &manifest);
    g_autofree char *packed = refs_packed(refs);
    g_autofree char *fixture = describe_fixture(step_fields(step), &tier, &manifest);
    return write_text(repository, "packed-refs", packed, error) && write_text(repository, FIXTURE_FILE, fixture, error);
}

int main(int argc, char **argv)
{
    return worker_main((const WorkerEntry[]){ { &kind_git_repo, generate }, { 0 } }, argc, argv);
}
