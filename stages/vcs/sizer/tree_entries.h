/* The entries of a tree object, read in place. */
#pragma once

#include "stages/vcs/sizer/unpacker.h"

typedef struct {
    const char *next, *end;
    /* Of the current entry. */
    unsigned file_type; /* the mode without its permissions */
    const char *name;
    size_t name_length;
    const git_oid *id;
} TreeEntries;

static inline TreeEntries tree_entries_of(const Body *tree)
{
    return (TreeEntries){ tree->bytes, tree->bytes + tree->size };
}

/* False at the end, and at a malformed entry, where `next` stays short of `end`. */
static inline bool tree_entries_advance(TreeEntries *entries)
{
    const char *at = entries->next;
    unsigned mode = 0;
    for (; at < entries->end && *at >= '0' && *at <= '7'; at++)
        mode = mode << 3 | (*at - '0');
    if (at == entries->next || at == entries->end || *at++ != ' ')
        return false;
    const char *nul = memchr(at, 0, entries->end - at);
    if (!nul || entries->end - nul <= GIT_OID_RAWSZ)
        return false;
    *entries = (TreeEntries){
        nul + 1 + GIT_OID_RAWSZ, entries->end, mode & 0170000, at, nul - at, (const git_oid *)(nul + 1),
    };
    return true;
}

/* GIT_OBJECT_COMMIT for a submodule. */
static inline git_object_t tree_entries_type(const TreeEntries *entries)
{
    if (entries->file_type == GIT_FILEMODE_COMMIT)
        return GIT_OBJECT_COMMIT;
    return entries->file_type == GIT_FILEMODE_TREE ? GIT_OBJECT_TREE : GIT_OBJECT_BLOB;
}
