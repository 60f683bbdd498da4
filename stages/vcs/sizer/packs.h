/* A repository's packs, mapped into memory (gitformat-pack). Nothing in them is trusted: every offset and size is
 * checked. Any thread may read them.
 *
 * libgit2 could read them too, but its threads share a lock for each read, and it keeps only 16 MiB of delta bases. */
#pragma once

#include "stages/vcs/libgit2/repository.h"

typedef struct {
    char *path;
    GMappedFile *index_file, *data_file;
    const uint8_t *index, *data;
    size_t index_bytes;
    size_t entries_end; /* the offset of the pack's checksum */
    uint32_t count;
} PackFile;

typedef struct {
    const PackFile *pack;
    uint64_t offset;
    git_object_t type;    /* as stored, so perhaps one of the two kinds of delta */
    uint64_t size;        /* of the object or of the delta, once inflated */
    uint64_t base_offset; /* 0 unless it is a delta */
    const uint8_t *deflated;
    size_t room; /* from there to the end of the entries */
} PackEntry;

/* An array of PackFile, the largest first, from that `objects` folder and its alternates. It leaves out what it cannot
 * use, such as an index of version 1 or one that does not match its pack: libgit2 reads those, or says why not. */
GArray *packs_open(const char *objects_folder);
/* The pack that holds the object, or NULL. */
const PackFile *packs_find(const GArray *packs, const git_oid *id, uint64_t *out_offset);

/* False if no well-formed entry starts there. */
bool pack_entry_read(const PackFile *pack, uint64_t offset, PackEntry *out_entry);
