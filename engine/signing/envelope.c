#include "engine/signing/envelope.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#define PAYLOAD_TYPE "application/vnd.in-toto+json"

enum {
    MAX_ENVELOPE_BYTES = 1 << 30,
    CHUNK_BYTES = 3 * 16384, /* a multiple of three, so that chunks are encoded without padding */
};

static const Field signature_fields[] = {
    { "keyid", FIELD_DIGEST, "The SHA-256 of the public key's DER form.", .required = true },
    { "sig", FIELD_TEXT, "The Ed25519 signature, in base64.", .required = true },
    { "engine_public_key", FIELD_TEXT, "The key's 32 bytes, in base64. Being here gives it no trust.",
      .required = true },
    { 0 },
};

static const Field envelope_fields[] = {
    { "payloadType", FIELD_CHOICE, "What the payload is.", .required = true,
      .choices = (const char *const[]){ PAYLOAD_TYPE, NULL } },
    { "payload", FIELD_TEXT, "The statement, in base64.", .required = true },
    { "signatures", FIELD_LIST, "The runner's signature.", .required = true,
      .element = &(const Field){ "signature", FIELD_OBJECT, .fields = signature_fields } },
    { 0 },
};

const Document envelope_document = {
    .name = "provenance",
    .help = "A campaign's provenance.json: a DSSE envelope around an in-toto statement.",
    .version = 1,
    .value = &(const Field){ "envelope", FIELD_OBJECT, .fields = envelope_fields },
};

static const char opening[] = "{\"payloadType\":\"" PAYLOAD_TYPE "\",\"payload\":\"";

static char *closing(const PublicKey *key, const uint8_t *signature)
{
    g_autofree char *signature_text = g_base64_encode(signature, SIGNATURE_BYTES);
    g_autofree char *key_text = g_base64_encode(key->bytes, KEY_BYTES);
    return g_strdup_printf("\",\"signatures\":[{\"keyid\":\"%s\",\"sig\":\"%s\",\"engine_public_key\":\"%s\"}]}\n",
                           public_key_id(key).text, signature_text, key_text);
}

/* Turns a statement into what is signed, and returns where the statement now starts. */
static size_t prepend_heading(GString *statement)
{
    g_autofree char *heading =
        g_strdup_printf("DSSEv1 %zu " PAYLOAD_TYPE " %zu ", strlen(PAYLOAD_TYPE), statement->len);
    g_string_prepend(statement, heading);
    return strlen(heading);
}

bool envelope_write(const char *path, GString *statement, const PrivateKey *key, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "we");
    if (!file)
        return fail_errno(error, "writing '%s'", path);
    fputs(opening, file);
    for (size_t done = 0; done < statement->len; done += CHUNK_BYTES) {
        g_autofree char *text =
            g_base64_encode((const uint8_t *)statement->str + done, MIN(CHUNK_BYTES, statement->len - done));
        fputs(text, file);
    }
    uint8_t signature[SIGNATURE_BYTES];
    prepend_heading(statement);
    private_key_sign(key, statement->str, statement->len, signature);
    g_autofree char *end = closing(private_key_public(key), signature);
    fputs(end, file);
    return (!ferror(file) && fclose(g_steal_pointer(&file)) == 0) || fail_errno(error, "writing '%s'", path);
}

static bool decode_exactly(const char *text, uint8_t *out_bytes, size_t wanted)
{
    size_t size;
    g_autofree uint8_t *bytes = g_base64_decode(text, &size);
    if (size == wanted)
        memcpy(out_bytes, bytes, size);
    return size == wanted;
}

/* The signature covers only the statement. This leaves no other byte of the file free to change. */
static bool is_as_written(const char *text, const GString *statement, const PublicKey *key, const uint8_t *signature)
{
    g_autofree char *payload = g_base64_encode((const uint8_t *)statement->str, statement->len);
    g_autofree char *end = closing(key, signature);
    return g_str_has_prefix(text, opening) && g_str_has_prefix(text + strlen(opening), payload) &&
           text_is(text + strlen(opening) + strlen(payload), end);
}

static bool open_envelope(const char *path, GString *statement, PublicKey *out_key, uint8_t *out_signature,
                          GError **error)
{
    size_t size;
    g_autofree char *text = file_read(path, MAX_ENVELOPE_BYTES, &size, error);
    g_autoptr(Json) envelope = text ? json_parse(text, size, error) : NULL;
    if (!envelope || !document_check(&envelope_document, envelope, error))
        return fail_prefix(error, "the envelope is damaged");
    const Json *entry = json_first(json_get(envelope, "signatures"));
    if (!entry || !decode_exactly(json_text(entry, "sig"), out_signature, SIGNATURE_BYTES) ||
        !decode_exactly(json_text(entry, "engine_public_key"), out_key->bytes, KEY_BYTES))
        return fail(error, "the envelope holds no Ed25519 signature");
    g_autofree char *payload = (char *)g_base64_decode(json_text(envelope, "payload"), &size);
    g_string_append_len(statement, payload, (gssize)size);
    return is_as_written(text, statement, out_key, out_signature) ||
           fail(error, "the envelope was changed after it was written");
}

Json *envelope_read(const char *path, PublicKey *out_signer, GError **error)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    uint8_t signature[SIGNATURE_BYTES];
    if (!open_envelope(path, statement, out_signer, signature, error))
        return NULL;
    size_t start = prepend_heading(statement);
    if (public_key_verify(out_signer, statement->str, statement->len, signature))
        return json_parse(statement->str + start, statement->len - start, error);
    fail(error, "the signature does not match the statement");
    return NULL;
}
