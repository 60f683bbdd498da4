/* SHA-256. A Hasher belongs to one thread; the rest may be called from any. */
#pragma once

#include "engine/base/error.h"

enum {
    DIGEST_BYTES = 32,
    DIGEST_HEX_LENGTH = 2 * DIGEST_BYTES,
    DIGEST_CHUNK_BYTES = 120 * 1024, /* for reading: below malloc's mmap threshold, within the second-level cache */
};

typedef struct {
    uint8_t bytes[DIGEST_BYTES];
} Digest;

typedef struct {
    char text[DIGEST_HEX_LENGTH + 1];
} DigestHex;

typedef struct SHA256state_st Hasher;

Hasher *hasher_new(void);
void hasher_free(Hasher *hasher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hasher, hasher_free)
void hasher_add(Hasher *hasher, const void *data, size_t size);
Digest hasher_finish(Hasher *hasher);

Digest digest_of_bytes(const void *data, size_t size);
Digest digest_of_text(const char *text);
/* Hashes what is left to read of `fd`, and writes those very bytes to `copy_fd` unless that is -1. Sets errno. */
bool digest_of_fd(int fd, int copy_fd, Digest *out_digest);
bool digest_of_file(const char *path, Digest *out_digest, GError **error);

bool digest_equal(const Digest *a, const Digest *b);
DigestHex digest_hex(const Digest *digest);
/* Takes exactly 64 lower-case hex digits; `text` may be NULL. */
bool digest_parse(const char *text, Digest *out_digest);

/* A hash table that owns its keys, which are Digests. `free_value` may be NULL. */
GHashTable *digest_table_new(GDestroyNotify free_value);
