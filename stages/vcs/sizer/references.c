#include "stages/vcs/sizer/references.h"

enum {
    MAX_SYMBOLIC_DEPTH = 5, /* as in git */
};

/* Each worktree has its own, always as loose files. libgit2 looks for them among the main worktree's. */
static const char *const own_folders[] = { "refs/bisect/", "refs/rewritten/", "refs/worktree/" };

static bool is_own(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(own_folders); i++)
        if (g_str_has_prefix(name, own_folders[i]))
            return true;
    return false;
}

/* Leaves `id` alone if the name leads nowhere. */
static bool resolve(git_repository *repository, const char *name, int depth, git_oid *id, GError **error)
{
    if (!is_own(name)) {
        int status = git_reference_name_to_id(id, repository, name);
        return status == 0 || status == GIT_ENOTFOUND || fail_libgit2(error, "resolving a worktree's reference");
    }
    g_autofree char *path = g_build_filename(git_repository_path(repository), name, NULL), *text = NULL;
    if (depth == MAX_SYMBOLIC_DEPTH || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    if (g_str_has_prefix(text, "ref:"))
        return resolve(repository, g_strstrip(text + strlen("ref:")), depth + 1, id, error);
    return (strlen(g_strchomp(text)) == GIT_OID_HEXSZ && git_oid_fromstr(id, text) == 0) ||
           fail(error, "the reference %s is damaged", name);
}

/* `folder` ends with a slash. */
static bool add_own(git_repository *repository, const char *folder, GPtrArray *lines, GError **error)
{
    g_autofree char *path = g_build_filename(git_repository_path(repository), folder, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autoptr(GDir) entries = g_dir_open(path, 0, error);
    if (!entries)
        return false;
    for (const char *entry; (entry = g_dir_read_name(entries));) {
        if (*entry == '.' || g_str_has_suffix(entry, ".lock"))
            continue;
        g_autofree char *name = g_strconcat(folder, entry, NULL), *below = g_strconcat(name, "/", NULL);
        git_oid id = { 0 };
        if (!add_own(repository, below, lines, error) || !resolve(repository, name, 0, &id, error))
            return false;
        if (!git_oid_is_zero(&id))
            g_ptr_array_add(lines, g_strconcat(git_oid_tostr_s(&id), " ", name, NULL));
    }
    return true;
}

Json *references_read(git_repository *repository, GError **error)
{
    g_autoptr(Json) shared = listing_read(repository, (const char *[]){ "refs/", NULL }, error);
    if (!shared || !git_repository_is_worktree(repository))
        return g_steal_pointer(&shared);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    json_each (line, shared)
        if (!is_own(listing_name(line)))
            g_ptr_array_add(lines, g_strdup(line->valuestring));
    for (size_t i = 0; i < G_N_ELEMENTS(own_folders); i++)
        if (!add_own(repository, own_folders[i], lines, error))
            return NULL;
    return listing_of_lines(lines);
}
