#include "engine/store/objects.h"

#include "engine/base/files.h"

#include <errno.h>

/* A file could hold the very listing that a folder's digest is taken of, so their names differ. */
ObjectName object_name(const Artifact *artifact)
{
    ObjectName name;
    g_stpcpy(g_stpcpy(name.text, digest_hex(&artifact->digest).text), artifact->folder ? ".d" : "");
    return name;
}

char *object_path(const char *work, const Artifact *artifact)
{
    ObjectName name = object_name(artifact);
    char shelf[] = { name.text[0], name.text[1], '/', '\0' };
    return g_strconcat(work, "/" OBJECTS_FOLDER "/", shelf, name.text, NULL);
}

void object_describe_as(const Tree *tree, const Digest *digest, Artifact *artifact)
{
    artifact->digest = artifact->content = *digest;
    artifact->fingerprint = (Digest){ 0 };
    artifact->size_bytes = tree->size_bytes;
    artifact->folder = tree_is_folder(tree);
    artifact->executable = tree_entry(tree, 0)->type == ENTRY_EXECUTABLE;
}

bool object_describe(Tree *tree, const char *copy, Artifact *artifact, GError **error)
{
    Digest digest;
    if (!tree_hash(tree, copy, &digest, error))
        return false;
    object_describe_as(tree, &digest, artifact);
    return true;
}

static bool has_shared_files(const Tree *tree)
{
    for (guint i = 0; i < tree->entries->len; i++)
        if (tree_entry(tree, i)->shared)
            return true;
    return false;
}

bool object_seal(const char *path, Artifact *artifact, GError **error)
{
    bool linked = g_file_test(path, G_FILE_TEST_IS_SYMLINK);
    g_autoptr(Tree) tree = tree_scan(path, NULL, error);
    if (!tree)
        return false;
    if (!linked && !has_shared_files(tree))
        return tree_seal(tree, error) && object_describe(tree, NULL, artifact, error);

    /* Through a link of either kind the bytes also belong to someone else, who may change them: take a copy. */
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *copy = g_build_filename(folder, unique, NULL);
    return object_describe(tree, copy, artifact, error) && path_remove(path, error) &&
           (rename(copy, path) == 0 || fail_errno(error, "replacing '%s'", path));
}

bool object_is_sound(const char *place, Artifact *artifact)
{
    g_autoptr(Tree) tree = tree_scan(place, NULL, NULL);
    Digest digest;
    if (!tree || tree_is_folder(tree) != artifact->folder || !tree_hash(tree, NULL, &digest, NULL) ||
        !digest_equal(&digest, &artifact->digest))
        return false;
    artifact->fingerprint = tree_fingerprint(tree);
    return true;
}

/* Never replaces: another run may be reading what is there. Renaming a folder onto a full one fails by itself. */
static bool move_in(const char *path, const char *place, const Artifact *artifact)
{
    return artifact->folder ? rename(path, place) == 0 : link(path, place) == 0 && unlink(path) == 0;
}

bool object_commit(const char *work, const char *path, Artifact *artifact, GError **error)
{
    g_autofree char *place = object_path(work, artifact);
    bool moved = move_in(path, place, artifact);
    if (!moved && errno == ENOENT) {
        g_autofree char *folder = g_path_get_dirname(place);
        if (!folder_make(folder, error))
            return false;
        moved = move_in(path, place, artifact);
    }
    if (!moved && (errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR)) {
        if (object_is_sound(place, artifact))
            return true;
        if (!path_remove(place, error))
            return false;
        moved = move_in(path, place, artifact);
    }
    if (!moved)
        return fail_errno(error, "storing '%s'", place);

    /* No wait for the clock is needed: sealed files have an old modification time, which any write replaces. */
    return tree_fingerprint_at(place, NULL, &artifact->fingerprint, error);
}

static void list_entries(const char *path, GPtrArray *entries)
{
    g_autoptr(Tree) tree = tree_scan(path, NULL, NULL);
    for (guint i = 0; tree && i < tree->entries->len && entries->len <= OBJECTS_MAX_SINGLE_FLUSHES; i++)
        if (tree_entry(tree, i)->type != ENTRY_LINK)
            g_ptr_array_add(entries, g_build_filename(path, tree_entry(tree, i)->path, NULL));
}

/* Flushing the whole file system is far quicker for many files, but a few should not wait for other programs' data. */
bool objects_flush(const char *place, GHashTable *paths, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, paths);
    for (void *path; entries->len <= OBJECTS_MAX_SINGLE_FLUSHES && g_hash_table_iter_next(&iterator, &path, NULL);)
        list_entries(path, entries);
    if (entries->len > OBJECTS_MAX_SINGLE_FLUSHES) {
        g_auto(Fd) folder = open(place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        return (folder >= 0 && syncfs(folder) == 0) || fail_errno(error, "flushing '%s'", place);
    }
    for (guint i = 0; i < entries->len; i++)
        if (!path_flush(entries->pdata[i], error))
            return false;
    return true;
}
