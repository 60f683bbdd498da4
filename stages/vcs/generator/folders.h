/* The git trees of main as its history goes by. Each is encoded once; later only the ids in it are replaced.
 *
 * For each commit, call folders_expect for all of its files, then folders_set for each. A tree goes into the batch as
 * soon as all that was expected below it has come. */
#pragma once

#include "stages/vcs/generator/batch.h"

typedef struct Folders Folders;

Folders *folders_new(const Tier *tier, int threads);
void folders_free(Folders *folders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folders, folders_free)

/* The blob that the file had last. */
Oid folders_blob(const Folders *folders, uint32_t file);
void folders_expect(Folders *folders, uint32_t file);
/* True, with the root's id, when this was the commit's last file. */
bool folders_set(Folders *folders, uint32_t file, const Oid *blob, Batch *batch, Oid *out_root);
/* Between commits: the root of a side branch that has this one blob instead. Main stays as it is. */
Oid folders_fork(Folders *folders, uint32_t file, const Oid *blob, Batch *batch);

typedef struct {
    char name[NAME_BYTES];
    const char *mode; /* from content_file_mode; NULL for a folder */
    uint32_t node;    /* the caller's */
    uint32_t id_offset;
} FolderEntry;

/* Puts the entries in git's order and returns a tree's body with zeros for the ids, whose places it fills in. */
char *folder_encode(FolderEntry *entries, size_t count, uint32_t *out_size);
