#include "engine/signing/keys.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <sys/random.h>

enum {
    MAX_KEY_FILE_BYTES = 1 << 20,
    MAX_DER_BYTES = 48,
};

/* The DER of such a key is a fixed prefix and its 32 bytes. libcrypto's general decoders take longer to start than
 * a whole cached run. */
typedef struct {
    const char *label;
    const char *prefix;
    size_t prefix_bytes;
} KeyForm;

static const KeyForm public_form = { "PUBLIC KEY", "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00", 12 };
static const KeyForm private_form = { "PRIVATE KEY", "\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20",
                                      16 };
static const char private_text_start[] = "MC4CAQAwBQYDK2VwBCIE";

struct PrivateKey {
    EVP_PKEY *secret;
    PublicKey public;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free_all)

static void start_libcrypto(void)
{
    /* The tables of legacy names cost a millisecond to fill, and nothing here looks in them. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_ADD_ALL_CIPHERS |
                            OPENSSL_INIT_NO_ADD_ALL_DIGESTS,
                        NULL);
}

static size_t encode_der(const KeyForm *form, const uint8_t *key, uint8_t *out_der)
{
    memcpy(out_der, form->prefix, form->prefix_bytes);
    memcpy(out_der + form->prefix_bytes, key, KEY_BYTES);
    return form->prefix_bytes + KEY_BYTES;
}

static char *encode_pem(const KeyForm *form, const uint8_t *key)
{
    uint8_t der[MAX_DER_BYTES];
    g_autofree char *text = g_base64_encode(der, encode_der(form, key, der));
    return g_strdup_printf("-----BEGIN %s-----\n%s\n-----END %s-----\n", form->label, text, form->label);
}

/* Appends 32 bytes for each block of the file. */
static bool read_pem(const char *path, const KeyForm *form, GArray *keys, GError **error)
{
    g_autofree char *text = file_read(path, MAX_KEY_FILE_BYTES, NULL, error);
    if (!text)
        return false;
    g_autoptr(GString) lines = g_string_new(text);
    g_string_replace(lines, "\r\n", "\n", 0);
    g_string_replace(lines, "\r", "\n", 0);
    /* Files that were joined may each have a byte order mark. */
    g_string_replace(lines, "\xef\xbb\xbf", "", 0);
    start_libcrypto();
    g_autoptr(BIO) stream = BIO_new_mem_buf(lines->str, -1);
    guint before = keys->len;
    char *label, *header;
    uint8_t *der;
    for (long length; PEM_read_bio(stream, &label, &header, &der, &length);) {
        bool suits = text_is(label, form->label) && (size_t)length == form->prefix_bytes + KEY_BYTES &&
                     memcmp(der, form->prefix, form->prefix_bytes) == 0;
        if (suits)
            g_array_append_vals(keys, der + form->prefix_bytes, 1);
        else
            fail(error, "%s: expected an Ed25519 %s, but found %s %s", path, form->label,
                 text_is(label, form->label) ? "another type of" : "a block named", label);
        OPENSSL_free(label);
        OPENSSL_free(header);
        OPENSSL_clear_free(der, (size_t)length);
        if (!suits)
            return false;
    }
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return fail(error, "%s: its PEM block %u is damaged or cut short", path, keys->len - before + 1);
    return keys->len > before ||
           fail(error,
                "%s: expected an Ed25519 %s as PEM text in ASCII or UTF-8, on lines of its own and not indented, as "
                "`engine keygen` writes it",
                path, form->label);
}

DigestHex public_key_id(const PublicKey *key)
{
    uint8_t der[MAX_DER_BYTES];
    Digest digest = digest_of_bytes(der, encode_der(&public_form, key->bytes, der));
    return digest_hex(&digest);
}

bool public_key_verify(const PublicKey *key, const void *data, size_t size, const uint8_t *signature)
{
    start_libcrypto();
    g_autoptr(EVP_PKEY) public = EVP_PKEY_new_raw_public_key_ex(NULL, "ED25519", NULL, key->bytes, KEY_BYTES);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return public && EVP_DigestVerifyInit(context, NULL, NULL, NULL, public) == 1 &&
           EVP_DigestVerify(context, signature, SIGNATURE_BYTES, data, size) == 1;
}

bool public_keys_read(const char *path, GArray *keys, GError **error)
{
    return read_pem(path, &public_form, keys, error);
}

bool public_keys_contain(const GArray *keys, const PublicKey *key)
{
    for (guint i = 0; i < keys->len; i++)
        if (memcmp(&g_array_index(keys, PublicKey, i), key, sizeof *key) == 0)
            return true;
    return false;
}

static PrivateKey *private_key_of(const uint8_t *seed)
{
    start_libcrypto();
    PrivateKey *key = g_new0(PrivateKey, 1);
    key->secret = EVP_PKEY_new_raw_private_key_ex(NULL, "ED25519", NULL, seed, KEY_BYTES);
    if (!key->secret || !EVP_PKEY_get_raw_public_key(key->secret, key->public.bytes, &(size_t){ KEY_BYTES }))
        g_error("libcrypto has no Ed25519");
    return key;
}

/* The file appears whole, and with its mode, or not at all. */
static bool write_new(const char *path, const char *text, int mode, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    g_auto(Fd) fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, mode);
    bool written = (fd >= 0 && fd_write_all(fd, text, strlen(text)) && fsync(fd) == 0 && link(draft, path) == 0) ||
                   fail_errno(error, "writing '%s'", path);
    if (fd >= 0)
        unlink(draft);
    return written;
}

PrivateKey *private_key_make(const char *path, GError **error)
{
    uint8_t seed[KEY_BYTES];
    g_autofree char *folder = g_path_get_dirname(path);
    if (getentropy(seed, sizeof seed) < 0 || g_mkdir_with_parents(folder, 0700) < 0) {
        fail_errno(error, "making '%s'", path);
        return NULL;
    }
    g_autoptr(PrivateKey) key = private_key_of(seed);
    g_autofree char *public_path = g_strconcat(path, ".pub", NULL);
    g_autofree char *private_text = encode_pem(&private_form, seed);
    g_autofree char *public_text = encode_pem(&public_form, key->public.bytes);
    bool written =
        write_new(path, private_text, 0600, error) && file_write(public_path, public_text, strlen(public_text), error);
    return written ? g_steal_pointer(&key) : NULL;
}

PrivateKey *private_key_read(const char *path, GError **error)
{
    g_autoptr(GArray) seeds = g_array_new(false, false, KEY_BYTES);
    return read_pem(path, &private_form, seeds, error) ? private_key_of((const uint8_t *)seeds->data) : NULL;
}

void private_key_free(PrivateKey *key)
{
    EVP_PKEY_free(key->secret);
    g_free(key);
}

const PublicKey *private_key_public(const PrivateKey *key)
{
    return &key->public;
}

void private_key_sign(const PrivateKey *key, const void *data, size_t size, uint8_t *out_signature)
{
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    if (EVP_DigestSignInit(context, NULL, NULL, NULL, key->secret) != 1 ||
        EVP_DigestSign(context, out_signature, &(size_t){ SIGNATURE_BYTES }, data, size) != 1)
        g_error("libcrypto cannot sign");
}

const char *private_key_find(const GArray *keys, const char *bytes, size_t size)
{
    const char *end = bytes + size;
    for (const char *next = bytes;
         (next = memmem(next, (size_t)(end - next), private_text_start, strlen(private_text_start))) &&
         end - next >= PRIVATE_KEY_TEXT_BYTES;
         next++) {
        uint8_t der[MAX_DER_BYTES];
        if (EVP_DecodeBlock(der, (const uint8_t *)next, PRIVATE_KEY_TEXT_BYTES) != MAX_DER_BYTES)
            continue;
        g_autoptr(PrivateKey) key = private_key_of(der + private_form.prefix_bytes);
        if (public_keys_contain(keys, &key->public))
            return next;
    }
    return NULL;
}

char *runner_key_path(void)
{
    const char *chosen = g_getenv(RUNNER_KEY_VARIABLE);
    return chosen && *chosen ? g_strdup(chosen)
                             : g_build_filename(g_get_user_config_dir(), "engine", "runner.key", NULL);
}

/* Messages name the path, and would then spell out the key. */
static bool check_is_path(const char *path, GError **error)
{
    return !(strstr(path, private_form.label) || strstr(path, private_text_start)) ||
           fail_usage(error, RUNNER_KEY_VARIABLE " takes the path of a key file, not the key itself");
}

static PrivateKey *read_or_make(const char *path, GError **error)
{
    /* Looked for first, as an engine that makes a key writes it last. */
    g_autofree char *public_path = g_strconcat(path, ".pub", NULL);
    bool has_public = access(public_path, F_OK) == 0;
    if (access(path, F_OK) < 0) {
        if (has_public) {
            fail(error,
                 "'%s' is missing, but its public half '%s' is there; restore the key, or move that file away "
                 "to get a new key",
                 path, public_path);
            return NULL;
        }
        PrivateKey *key = private_key_make(path, error);
        if (key || access(path, F_OK) < 0)
            return key;
        /* Another engine made it first. */
        g_clear_error(error);
    }
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return private_key_read(path, error);
    fail(error, "'%s' is not a regular file", path);
    return NULL;
}

PrivateKey *runner_key(GError **error)
{
    g_autofree char *path = runner_key_path();
    if (!check_is_path(path, error))
        return NULL;
    PrivateKey *key = read_or_make(path, error);
    if (!key)
        error_prefix(error, "the signing key (" RUNNER_KEY_VARIABLE " can name another file)");
    return key;
}

GArray *trusted_keys(char *const *paths, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(PublicKey));
    for (char *const *path = paths; path && *path; path++) {
        if (!public_keys_read(*path, keys, error)) {
            error_prefix(error, "--trust");
            error_blame_usage(error);
            return NULL;
        }
    }
    g_autofree char *own_path = runner_key_path();
    g_autoptr(PrivateKey) own = private_key_read(own_path, NULL);
    if (own)
        g_array_append_val(keys, own->public);
    return g_steal_pointer(&keys);
}
