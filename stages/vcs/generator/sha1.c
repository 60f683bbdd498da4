#include "stages/vcs/generator/sha1.h"

/* The EVP calls allocate for each hash, which takes as long as hashing a small tree does. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

struct Sha1 {
    SHA_CTX context;
};

Sha1 *sha1_new(void)
{
    Sha1 *sha1 = g_new(Sha1, 1);
    SHA1_Init(&sha1->context);
    return sha1;
}

void sha1_free(Sha1 *sha1)
{
    g_free(sha1);
}

void sha1_add(Sha1 *sha1, const void *data, size_t size)
{
    SHA1_Update(&sha1->context, data, size);
}

Oid sha1_finish(Sha1 *sha1)
{
    Oid id;
    SHA1_Final(id.bytes, &sha1->context);
    SHA1_Init(&sha1->context);
    return id;
}

OidHex oid_hex(const Oid *id)
{
    OidHex hex = { 0 };
    for (size_t i = 0; i < 2 * OID_BYTES; i++)
        hex.text[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return hex;
}
