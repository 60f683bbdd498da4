#include "stages/vcs/timing/history.h"

typedef struct {
    git_repository *repository;
    GHashTable *by_path;
    GString *path;
    History *history;
    bool counting;
} Touches;

static bool same_entry(const git_tree_entry *a, const git_tree_entry *b)
{
    if (!a || !b)
        return a == b;
    return git_oid_equal(git_tree_entry_id(a), git_tree_entry_id(b)) &&
           git_tree_entry_filemode(a) == git_tree_entry_filemode(b);
}

static const git_oid *folder_id(const git_tree_entry *entry)
{
    return entry && git_tree_entry_type(entry) == GIT_OBJECT_TREE ? git_tree_entry_id(entry) : NULL;
}

/* Most commits add and remove nothing, so the entry is where it was. */
static const git_tree_entry *find_namesake(const git_tree *tree, size_t index, const char *name)
{
    const git_tree_entry *entry = git_tree_entry_byindex(tree, index);
    return entry && strcmp(git_tree_entry_name(entry), name) == 0 ? entry : git_tree_entry_byname(tree, name);
}

/* `old_id` is NULL for a new folder. */
static bool count_changes(Touches *touches, const git_oid *old_id, const git_oid *new_id)
{
    g_autoptr(git_tree) old_tree = NULL;
    g_autoptr(git_tree) new_tree = NULL;
    if ((old_id && git_tree_lookup(&old_tree, touches->repository, old_id) < 0) ||
        git_tree_lookup(&new_tree, touches->repository, new_id) < 0)
        return false;
    size_t folder_length = touches->path->len;
    for (size_t i = 0; i < git_tree_entrycount(new_tree); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(new_tree, i);
        const git_tree_entry *before = old_tree ? find_namesake(old_tree, i, git_tree_entry_name(entry)) : NULL;
        if (same_entry(before, entry))
            continue;
        g_string_append(touches->path, git_tree_entry_name(entry));
        TrackedFile *file = g_hash_table_lookup(touches->by_path, touches->path->str);
        if (file && touches->counting)
            file->touches++;
        touches->history->traits[TRAIT_LINE_BREAKS] |= strpbrk(git_tree_entry_name(entry), "\r\n") != NULL;
        touches->history->traits[TRAIT_NOT_UTF8] |= !g_utf8_validate(git_tree_entry_name(entry), -1, NULL);
        g_string_append_c(touches->path, '/');
        if (folder_id(entry) && !count_changes(touches, folder_id(before), folder_id(entry)))
            return false;
        g_string_truncate(touches->path, folder_length);
    }
    return true;
}

static bool count_commit(Touches *touches, const git_oid *id)
{
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_commit) parent = NULL;
    if (git_commit_lookup(&commit, touches->repository, id) < 0)
        return false;
    unsigned count = git_commit_parentcount(commit);
    GString *parents = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(parents, "%s ", git_oid_tostr_s(git_commit_parent_id(commit, i)));
    g_hash_table_insert(touches->history->parents, g_strdup(git_oid_tostr_s(id)), g_string_free(parents, false));
    touches->history->traits[TRAIT_OCTOPUS] |= count > 2;
    touches->counting = count == 1;
    return (count == 0 || git_commit_parent(&parent, commit, 0) == 0) &&
           count_changes(touches, parent ? git_commit_tree_id(parent) : NULL, git_commit_tree_id(commit));
}

bool history_read(History *history, git_repository *repository, const git_oid *tip, GPtrArray *files, GError **error)
{
    history->parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < files->len; i++)
        g_hash_table_insert(by_path, ((TrackedFile *)files->pdata[i])->path, files->pdata[i]);
    g_autoptr(GString) path = g_string_new(NULL);
    Touches touches = { repository, by_path, path, history };
    g_autoptr(git_revwalk) walk = NULL;
    int status = git_revwalk_new(&walk, repository) < 0 ? -1 : git_revwalk_push(walk, tip);
    for (git_oid id; status == 0 && (status = git_revwalk_next(&id, walk)) == 0;)
        status = count_commit(&touches, &id) ? 0 : -1;
    return status == GIT_ITEROVER || fail_libgit2(error, "reading the history");
}

/* The entry is NULL where the commit lacks the path. */
static bool find_entry(const git_commit *commit, const char *path, git_tree_entry **out_entry)
{
    g_autoptr(git_tree) tree = NULL;
    if (git_commit_tree(&tree, commit) < 0)
        return false;
    int status = git_tree_entry_bypath(out_entry, tree, path);
    return status == 0 || status == GIT_ENOTFOUND;
}

/* Adds the parents to follow to `pending`. */
static bool visit_for_log(const git_commit *commit, const char *path, GArray *pending, History *history)
{
    g_autoptr(git_tree_entry) entry = NULL;
    if (!find_entry(commit, path, &entry))
        return false;
    guint others = pending->len;
    history->hot_is_plain &= git_commit_parentcount(commit) <= 1;
    for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
        g_autoptr(git_commit) parent = NULL;
        g_autoptr(git_tree_entry) before = NULL;
        if (git_commit_parent(&parent, commit, i) < 0 || !find_entry(parent, path, &before))
            return false;
        if (same_entry(before, entry)) {
            g_array_append_vals(g_array_set_size(pending, others), git_commit_id(parent), 1);
            return true;
        }
        history->hot_is_plain &=
            entry && (!before || git_tree_entry_filemode(before) == git_tree_entry_filemode(entry));
        g_array_append_vals(pending, git_commit_id(parent), 1);
    }
    if (entry || git_commit_parentcount(commit) > 0)
        g_hash_table_add(history->hot_commits, g_strdup(git_oid_tostr_s(git_commit_id(commit))));
    return true;
}

bool history_follow(History *history, git_repository *repository, const git_oid *tip, const char *path, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) pending = g_array_append_vals(g_array_new(false, false, sizeof(git_oid)), tip, 1);
    history->hot_commits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    history->hot_is_plain = true;
    while (pending->len > 0) {
        git_oid id = g_array_index(pending, git_oid, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        g_autoptr(git_commit) commit = NULL;
        if (g_hash_table_add(seen, g_strdup(git_oid_tostr_s(&id))) &&
            (git_commit_lookup(&commit, repository, &id) < 0 || !visit_for_log(commit, path, pending, history)))
            return fail_libgit2(error, "reading the history of '%s'", path);
    }
    return true;
}
