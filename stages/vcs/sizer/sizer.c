#include "stages/vcs/sizer/sizer.h"

#include "stages/vcs/sizer/checkouts.h"
#include "stages/vcs/sizer/reading.h"
#include "stages/vcs/sizer/witnesses.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config, git_config_free)

git_repository *sizer_open(const char *path, GError **error)
{
    git_libgit2_init();
    git_libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
    /* zlib's checksum still finds damage. */
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    /* None of these changes how objects or references are read. */
    const char *harmless[] = { "partialclone", "preciousobjects", "worktreeconfig" };
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, harmless, G_N_ELEMENTS(harmless));
    git_repository *repository = repository_open(path, error);
    if (!repository && git_error_last() && strstr(git_error_last()->message, "extensions.objectformat"))
        fail_prefix(error, "only SHA-1 repositories can be sized, not SHA-256 ones");
    return repository;
}

static int names_a_promisor(const git_config_entry *entry, void *data)
{
    return text_is(entry->name, "extensions.partialclone") || g_pattern_match_simple("remote.*.promisor", entry->name);
}

/* git_config_foreach_match leaks in libgit2 1.5. */
static bool is_partial_clone(git_repository *repository)
{
    g_autoptr(git_config) config = NULL;
    return git_repository_config(&config, repository) == 0 && git_config_foreach(config, names_a_promisor, NULL) == 1;
}

static bool measure(git_repository *repository, int threads, Sizes *sizes, GError **error)
{
    const char *folder = git_repository_commondir(repository);
    g_autoptr(git_odb) odb = objects_open(folder, 0, error);
    g_autoptr(GArray) roots = odb ? ancestry_walk(repository, odb, sizes, error) : NULL;
    g_autoptr(Extents) extents = roots ? checkouts_measure(folder, roots, threads, sizes, error) : NULL;
    return extents && witnesses_find(odb, roots, extents, sizes, error);
}

Sizes *sizer_measure(git_repository *repository, int threads, GError **error)
{
    if (git_repository_is_shallow(repository) == 1) {
        fail(error, "the repository is a shallow clone, so its history is cut; run `git fetch --unshallow` in it");
        return NULL;
    }
    g_autoptr(Sizes) sizes = sizes_new();
    if (measure(repository, threads, sizes, error))
        return g_steal_pointer(&sizes);
    if (is_partial_clone(repository))
        fail_prefix(error, "the repository is a partial clone; clone it without --filter");
    return NULL;
}
