/* The worker of ingest/git-repo.
 *
 * git packs the copy, because it keeps the deltas that the repository has, where libgit2 would search for them all
 * anew. It runs in the copy and sees the user's objects only as an alternate: it reads none of their configuration,
 * writes nothing there, and takes just what the resolved ids reach, wherever the references point by now. */
#include "engine/base/files.h"
#include "engine/base/process.h"
#include "engine/step.h"
#include "stages/vcs/fixture.h"
#include "stages/vcs/git_import.h"
#include "stages/vcs/importer/snapshot.h"
#include "stages/vcs/libgit2/listing.h"
#include "stages/vcs/libgit2/local.h"
#include "stages/vcs/tier.h"

#include <math.h>

#define SOURCE_LINK "source-objects"
#define TIPS_FILE "tips"

typedef struct {
    Step *step;
    const char *git;
    const char *copy;
} Import;

static void read_tips(void *data)
{
    dup2(*(const int *)data, STDIN_FILENO);
}

/* `arguments` starts with the subcommand. Standard input is TIPS_FILE. */
static bool run_git(const Import *import, const char *const *arguments, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, import->git, "--git-dir", import->copy, NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    char *environment[] = { "GIT_CONFIG_NOSYSTEM=1", "GIT_ALTERNATE_OBJECT_DIRECTORIES=" SOURCE_LINK, NULL };
    g_auto(Fd) tips = open(TIPS_FILE, O_RDONLY | O_CLOEXEC);
    g_autofree char *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, environment, G_SPAWN_STDOUT_TO_DEV_NULL, read_tips, &tips, NULL, &complaint,
                      &status, error))
        return false;
    return status == 0 ||
           fail(error, "git %s: %s: %s", arguments[0], process_describe_status(status).text, g_strchomp(complaint));
}

static bool write_lines(const char *path, const Json *refs, bool with_names, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_each (line, refs)
        g_string_append_c(g_string_append_len(text, line->valuestring, with_names ? -1 : GIT_OID_HEXSZ), '\n');
    return file_write(path, text->str, text->len, error);
}

static bool copy_repository(const Import *import, git_repository *source, GError **error)
{
    const Json *refs = json_get(step_resolved(import->step), "refs");
    const char *branch = json_text(json_get(step_resolved(import->step), "key"), "branch");
    g_autofree char *objects = g_build_filename(git_repository_commondir(source), "objects", NULL);
    g_autofree char *pack = g_build_filename(import->copy, "objects/pack/pack", NULL);
    g_autofree char *packed_refs = g_build_filename(import->copy, "packed-refs", NULL);
    ShortText threads = format_short("--threads=%d", step_threads(import->step));
    const char *init[] = { "init", "-q", "--bare", "--template=", "--object-format=sha1", "-b", branch, NULL };
    const char *pack_objects[] = { "pack-objects", "-q", "--revs", "--delta-base-offset", threads.text, pack, NULL };
    if (symlink(objects, SOURCE_LINK) < 0)
        return fail_errno(error, "linking to '%s'", objects);
    if (!write_lines(TIPS_FILE, refs, false, error) || !run_git(import, init, error))
        return false;
    if (!run_git(import, pack_objects, error)) {
        local_blame_partial_clone(source, error);
        return false;
    }
    /* pack-refs adds what the tags point at, as a server's file has it. */
    return write_lines(packed_refs, refs, true, error) &&
           run_git(import, (const char *[]){ "pack-refs", "--all", NULL }, error);
}

static bool describe_fixture(const Import *import, GError **error)
{
    const Json *key = json_get(step_resolved(import->step), "key");
    Digest manifest = listing_digest(json_get(step_resolved(import->step), "refs"));
    step_set_content(import->step, "repo", &manifest);
    g_autoptr(Json) defaults = tier_defaults();
    g_autoptr(Json) fixture =
        fixture_new(json_text(step_fields(import->step), "name"), key, &manifest, "git pack-objects", defaults);
    g_autofree char *path = g_build_filename(import->copy, FIXTURE_FILE, NULL);
    return json_write_file(path, fixture, error);
}

static bool import_repository(Step *step, GError **error)
{
    const char *path = json_text(step_fields(step), "repository"), *git = json_text(step_fields(step), "git");
    Import import = { step, step_program(step, git), step_output(step, "repo") };
    if (!import.git)
        return fail(error, "the program '%s', which packs the copy, was not found", git);
    step_progress(step, NAN, "packing the copy");
    g_autoptr(git_repository) source = local_open(path, LOCAL_EXACTLY_THERE, error);
    if (!source || !copy_repository(&import, source, error))
        return fail_prefix(error, "'%s'", path);
    return describe_fixture(&import, error);
}

int main(int argc, char **argv)
{
    const WorkerEntry entries[] = { { &kind_git_import, import_repository, snapshot_take }, { 0 } };
    return worker_main(entries, argc, argv);
}
