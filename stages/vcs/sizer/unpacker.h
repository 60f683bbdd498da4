/* Inflates pack entries and resolves their deltas. An Unpacker belongs to one thread. */
#pragma once

#include "stages/vcs/sizer/packs.h"

/* An object's body. Its holders are counted by g_rc_box. */
typedef struct {
    const uint8_t *place; /* of its pack entry, if it has one */
    git_object_t type;
    size_t size;
    char bytes[];
} Body;

Body *body_new(git_object_t type, size_t size);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Body, g_rc_box_release)

typedef struct Unpacker Unpacker;

/* It keeps up to `slots` of the bodies that it has made, and `cache_bytes` in all, for the deltas that build on them.
 */
Unpacker *unpacker_new(size_t slots, size_t cache_bytes);
void unpacker_free(Unpacker *unpacker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unpacker, unpacker_free)

Body *unpacker_read(Unpacker *unpacker, const PackFile *pack, uint64_t offset, GError **error);
/* Inflates nothing but the start of the entry's own delta, so it suits a blob of any size. */
bool unpacker_describe(Unpacker *unpacker, const PackFile *pack, uint64_t offset, git_object_t *out_type,
                       uint64_t *out_size, GError **error);
