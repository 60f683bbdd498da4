#include "stages/vcs/sizer/sizer.h"

#include "stages/vcs/libgit2/local.h"
#include "stages/vcs/sizer/checkouts.h"
#include "stages/vcs/sizer/witnesses.h"

static bool measure(git_repository *repository, const Json *listing, int threads, Sizes *sizes, GError **error)
{
    g_autofree char *folder = g_build_filename(git_repository_commondir(repository), "objects", NULL);
    g_autoptr(git_odb) odb = NULL;
    if (git_odb_open(&odb, folder) < 0)
        return fail_libgit2(error, "opening the repository's objects");
    g_autoptr(GArray) packs = packs_open(folder);
    g_autoptr(Reader) reader = reader_new(packs, odb, threads);
    g_autoptr(GArray) roots = NULL;
    g_autoptr(Extents) extents = checkouts_measure(reader, listing, threads, sizes, &roots, error);
    return extents && witnesses_find(reader, roots, extents, sizes, error);
}

Sizes *sizer_measure(git_repository *repository, const Json *listing, int threads, GError **error)
{
    git_libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
    /* zlib's checksum still finds damage. */
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    g_autoptr(Sizes) sizes = sizes_new();
    if (measure(repository, listing, threads, sizes, error))
        return g_steal_pointer(&sizes);
    local_blame_partial_clone(repository, error);
    return NULL;
}
