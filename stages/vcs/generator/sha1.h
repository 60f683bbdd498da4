/* SHA-1, as git uses it. A Sha1 belongs to one thread, and starts afresh after each sha1_finish. */
#pragma once

#include "engine/base/error.h"

enum {
    OID_BYTES = 20,
};

typedef struct {
    uint8_t bytes[OID_BYTES];
} Oid;

typedef struct {
    char text[2 * OID_BYTES + 1];
} OidHex;

typedef struct Sha1 Sha1;

Sha1 *sha1_new(void);
void sha1_free(Sha1 *sha1);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sha1, sha1_free)
void sha1_add(Sha1 *sha1, const void *data, size_t size);
Oid sha1_finish(Sha1 *sha1);

OidHex oid_hex(const Oid *id);
