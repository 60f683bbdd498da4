/* Where each object lies in a pack: a table for look-ups while the pack grows, then git's .idx file, version 2. */
#pragma once

#include "stages/vcs/generator/sha1.h"

typedef struct {
    Oid id;
    uint32_t crc;
    uint64_t offset;
} PackEntry;

typedef struct PackIndex PackIndex;

PackIndex *pack_index_new(void);
void pack_index_free(PackIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PackIndex, pack_index_free)

uint32_t pack_index_count(const PackIndex *index);
/* The entries that these two return last until the next one is added. Adding an id again gives NULL. */
const PackEntry *pack_index_find(const PackIndex *index, const Oid *id);
PackEntry *pack_index_add(PackIndex *index, const Oid *id);
/* Starts to fetch what a look-up of this id will read. */
void pack_index_prefetch(const PackIndex *index, const Oid *id);

/* The file is written in two parts, so that the first need not wait for the pack's checksum. No look-up may follow.
 * Both leave the cause in errno. */
bool pack_index_write_tables(PackIndex *index, int fd);
bool pack_index_write_trailer(PackIndex *index, int fd, const Oid *pack_checksum);
