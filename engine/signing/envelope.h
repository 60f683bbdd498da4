/* A DSSE envelope around an in-toto statement, with one Ed25519 signature. */
#pragma once

#include "engine/manifest/field.h"
#include "engine/signing/keys.h"

extern const Document envelope_document;

/* Signs `statement`, which it leaves with other content. */
bool envelope_write(const char *path, GString *statement, const PrivateKey *key, GError **error);
/* The statement, if the file is, byte for byte, what envelope_write makes of it with the key that it names. Whether
 * to trust that key is the caller's question. */
Json *envelope_read(const char *path, PublicKey *out_signer, GError **error);
