/* The worker's two jobs. Each gives up once `watched`, the engine's socket, has been closed. */
#pragma once

#include "engine/base/json.h"

#include <poll.h>

/* A bundle ends with a frame that zstd skips: these bytes, then the SHA-256 of all before the frame. Without it, a few
 * bits of a zstd stream could change unnoticed. */
#define SEAL_FRAME "\x5e\x2a\x4d\x18\x30\x00\x00\x00"
#define SEAL_TAG "engine-bundle 1\n"

enum {
    SEAL_FRAME_BYTES = sizeof SEAL_FRAME - 1,
    SEAL_START_BYTES = SEAL_FRAME_BYTES + sizeof SEAL_TAG - 1,
    SEAL_BYTES = SEAL_START_BYTES + DIGEST_BYTES,
    MAX_DEPTH = 500, /* of a name */
    BLOCK_BYTES = 128 * 1024,
};

static inline bool still_wanted(int watched, GError **error)
{
    return poll(&(struct pollfd){ watched, POLLIN }, 1, 0) <= 0 || fail(error, "interrupted");
}

bool tarball_pack(int fd, const char *index, const Json *members, int watched, GError **error);
/* Into the current folder, which must be empty. */
bool tarball_unpack(int fd, int64_t limit_bytes, int watched, GError **error);
