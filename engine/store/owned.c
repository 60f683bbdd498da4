#include "engine/store/owned.h"

#include "engine/base/files.h"

#include <sys/file.h>

static int lock_folder(const char *path, int operation)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && flock(fd, operation) == 0 ? fd_steal(&fd) : -1;
}

bool owned_folder_make(OwnedFolder *folder, const char *parent, const char *prefix, GError **error)
{
    if (!folder_make(parent, error))
        return false;
    /* Keeps a rival from taking the folder for abandoned before it is locked. */
    g_auto(Fd) turn = lock_folder(parent, LOCK_SH);
    g_autofree char *path = g_strconcat(parent, "/", prefix, "XXXXXX", NULL);
    if (!g_mkdtemp_full(path, 0777) || (folder->lock = lock_folder(path, LOCK_EX)) < 0)
        return fail_errno(error, "making a folder in '%s'", parent);
    folder->path = g_steal_pointer(&path);
    return true;
}

bool owned_folder_adopt(OwnedFolder *folder, const char *path)
{
    folder->lock = lock_folder(path, LOCK_EX | LOCK_NB);
    folder->path = folder->lock >= 0 ? g_strdup(path) : NULL;
    return folder->path != NULL;
}

void owned_folder_clear(OwnedFolder *folder)
{
    if (folder->path)
        fd_clear(&folder->lock);
    g_clear_pointer(&folder->path, g_free);
}

GPtrArray *owned_folders_list(const char *parent, const char *prefix, bool only_abandoned)
{
    g_auto(Fd) turn = lock_folder(parent, LOCK_EX);
    g_autoptr(GPtrArray) names = folder_names(parent);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        if (!g_str_has_prefix(names->pdata[i], prefix))
            continue;
        g_autofree char *path = g_build_filename(parent, names->pdata[i], NULL);
        g_auto(Fd) lock = only_abandoned ? lock_folder(path, LOCK_EX | LOCK_NB) : -1;
        if (lock >= 0 || !only_abandoned)
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    return paths;
}

void owned_folders_sweep(const char *parent, const char *prefix)
{
    g_autoptr(GPtrArray) abandoned = owned_folders_list(parent, prefix, true);
    for (guint i = 0; i < abandoned->len; i++)
        path_remove(abandoned->pdata[i], NULL);
}
