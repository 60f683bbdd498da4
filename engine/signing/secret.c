#include "engine/signing/secret.h"

#include "engine/base/files.h"
#include "engine/store/tree.h"

enum {
    CHUNK_BYTES = 120 * 1024,
};

static bool check_file(const GArray *keys, const char *path, const char *name, char *chunk, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = -1;
    /* Chunks overlap, so that no key is cut in two. */
    for (off_t at = 0; fd >= 0 && (got = pread(fd, chunk, CHUNK_BYTES, at)) >= PRIVATE_KEY_TEXT_BYTES;
         at += got - PRIVATE_KEY_TEXT_BYTES + 1)
        if (private_key_find(keys, chunk, (size_t)got))
            return *name ? fail(error, "its file '%s' holds the private signing key", name)
                         : fail(error, "it holds the private signing key");
    return got >= 0 || fail_errno(error, "reading '%s'", path);
}

bool secret_check_absent(const GArray *keys, const char *path, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(path, NULL, error);
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    for (guint i = 0; tree && i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        if (!entry_is_file(entry) || entry->stamp.size < PRIVATE_KEY_TEXT_BYTES)
            continue;
        g_autofree char *file = g_build_filename(path, entry->path, NULL);
        if (!check_file(keys, file, entry->path, chunk, error))
            return false;
    }
    return tree != NULL;
}

void secret_blot(const GArray *keys, char *text)
{
    for (char *found = text; (found = (char *)private_key_find(keys, found, strlen(found)));)
        memset(found, '*', PRIVATE_KEY_TEXT_BYTES);
}
