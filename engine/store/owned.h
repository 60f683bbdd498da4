/* Folders that belong to a running process. It holds a lock on its folder, which the kernel drops however it ends, so
 * nobody ever has a lock to remove. */
#pragma once

#include "engine/base/error.h"

#define OWNED_PREFIX "engine-" /* in the work folder */

typedef struct {
    char *path;
    int lock;
} OwnedFolder;

/* Makes a new one in `parent`, and that too if need be. */
bool owned_folder_make(OwnedFolder *folder, const char *parent, const char *prefix, GError **error);
/* Takes over one that was abandoned; false if another process was first. */
bool owned_folder_adopt(OwnedFolder *folder, const char *path);
/* Gives it up and leaves it in place. One that is zeroed has nothing to give up. */
void owned_folder_clear(OwnedFolder *folder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwnedFolder, owned_folder_clear)
/* The paths of those in `parent` that have no owner any more, or of all. */
GPtrArray *owned_folders_list(const char *parent, const char *prefix, bool only_abandoned);
void owned_folders_sweep(const char *parent, const char *prefix);
