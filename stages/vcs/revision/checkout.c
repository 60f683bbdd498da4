/* All folders are made before any link, and nothing that exists is ever opened. So even a tree that has a link and a
 * folder of one name cannot lead a write out of the folder. */
#include "stages/vcs/revision/checkout.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "stages/vcs/revision/lfs.h"
#include "stages/vcs/revision/submodule.h"

enum {
    MAX_ENTRIES = 2000000,
    MAX_DEPTH = 500,
};

typedef struct {
    const char *path;
    git_repository *repository;
    git_oid id;
    git_filemode_t mode;
} Entry;

typedef struct {
    GArray *entries; /* a folder before what is in it */
    GStringChunk *paths;
    GPtrArray *submodules;
    GHashTable *excluded;
    bool keeps_pointers;
    Fd root;
} Checkout;

static void checkout_clear(Checkout *checkout)
{
    g_array_unref(checkout->entries);
    g_string_chunk_free(checkout->paths);
    g_ptr_array_unref(checkout->submodules);
    g_hash_table_unref(checkout->excluded);
    fd_clear(&checkout->root);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Checkout, checkout_clear)

/* A folder that is being listed. */
typedef struct {
    git_repository *repository;
    const char *path; /* empty, or with a final slash */
    size_t top_bytes; /* the part of `path` that leads to the repository */
    int depth;
} Place;

static bool list_tree(Checkout *checkout, const Place *place, const git_oid *id, GError **error);

static bool list_commit(Checkout *checkout, const Place *place, const char *id, GError **error)
{
    g_autoptr(git_commit) commit = commit_by_id(place->repository, id);
    return commit ? list_tree(checkout, place, git_commit_tree_id(commit), error)
                  : fail(error, "the commit %s is no longer there", id);
}

static bool list_below(Checkout *checkout, const Place *place, const Entry *entry, GError **error)
{
    g_autofree char *path = g_strconcat(entry->path, "/", NULL);
    Place below = { place->repository, path, place->top_bytes, place->depth + 1 };
    if (below.depth >= MAX_DEPTH)
        return fail(error, "its folders are nested deeper than the limit of %d", MAX_DEPTH);
    if (entry->mode == GIT_FILEMODE_TREE)
        return list_tree(checkout, &below, &entry->id, error);
    g_autofree char *id = g_strdup(git_oid_tostr_s(&entry->id));
    if (!(below.repository = submodule_find(place->repository, entry->path + place->top_bytes, id)))
        return fail(error,
                    "the submodule '%s' is at commit %s, which is not here; run `git submodule update --init "
                    "--recursive` in a checkout of this revision, or list it under the step's 'exclude'",
                    entry->path, id);
    g_ptr_array_add(checkout->submodules, below.repository);
    below.top_bytes = strlen(path);
    return list_commit(checkout, &below, id, error);
}

static bool is_folder(const Entry *entry)
{
    return entry->mode == GIT_FILEMODE_TREE || entry->mode == GIT_FILEMODE_COMMIT;
}

static bool is_plain_name(const char *name)
{
    return *name && !strchr(name, '/') && !text_is(name, ".") && !text_is(name, "..") &&
           g_ascii_strcasecmp(name, ".git") != 0;
}

static bool list_entry(Checkout *checkout, const Place *place, const git_tree_entry *listed, GError **error)
{
    g_autofree char *path = g_strconcat(place->path, git_tree_entry_name(listed), NULL);
    if (!is_plain_name(git_tree_entry_name(listed)))
        return fail(error, "its tree has the entry '%s', which git would not check out either", path);
    if (g_hash_table_contains(checkout->excluded, path))
        return true;
    if (checkout->entries->len >= MAX_ENTRIES)
        return fail(error, "its tree has more than the limit of %s entries", format_count(MAX_ENTRIES).text);
    Entry entry = { g_string_chunk_insert(checkout->paths, path), place->repository, *git_tree_entry_id(listed),
                    git_tree_entry_filemode(listed) };
    g_array_append_val(checkout->entries, entry);
    return !is_folder(&entry) || list_below(checkout, place, &entry, error);
}

static bool fail_unread(git_repository *repository, GError **error)
{
    fail_libgit2(error, "reading an object");
    local_blame_partial_clone(repository, error);
    return false;
}

static bool list_tree(Checkout *checkout, const Place *place, const git_oid *id, GError **error)
{
    g_autoptr(git_tree) tree = NULL;
    if (git_tree_lookup(&tree, place->repository, id) < 0)
        return fail_unread(place->repository, error);
    for (size_t i = 0; i < git_tree_entrycount(tree); i++)
        if (!list_entry(checkout, place, git_tree_entry_byindex(tree, i), error))
            return false;
    return true;
}

static bool write_link(const Checkout *checkout, const Entry *entry, const char *bytes, size_t size, GError **error)
{
    g_autofree char *target = g_strndup(bytes, size);
    if (size == 0 || strlen(target) != size)
        return fail(error, "it is a link whose target is empty or holds a NUL");
    return symlinkat(target, checkout->root, entry->path) == 0 || fail_errno(error, "making the link");
}

static bool write_blob(const Checkout *checkout, const Entry *entry, GError **error)
{
    g_autoptr(git_blob) blob = NULL;
    if (git_blob_lookup(&blob, entry->repository, &entry->id) < 0)
        return fail_unread(entry->repository, error);
    const char *bytes = git_blob_rawcontent(blob);
    size_t size = (size_t)git_blob_rawsize(blob);
    if (entry->mode == GIT_FILEMODE_LINK)
        return write_link(checkout, entry, bytes, size, error);
    g_auto(Fd) fd = openat(checkout->root, entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                           entry->mode == GIT_FILEMODE_BLOB_EXECUTABLE ? 0755 : 0644);
    Digest content;
    if (fd >= 0 && !checkout->keeps_pointers && lfs_read_pointer(bytes, size, &content))
        return lfs_write_content(entry->repository, &content, fd, error);
    return (fd >= 0 && fd_write_all(fd, bytes, size)) || fail_errno(error, "writing it");
}

static bool write_entry(size_t index, void *data, GError **error)
{
    const Checkout *checkout = data;
    const Entry *entry = &g_array_index(checkout->entries, Entry, index);
    return is_folder(entry) || write_blob(checkout, entry, error) || fail_prefix(error, "'%s'", entry->path);
}

static bool make_folders(Checkout *checkout, const char *folder, GError **error)
{
    if (mkdir(folder, 0755) < 0 || (checkout->root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_errno(error, "making '%s'", folder);
    for (guint i = 0; i < checkout->entries->len; i++) {
        const Entry *entry = &g_array_index(checkout->entries, Entry, i);
        if (is_folder(entry) && mkdirat(checkout->root, entry->path, 0755) < 0)
            return fail_errno(error, "making the folder '%s'", entry->path);
    }
    return true;
}

bool checkout_write(git_repository *repository, const char *commit_id, const Json *fields, const char *folder,
                    int threads, GError **error)
{
    g_auto(Checkout) checkout = {
        .entries = g_array_new(false, false, sizeof(Entry)),
        .paths = g_string_chunk_new(1 << 16),
        .submodules = g_ptr_array_new_with_free_func((GDestroyNotify)git_repository_free),
        .excluded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .keeps_pointers = text_is(json_text(fields, "lfs"), "pointers"),
        .root = -1,
    };
    json_each (path, json_get(fields, "exclude")) {
        g_autofree char *from_top = g_canonicalize_filename(path->valuestring, "/");
        g_hash_table_add(checkout.excluded, g_strdup(from_top + 1));
    }
    return list_commit(&checkout, &(Place){ repository, "" }, commit_id, error) &&
           make_folders(&checkout, folder, error) &&
           parallel_for(checkout.entries->len, threads, write_entry, &checkout, error);
}
