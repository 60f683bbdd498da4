#include "engine/store/store.h"

#include "engine/base/files.h"
#include "engine/store/database.h"
#include "engine/store/format.h"

#include <errno.h>
#include <stdlib.h>

enum {
    SNAPSHOT_ATTEMPTS = 3,
};

#define RESULTS_LINKS_FOLDER "served"

static Holds *store_holds(const Store *store)
{
    return store->attempt ? store->attempt->holds : NULL;
}

bool store_exists(const char *path)
{
    g_autofree char *format = g_build_filename(path, STORE_FORMAT_FILE, NULL);
    return access(format, F_OK) == 0;
}

static bool make_scratch(Store *store, GError **error)
{
    g_autofree char *parent = g_build_filename(store->path, "scratch", NULL);
    owned_folders_sweep(parent, OWNED_PREFIX);
    return owned_folder_make(&store->scratch, parent, OWNED_PREFIX, error);
}

static bool open_index(Store *store, bool on_disk, GError **error)
{
    return (store->index = index_open(store->path, on_disk, error)) != NULL;
}

Store *store_open(const char *path, StoreAccess access, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_canonicalize_filename(path, NULL);
    if (!store_format_ready(store->path, access != STORE_LOOK, error))
        return NULL;
    g_autofree char *index = g_build_filename(store->path, DATABASE_FILE, NULL);
    bool opened;
    if (access == STORE_LOOK || access == STORE_CLEAN) {
        if (access == STORE_CLEAN)
            make_scratch(store, NULL);
        opened = (faccessat(AT_FDCWD, index, W_OK, 0) == 0 && open_index(store, true, NULL)) ||
                 open_index(store, false, error);
    } else {
        opened = make_scratch(store, error) && open_index(store, access == STORE_WRITE, error);
    }
    return opened ? g_steal_pointer(&store) : NULL;
}

void store_free(Store *store)
{
    holds_enter(store_holds(store));
    g_clear_pointer(&store->index, index_free);
    g_clear_pointer(&store->attempt, attempt_free);
    if (store->scratch.path)
        path_remove(store->scratch.path, NULL);
    owned_folder_clear(&store->scratch);
    g_free(store->path);
    g_free(store);
}

/* Both ways, so that the project is still found after it was moved, whole or without the work folder. */
static bool link_results(const Store *store, const char *results, GError **error)
{
    g_autofree char *folder = g_build_filename(store->path, RESULTS_LINKS_FOLDER, NULL);
    g_autofree char *absolute = g_canonicalize_filename(results, NULL);
    g_autofree char *relative = path_relative_to(absolute, folder);
    for (const char *const *target = (const char *const[]){ absolute, relative, NULL }; *target; target++) {
        Digest name = digest_of_text(*target);
        g_autofree char *link = g_build_filename(folder, digest_hex(&name).text, NULL);
        if (!folder_make(folder, error) ||
            (symlink(*target, link) < 0 && errno != EEXIST && !fail_errno(error, "making '%s'", link)))
            return false;
    }
    return true;
}

bool store_begin_attempt(Store *store, const char *campaign, const char *results, GError **error)
{
    return link_results(store, results, error) && (store->attempt = attempt_begin(store->path, campaign, error));
}

GPtrArray *store_results_folders(const Store *store)
{
    g_autofree char *folder = g_build_filename(store->path, RESULTS_LINKS_FOLDER, NULL);
    g_autoptr(GPtrArray) names = folder_names(folder);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *link = g_build_filename(folder, names->pdata[i], NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target)
            g_ptr_array_add(paths, g_canonicalize_filename(target, folder));
    }
    return paths;
}

void store_pause(Store *store)
{
    index_pause(store->index);
    holds_leave(store_holds(store));
}

bool store_flush(Store *store, GError **error)
{
    holds_enter(store_holds(store));
    return index_flush(store->index, error);
}

void store_note_result(Store *store, const Digest *key, const Json *result)
{
    holds_enter(store_holds(store));
    index_note_result(store->index, key, result);
}

/* `out_is_news` tells that the tree had to be read, and that its fingerprint can stand for the digest from now on. A
 * write during the read gives another fingerprint, so a mixed digest is never found again. */
static bool find_digest(Store *store, Tree *tree, const Digest *fingerprint, Digest *out_digest, bool *out_is_news,
                        GError **error)
{
    bool known = index_find_digest(store->index, fingerprint, out_digest);
    *out_is_news = !known && tree_settle(tree);
    return known || tree_hash(tree, NULL, out_digest, error);
}

bool store_hash(Store *store, Tree *tree, Digest *out_digest, GError **error)
{
    Digest fingerprint = tree_fingerprint(tree);
    bool is_news;
    if (!find_digest(store, tree, &fingerprint, out_digest, &is_news, error))
        return false;
    if (is_news)
        index_note_digest(store->index, &fingerprint, out_digest);
    return true;
}

bool store_check(Store *store, Artifact *artifact)
{
    holds_add(store_holds(store), &artifact->digest);
    g_autofree char *path = object_path(store->path, artifact);
    g_autoptr(Tree) tree = tree_scan(path, NULL, NULL);
    if (!tree || tree_is_folder(tree) != artifact->folder)
        return false;
    Digest fingerprint = tree_fingerprint(tree), digest;
    if (digest_equal(&fingerprint, &artifact->fingerprint))
        return true;
    bool is_news;
    if (!find_digest(store, tree, &fingerprint, &digest, &is_news, NULL) || !digest_equal(&digest, &artifact->digest))
        return false;
    artifact->fingerprint = fingerprint;
    if (is_news)
        index_note_object(store->index, artifact);
    return true;
}

bool store_has(Store *store, const Artifact *artifact)
{
    Artifact copy = *artifact;
    return store_check(store, &copy);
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

/* `out_steady` is false if the source was written to meanwhile: the copy may then be half old and half new. */
static bool snapshot(Store *store, Tree *tree, const SourceRules *rules, Artifact *artifact, bool *out_steady,
                     GError **error)
{
    Digest fingerprint = tree_fingerprint(tree), afterwards;
    g_autofree char *copy = g_build_filename(store->scratch.path, "snapshot", NULL);
    bool settled = tree_settle(tree);
    store_pause(store);
    if (!path_remove(copy, error) || !object_describe(tree, copy, artifact, error))
        return false;
    *out_steady =
        tree_fingerprint_at(tree->root, rules->excluded, &afterwards, NULL) && digest_equal(&afterwards, &fingerprint);
    if (*out_steady && !store_check(store, artifact)) {
        if (!object_commit(store->path, copy, artifact, error))
            return false;
        index_note_object(store->index, artifact);
        artifact->read_once = true;
        store->snapshot_entries += tree->entries->len;
    }
    if (*out_steady && settled)
        index_note_digest(store->index, &fingerprint, &artifact->digest);
    return path_remove(copy, error);
}

static bool has_snapshot(Store *store, const Tree *tree, Artifact *artifact)
{
    Digest fingerprint = tree_fingerprint(tree), digest;
    if (!index_find_digest(store->index, &fingerprint, &digest))
        return false;
    object_describe_as(tree, &digest, artifact);
    return store_check(store, artifact);
}

static bool only_describe(Store *store, Tree *tree, Artifact *artifact, GError **error)
{
    Digest digest;
    if (!store_hash(store, tree, &digest, error))
        return false;
    object_describe_as(tree, &digest, artifact);
    return true;
}

bool store_take_source(Store *store, const char *path, const SourceRules *rules, Artifact *artifact, GError **error)
{
    bool taken = false;
    for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS && !taken; attempt++) {
        g_autoptr(Tree) tree = tree_scan(path, rules->excluded, error);
        if (!tree || !check_links(store, tree, rules, error))
            return false;
        if (!store->scratch.path)
            return only_describe(store, tree, artifact, error);
        taken = has_snapshot(store, tree, artifact);
        if (!taken && !snapshot(store, tree, rules, artifact, &taken, error))
            return false;
    }
    return taken || fail(error, "'%s' keeps changing while it is read", path);
}
