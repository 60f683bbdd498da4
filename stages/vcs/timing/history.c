#include "stages/vcs/timing/history.h"

typedef struct {
    git_repository *repository;
    GHashTable *by_path;
    GString *path;
    History *history;
    bool counting;
} Touches;

/* What a commit points to. */
typedef struct {
    git_oid tree;
    GArray *parents; /* git_oid */
} Links;

static void links_clear(Links *links)
{
    g_clear_pointer(&links->parents, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Links, links_clear)

static bool links_read(Links *links, git_repository *repository, const git_oid *id)
{
    g_autoptr(git_odb) odb = NULL;
    g_autoptr(git_odb_object) object = NULL;
    if (git_repository_odb(&odb, repository) < 0 || git_odb_read(&object, odb, id) < 0)
        return false;
    const char *cursor = git_odb_object_data(object), *end = cursor + git_odb_object_size(object);
    if (git_odb_object_type(object) != GIT_OBJECT_COMMIT || !header_take_id(&cursor, end, "tree ", &links->tree)) {
        git_error_set_str(GIT_ERROR_OBJECT, "it or a parent is no commit with a tree");
        return false;
    }
    links->parents = g_array_new(false, false, sizeof(git_oid));
    for (git_oid parent; header_take_id(&cursor, end, "parent ", &parent);)
        g_array_append_val(links->parents, parent);
    return true;
}

static const git_oid *parent_id(const Links *links, unsigned index)
{
    return &g_array_index(links->parents, git_oid, index);
}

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
        touches->history->traits[TRAIT_HG_PATHS] |= g_ascii_strcasecmp(git_tree_entry_name(entry), ".hg") == 0;
        g_string_append_c(touches->path, '/');
        if (folder_id(entry) && !count_changes(touches, folder_id(before), folder_id(entry)))
            return false;
        g_string_truncate(touches->path, folder_length);
    }
    return true;
}

/* Adds the parents to `pending`. */
static bool count_commit(Touches *touches, const git_oid *id, GArray *pending)
{
    g_auto(Links) commit = { 0 };
    g_auto(Links) parent = { 0 };
    if (!links_read(&commit, touches->repository, id))
        return false;
    unsigned count = commit.parents->len;
    GString *parents = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(parents, "%s ", git_oid_tostr_s(parent_id(&commit, i)));
    g_hash_table_insert(touches->history->parents, g_strdup(git_oid_tostr_s(id)), g_string_free(parents, false));
    g_array_append_vals(pending, commit.parents->data, count);
    touches->history->traits[TRAIT_OCTOPUS] |= count > 2;
    touches->counting = count == 1;
    return (count == 0 || links_read(&parent, touches->repository, parent_id(&commit, 0))) &&
           count_changes(touches, count > 0 ? &parent.tree : NULL, &commit.tree);
}

static git_oid take_last(GArray *pending)
{
    git_oid id = g_array_index(pending, git_oid, pending->len - 1);
    g_array_set_size(pending, pending->len - 1);
    return id;
}

bool history_read(History *history, git_repository *repository, const git_oid *tip, GPtrArray *files, GError **error)
{
    history->parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < files->len; i++)
        g_hash_table_insert(by_path, ((TrackedFile *)files->pdata[i])->path, files->pdata[i]);
    g_autoptr(GString) path = g_string_new(NULL);
    Touches touches = { repository, by_path, path, history };
    g_autoptr(GArray) pending = g_array_append_vals(g_array_new(false, false, sizeof(git_oid)), tip, 1);
    while (pending->len > 0) {
        git_oid id = take_last(pending);
        if (!g_hash_table_contains(history->parents, git_oid_tostr_s(&id)) && !count_commit(&touches, &id, pending))
            return fail_libgit2(error, "reading the history at the commit %s", git_oid_tostr_s(&id));
    }
    return true;
}

/* The entry is NULL where the commit lacks the path. */
static bool find_entry(git_repository *repository, const Links *commit, const char *path, git_tree_entry **out_entry)
{
    g_autoptr(git_tree) tree = NULL;
    if (git_tree_lookup(&tree, repository, &commit->tree) < 0)
        return false;
    int status = git_tree_entry_bypath(out_entry, tree, path);
    return status == 0 || status == GIT_ENOTFOUND;
}

/* Adds the parents to follow to `pending`. */
static bool visit_for_log(git_repository *repository, const git_oid *id, const char *path, GArray *pending,
                          History *history)
{
    g_autoptr(git_tree_entry) entry = NULL;
    g_auto(Links) commit = { 0 };
    if (!links_read(&commit, repository, id) || !find_entry(repository, &commit, path, &entry))
        return false;
    guint others = pending->len;
    history->hot_is_plain &= commit.parents->len <= 1;
    for (unsigned i = 0; i < commit.parents->len; i++) {
        g_auto(Links) parent = { 0 };
        g_autoptr(git_tree_entry) before = NULL;
        if (!links_read(&parent, repository, parent_id(&commit, i)) || !find_entry(repository, &parent, path, &before))
            return false;
        if (same_entry(before, entry)) {
            g_array_append_vals(g_array_set_size(pending, others), parent_id(&commit, i), 1);
            return true;
        }
        history->hot_is_plain &=
            entry && (!before || git_tree_entry_filemode(before) == git_tree_entry_filemode(entry));
        g_array_append_vals(pending, parent_id(&commit, i), 1);
    }
    if (entry || commit.parents->len > 0)
        g_hash_table_add(history->hot_commits, g_strdup(git_oid_tostr_s(id)));
    return true;
}

bool history_follow(History *history, git_repository *repository, const git_oid *tip, const char *path, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) pending = g_array_append_vals(g_array_new(false, false, sizeof(git_oid)), tip, 1);
    history->hot_commits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    history->hot_is_plain = true;
    while (pending->len > 0) {
        git_oid id = take_last(pending);
        if (g_hash_table_add(seen, g_strdup(git_oid_tostr_s(&id))) &&
            !visit_for_log(repository, &id, path, pending, history))
            return fail_libgit2(error, "reading the history of '%s'", path);
    }
    return true;
}
