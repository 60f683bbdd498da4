/* A file, or a folder with all below it, as one scan found it.
 *
 * A file's digest is the SHA-256 of its bytes. A folder's is the SHA-256 of a listing (docs/formats.md) of names,
 * bytes, executable bits, symbolic links and empty folders. A fingerprint covers what stat() says instead of the
 * bytes. It includes the change time, which no program can set, so it tells without reading that nothing changed. */
#pragma once

#include "engine/base/digest.h"

#include <sys/stat.h>

typedef enum {
    ENTRY_FOLDER = 'd',
    ENTRY_FILE = 'f',
    ENTRY_EXECUTABLE = 'x',
    ENTRY_LINK = 'l',
} EntryType;

typedef struct {
    uint64_t device, inode;
    int64_t size, modified_ns, changed_ns;
} Stamp;

typedef struct {
    char *path;   /* from the root; empty for the root itself */
    char *target; /* of a link */
    EntryType type;
    bool shared; /* has other hard links */
    Stamp stamp;
    Digest digest;
} TreeEntry;

typedef struct {
    char *root;
    GArray *entries; /* TreeEntry: the root, then depth first in byte order of names */
    int64_t size_bytes;
    bool sealed;    /* by tree_seal, so its files are the store's */
    bool read_once; /* tree_copy may drop large files from the page cache */
} Tree;

/* Follows `root` if it is a link, and no link below it. Leaves out what any of the paths in `excluded` (optional,
 * NULL-terminated) names. Refuses sockets, pipes and devices. */
Tree *tree_scan(const char *root, const char *const *excluded, GError **error);
void tree_free(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

static inline TreeEntry *tree_entry(const Tree *tree, size_t index)
{
    return &g_array_index(tree->entries, TreeEntry, index);
}

static inline bool entry_is_file(const TreeEntry *entry)
{
    return entry->type == ENTRY_FILE || entry->type == ENTRY_EXECUTABLE;
}

static inline bool tree_is_folder(const Tree *tree)
{
    return tree_entry(tree, 0)->type == ENTRY_FOLDER;
}

/* The index after the entry and all below it. */
size_t tree_end_of(const Tree *tree, size_t index);
/* Of the entry with all below it, once those files have their digests. */
Digest tree_digest_of(const Tree *tree, size_t index);

Digest tree_fingerprint(const Tree *tree);
/* That of a new tree_scan. */
bool tree_fingerprint_at(const char *root, const char *const *excluded, Digest *out_fingerprint, GError **error);
/* Whether any later write is sure to change the fingerprint. A write within the same tick of the file system's
 * clock would not, so this waits out a short tick. Call it before reading the files. */
bool tree_settle(const Tree *tree);

/* Reads every file, on all cores, and makes a sealed copy of those very bytes at `copy` unless that is NULL. */
bool tree_hash(Tree *tree, const char *copy, Digest *out_digest, GError **error);
/* Makes a writable copy at `copy`, which must not exist. */
bool tree_copy(const Tree *tree, const char *copy, GError **error);
/* Makes the files read-only in place and gives them the fixed time that copies have. */
bool tree_seal(Tree *tree, GError **error);
