/* The calls of OpenSSL 1.1.1: setting up EVP would take a quarter of a small run, and double each short hash. */
#define OPENSSL_API_COMPAT 10101

#include "engine/base/digest.h"

#include "engine/base/files.h"

#include <errno.h>
#include <openssl/sha.h>
#include <string.h>

static const char hex_digits[] = "0123456789abcdef";

Hasher *hasher_new(void)
{
    Hasher *hasher = g_new(Hasher, 1);
    SHA256_Init(hasher);
    return hasher;
}

void hasher_free(Hasher *hasher)
{
    g_free(hasher);
}

void hasher_add(Hasher *hasher, const void *data, size_t size)
{
    SHA256_Update(hasher, data, size);
}

Digest hasher_finish(Hasher *hasher)
{
    Digest digest;
    SHA256_Final(digest.bytes, hasher);
    return digest;
}

Digest digest_of_bytes(const void *data, size_t size)
{
    Hasher hasher;
    SHA256_Init(&hasher);
    hasher_add(&hasher, data, size);
    return hasher_finish(&hasher);
}

Digest digest_of_text(const char *text)
{
    return digest_of_bytes(text, strlen(text));
}

bool digest_of_fd(int fd, int copy_fd, Digest *out_digest)
{
    g_autoptr(Hasher) hasher = hasher_new();
    g_autofree char *chunk = g_malloc(DIGEST_CHUNK_BYTES);
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(fd, chunk, DIGEST_CHUNK_BYTES))) > 0) {
        hasher_add(hasher, chunk, (size_t)got);
        if (copy_fd >= 0 && !fd_write_all(copy_fd, chunk, (size_t)got))
            return false;
    }
    *out_digest = hasher_finish(hasher);
    return got == 0;
}

bool digest_of_file(const char *path, Digest *out_digest, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && digest_of_fd(fd, -1, out_digest)) || fail_errno(error, "reading '%s'", path);
}

bool digest_equal(const Digest *a, const Digest *b)
{
    return memcmp(a->bytes, b->bytes, DIGEST_BYTES) == 0;
}

DigestHex digest_hex(const Digest *digest)
{
    DigestHex hex = { 0 };
    for (size_t i = 0; i < DIGEST_BYTES; i++) {
        hex.text[2 * i] = hex_digits[digest->bytes[i] >> 4];
        hex.text[2 * i + 1] = hex_digits[digest->bytes[i] & 15];
    }
    return hex;
}

bool digest_parse(const char *text, Digest *out_digest)
{
    if (!text || strspn(text, hex_digits) != DIGEST_HEX_LENGTH || text[DIGEST_HEX_LENGTH])
        return false;
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        out_digest->bytes[i] = g_ascii_xdigit_value(text[2 * i]) * 16 + g_ascii_xdigit_value(text[2 * i + 1]);
    return true;
}

static guint hash_digest(const void *digest)
{
    guint hash;
    memcpy(&hash, digest, sizeof hash);
    return hash;
}

static gboolean same_digest(const void *a, const void *b)
{
    return digest_equal(a, b);
}

GHashTable *digest_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_digest, same_digest, g_free, free_value);
}
