/* Ed25519 keys, in the PEM files that `openssl genpkey -algorithm ed25519` and `openssl pkey -pubout` write. */
#pragma once

#include "engine/base/digest.h"

#define RUNNER_KEY_VARIABLE "ENGINE_KEY"

enum {
    KEY_BYTES = 32,
    SIGNATURE_BYTES = 64,
};

typedef struct {
    uint8_t bytes[KEY_BYTES];
} PublicKey;

typedef struct PrivateKey PrivateKey;

/* The SHA-256 of its DER form, by which records and messages name a key. */
DigestHex public_key_id(const PublicKey *key);
bool public_key_verify(const PublicKey *key, const void *data, size_t size, const uint8_t *signature);
/* Appends each PublicKey of a file, which must hold at least one. */
bool public_keys_read(const char *path, GArray *keys, GError **error);
bool public_keys_contain(const GArray *keys, const PublicKey *key);

/* Writes a new key, which only its owner can read, and PATH.pub. It never replaces a key. */
PrivateKey *private_key_make(const char *path, GError **error);
PrivateKey *private_key_read(const char *path, GError **error);
void private_key_free(PrivateKey *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PrivateKey, private_key_free)

const PublicKey *private_key_public(const PrivateKey *key);
void private_key_sign(const PrivateKey *key, const void *data, size_t size, uint8_t *out_signature);

/* Where, in any bytes, the PEM text of the private half of one of `keys` starts; NULL if nowhere. */
enum {
    PRIVATE_KEY_TEXT_BYTES = 64,
};
const char *private_key_find(const GArray *keys, const char *bytes, size_t size);

/* ENGINE_KEY, or else a file in the user's configuration folder. */
char *runner_key_path(void);
/* Makes it on first use, unless that would replace a PATH.pub. Engines that start together all get the same one. */
PrivateKey *runner_key(GError **error);
/* The runner's key, if there is one yet, and those in the NULL-terminated `paths` (optional). */
GArray *trusted_keys(char *const *paths, GError **error);
