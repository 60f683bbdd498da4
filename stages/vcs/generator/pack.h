/* Writes one pack and its index. One thread at a time may call it. */
#pragma once

#include "stages/vcs/generator/batch.h"

typedef struct Pack Pack;

/* `folder` is a repository's objects/pack. */
Pack *pack_new(const char *folder, GError **error);
void pack_free(Pack *pack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pack, pack_free)

/* Writes those objects of a compressed batch that the pack does not hold yet. */
bool pack_append(Pack *pack, const Batch *batch, GError **error);
/* For a blob that is too big for a batch, and new to the pack: its zlib stream follows in pieces. */
void pack_start_blob(Pack *pack, const Oid *id, uint64_t size);
bool pack_continue_blob(Pack *pack, const GString *piece, GError **error);
bool pack_finish(Pack *pack, int threads, GError **error);
