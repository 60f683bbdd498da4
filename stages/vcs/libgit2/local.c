#include "stages/vcs/libgit2/local.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config, git_config_free)

static void explain_unopened(int status, LocalSearch search, GError **error)
{
    const char *cause = libgit2_last_message();
    if (status == GIT_ENOTFOUND && strstr(cause, "could not find repository"))
        fail(error, search == LOCAL_THERE_OR_ABOVE ? "it is no git repository, and lies in none"
                                                   : "it is neither a git repository nor the top of a work tree");
    else if (strstr(cause, "extensions.objectformat"))
        fail(error, "only SHA-1 repositories can be read, not SHA-256 ones");
    else if (strstr(cause, "extensions.refstorage"))
        fail(error, "references in reftable format cannot be read; clone it with --ref-format=files");
    else
        fail_libgit2(error, "opening the repository");
}

/* git_repository_is_shallow looks in a linked worktree's own folder, where the file never is. */
bool local_is_shallow(git_repository *repository)
{
    g_autofree char *path = g_build_filename(git_repository_commondir(repository), "shallow", NULL);
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

git_repository *local_open_any(const char *path, LocalSearch search, GError **error)
{
    if (access(path, R_OK) < 0) {
        fail_errno(error, "it cannot be read");
        return NULL;
    }
    libgit2_start();
    git_repository *repository = NULL;
    int status = git_repository_open_ext(&repository, path,
                                         search == LOCAL_EXACTLY_THERE ? GIT_REPOSITORY_OPEN_NO_SEARCH : 0, NULL);
    if (status < 0)
        explain_unopened(status, search, error);
    return repository;
}

git_repository *local_open(const char *path, LocalSearch search, GError **error)
{
    g_autoptr(git_repository) repository = local_open_any(path, search, error);
    if (!repository || !local_is_shallow(repository))
        return g_steal_pointer(&repository);
    fail(error, LOCAL_SHALLOW_ADVICE);
    return NULL;
}

git_repository *local_open_input(const char *input, GError **error)
{
    g_autoptr(git_repository) repository = local_open(input, LOCAL_EXACTLY_THERE, error);
    if (!repository)
        return NULL;
    g_autofree char *inside = realpath(input, NULL), *common = realpath(git_repository_commondir(repository), NULL);
    if (inside && common && path_is_within(common, inside))
        return g_steal_pointer(&repository);
    fail(error,
         "the folder is a linked worktree or a submodule; give it as the 'repository' of an ingest step instead");
    return NULL;
}

static int names_a_promisor(const git_config_entry *entry, void *data)
{
    return text_is(entry->name, "extensions.partialclone") || g_pattern_match_simple("remote.*.promisor", entry->name);
}

/* git_config_foreach_match leaks in libgit2 1.5. */
static bool has_promisor_remote(git_repository *repository)
{
    g_autoptr(git_config) config = NULL;
    return git_repository_config(&config, repository) == 0 && git_config_foreach(config, names_a_promisor, NULL) == 1;
}

static bool has_promisor_pack(git_repository *repository)
{
    g_autofree char *folder = g_build_filename(git_repository_commondir(repository), "objects/pack", NULL);
    g_autoptr(GPtrArray) names = folder_names(folder);
    for (guint i = 0; i < names->len; i++)
        if (g_str_has_suffix(names->pdata[i], ".promisor"))
            return true;
    return false;
}

void local_blame_partial_clone(git_repository *repository, GError **error)
{
    if (has_promisor_remote(repository) || has_promisor_pack(repository))
        fail_prefix(error, "the repository is a partial clone; clone it without --filter");
}
