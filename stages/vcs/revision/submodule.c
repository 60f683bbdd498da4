#include "stages/vcs/revision/submodule.h"

#include "engine/base/files.h"

static git_repository *open_if_it_has(const char *path, unsigned flags, const char *id)
{
    g_autoptr(git_repository) repository = NULL;
    if (git_repository_open_ext(&repository, path, flags | GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0)
        return NULL;
    g_autoptr(git_commit) commit = commit_by_id(repository, id);
    return commit ? g_steal_pointer(&repository) : NULL;
}

/* A submodule's name may hold slashes, so its repository may lie at any depth. It is opened as bare because its work
 * tree may be gone. */
static git_repository *search_modules(const char *folder, const char *id)
{
    g_autofree char *head = g_build_filename(folder, "HEAD", NULL);
    if (g_file_test(head, G_FILE_TEST_IS_REGULAR))
        return open_if_it_has(folder, GIT_REPOSITORY_OPEN_BARE, id);
    g_autoptr(GPtrArray) names = folder_names(folder);
    git_repository *found = NULL;
    for (guint i = 0; !found && i < names->len; i++) {
        g_autofree char *below = g_build_filename(folder, names->pdata[i], NULL);
        found = search_modules(below, id);
    }
    return found;
}

git_repository *submodule_find(git_repository *parent, const char *path, const char *id)
{
    const char *work_tree = git_repository_workdir(parent);
    g_autofree char *checked_out = work_tree ? g_build_filename(work_tree, path, NULL) : NULL;
    git_repository *found = checked_out ? open_if_it_has(checked_out, 0, id) : NULL;
    const char *homes[] = { git_repository_path(parent), git_repository_commondir(parent) };
    for (size_t i = 0; !found && i < G_N_ELEMENTS(homes); i++) {
        g_autofree char *modules = g_build_filename(homes[i], "modules", NULL);
        found = search_modules(modules, id);
    }
    return found;
}
