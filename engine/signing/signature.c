#include "engine/signing/signature.h"

#include "engine/base/files.h"
#include "engine/signing/provenance.h"

Json *signature_statement(const char *folder, PublicKey *out_signer, GError **error)
{
    g_autofree char *path = g_build_filename(folder, PROVENANCE_FILE, NULL);
    struct stat status;
    if (lstat(path, &status) < 0)
        return NULL;
    if (S_ISREG(status.st_mode))
        return envelope_read(path, out_signer, error);
    fail(error, PROVENANCE_FILE " is not a regular file");
    return NULL;
}

Signature signature_check(const Campaign *campaign, const GArray *trusted)
{
    g_autoptr(GError) fault = NULL;
    PublicKey key;
    g_autoptr(Json) statement = signature_statement(campaign->folder, &key, &fault);
    if (!statement)
        return (Signature){ fault || json_has(campaign->record, "signer") ? SIGNATURE_BAD : SIGNATURE_NONE };
    g_autofree char *path = g_build_filename(campaign->folder, CAMPAIGN_RECORD_FILE, NULL);
    Digest record;
    if (!digest_of_file(path, &record, NULL) || !statement_covers(statement, CAMPAIGN_RECORD_FILE, &record))
        return (Signature){ SIGNATURE_BAD };
    g_autoptr(GArray) own = trusted ? NULL : trusted_keys(NULL, NULL);
    return (Signature){ public_keys_contain(trusted ? trusted : own, &key) ? SIGNATURE_TRUSTED : SIGNATURE_UNTRUSTED,
                        public_key_id(&key) };
}

const char *signature_state_name(SignatureState state)
{
    return (const char *const[]){ "unsigned", "bad", "untrusted", "trusted" }[state];
}

char *signature_describe(const Signature *signature)
{
    if (signature->state == SIGNATURE_NONE)
        return g_strdup("unsigned");
    if (signature->state == SIGNATURE_BAD)
        return g_strdup("changed since it was signed");
    return g_strdup_printf("signed by the %s key %.16s", signature_state_name(signature->state),
                           signature->signer.text);
}
