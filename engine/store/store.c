#include "engine/store/store.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>

enum {
    SNAPSHOT_ATTEMPTS = 3,
    SLOW_READ_BYTES = 1 << 20,
    SLOW_READ_ENTRIES = 100,
};

static const char format_line[] = "engine-store 1\n";

static bool check_format(const Store *store, StoreAccess access, GError **error)
{
    g_autofree char *path = g_build_filename(store->path, "format", NULL);
    g_autofree char *found = file_read(path, 100, NULL, NULL);
    if (found && *found)
        return text_is(found, format_line) ||
               fail(error, "'%s' is a work folder of the format '%s', which this version cannot open", store->path,
                    g_strchomp(found));
    if (access == STORE_LOOK)
        return true;
    /* A folder that holds the user's own files is not ours to hide from git. */
    g_autoptr(GPtrArray) names = folder_names(store->path);
    g_autofree char *ignore = g_build_filename(store->path, ".gitignore", NULL);
    return folder_make(store->path, error) && (names->len > 0 || file_write(ignore, "*\n", 2, error)) &&
           file_write(path, format_line, strlen(format_line), error);
}

static int lock_folder(const char *path, int operation)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && flock(fd, operation) == 0 ? fd_steal(&fd) : -1;
}

/* A run holds a lock on its scratch folder, so one without a lock was left by a run that was killed. */
static void sweep_scratch(const char *parent)
{
    g_autoptr(GPtrArray) names = folder_names(parent);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(parent, names->pdata[i], NULL);
        g_auto(Fd) lock = g_str_has_prefix(names->pdata[i], "engine-") ? lock_folder(path, LOCK_EX | LOCK_NB) : -1;
        if (lock >= 0)
            path_remove(path, NULL);
    }
}

static bool make_scratch(Store *store, GError **error)
{
    g_autofree char *parent = g_build_filename(store->path, "scratch", NULL);
    if (!folder_make(parent, error))
        return false;
    /* Keeps a rival from sweeping our folder away before it is locked. */
    g_auto(Fd) turn = lock_folder(parent, LOCK_EX);
    sweep_scratch(parent);
    g_autofree char *path = g_build_filename(parent, "engine-XXXXXX", NULL);
    if (!g_mkdtemp(path))
        return fail_errno(error, "making a folder in '%s'", parent);
    store->scratch_lock = lock_folder(path, LOCK_EX);
    store->scratch = g_steal_pointer(&path);
    return true;
}

Store *store_open(const char *path, StoreAccess access, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->scratch_lock = -1;
    store->path = g_canonicalize_filename(path, NULL);
    if (!check_format(store, access, error) || (access != STORE_LOOK && !make_scratch(store, error)))
        return NULL;
    g_autofree char *index = g_build_filename(store->path, "index.sqlite", NULL);
    bool on_disk = access == STORE_WRITE || faccessat(AT_FDCWD, index, W_OK, 0) == 0;
    store->index = index_open(on_disk ? index : NULL, error);
    return store->index ? g_steal_pointer(&store) : NULL;
}

void store_free(Store *store)
{
    if (store->index)
        index_free(store->index);
    if (store->scratch)
        path_remove(store->scratch, NULL);
    fd_clear(&store->scratch_lock);
    g_free(store->scratch);
    g_free(store->path);
    g_free(store);
}

/* Other runs must not wait for the index while this one reads much. */
static bool yield_index(Store *store, const Tree *tree, GError **error)
{
    return (tree->size_bytes < SLOW_READ_BYTES && tree->entries->len < SLOW_READ_ENTRIES) ||
           index_flush(store->index, error);
}

bool store_hash(Store *store, Tree *tree, Digest *out_digest, GError **error)
{
    Digest fingerprint = tree_fingerprint(tree);
    if (index_find_digest(store->index, &fingerprint, out_digest))
        return true;
    bool settled = tree_settle(tree);
    if (!yield_index(store, tree, error) || !tree_hash(tree, NULL, out_digest, error))
        return false;
    /* A write during the read gives another fingerprint, so a mixed digest noted here is never found again. */
    if (settled)
        index_note_digest(store->index, &fingerprint, out_digest);
    return true;
}

bool store_has(Store *store, const Artifact *artifact)
{
    g_autofree char *path = object_path(store->path, artifact);
    g_autoptr(Tree) tree = tree_scan(path, NULL, NULL);
    Digest digest;
    return tree && tree_is_folder(tree) == artifact->folder && store_hash(store, tree, &digest, NULL) &&
           digest_equal(&digest, &artifact->digest);
}

static bool leads_into(const char *resolved, const char *folder)
{
    g_autofree char *real_folder = realpath(folder, NULL);
    return real_folder && path_is_within(resolved, real_folder);
}

/* The copy of an absolute link still leads to the original, which a step could then read unhashed, or change. */
static bool check_links(const Store *store, const Tree *tree, const SourceRules *rules, GError **error)
{
    for (guint i = 0; i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        g_autofree char *resolved = entry->target && *entry->target == '/' ? realpath(entry->target, NULL) : NULL;
        if (resolved && (leads_into(resolved, tree->root) || leads_into(resolved, rules->project) ||
                         leads_into(resolved, store->path)))
            return fail(error,
                        "'%s/%s' is an absolute link to '%s', through which a step would reach the original and not "
                        "its snapshot; make the link relative, or the target an input",
                        tree->root, entry->path, entry->target);
    }
    return true;
}

static bool is_unchanged(const Tree *tree, const SourceRules *rules, const Digest *fingerprint)
{
    g_autoptr(Tree) again = tree_scan(tree->root, rules->excluded, NULL);
    Digest now = again ? tree_fingerprint(again) : (Digest){ 0 };
    return digest_equal(&now, fingerprint);
}

/* `out_steady` is false if the source was written to meanwhile: the copy may then be half old and half new. */
static bool snapshot(Store *store, Tree *tree, const SourceRules *rules, Artifact *artifact, bool *out_steady,
                     GError **error)
{
    Digest fingerprint = tree_fingerprint(tree), stored;
    g_autofree char *copy = g_build_filename(store->scratch, "snapshot", NULL);
    bool settled = tree_settle(tree);
    if (!yield_index(store, tree, error) || !path_remove(copy, error) || !object_describe(tree, copy, artifact, error))
        return false;
    *out_steady = is_unchanged(tree, rules, &fingerprint);
    if (*out_steady) {
        if (!store_has(store, artifact)) {
            if (!object_commit(store->path, copy, artifact, &stored, error))
                return false;
            index_note_digest(store->index, &stored, &artifact->digest);
        }
        if (settled)
            index_note_digest(store->index, &fingerprint, &artifact->digest);
    }
    return path_remove(copy, error);
}

bool store_take_source(Store *store, const char *path, const SourceRules *rules, Artifact *artifact, GError **error)
{
    for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
        g_autoptr(Tree) tree = tree_scan(path, rules->excluded, error);
        if (!tree || !check_links(store, tree, rules, error))
            return false;
        Digest fingerprint = tree_fingerprint(tree), digest;
        if (!store->scratch) {
            if (!store_hash(store, tree, &digest, error))
                return false;
            object_describe_as(tree, &digest, artifact);
            return true;
        }
        if (index_find_digest(store->index, &fingerprint, &digest)) {
            object_describe_as(tree, &digest, artifact);
            if (store_has(store, artifact))
                return true;
        }
        bool steady;
        if (!snapshot(store, tree, rules, artifact, &steady, error))
            return false;
        if (steady)
            return true;
    }
    return fail(error, "'%s' keeps changing while it is read", path);
}
