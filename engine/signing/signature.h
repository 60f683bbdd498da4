/* Who signed a campaign's record. The record holds the digest of each kept output, so a good signature also stands for
 * whatever campaign_file returns. Only an audit reads the rest. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/signing/keys.h"

typedef enum {
    SIGNATURE_NONE,
    SIGNATURE_BAD,       /* the envelope or the record was changed */
    SIGNATURE_UNTRUSTED, /* good, by a key that the reader has not vouched for */
    SIGNATURE_TRUSTED,
} SignatureState;

typedef struct {
    SignatureState state;
    DigestHex signer; /* the key's id; empty unless the signature is good */
} Signature;

/* `trusted` comes from trusted_keys(); NULL trusts the runner's own key alone. Reads no more than two files. */
Signature signature_check(const Campaign *campaign, const GArray *trusted);
/* "unsigned", "bad", "untrusted" or "trusted". */
const char *signature_state_name(SignatureState state);
/* A phrase such as "signed by the trusted key 06e3fd8fda29bb60". */
char *signature_describe(const Signature *signature);

/* The statement in a folder's envelope, whoever signed it. Without an envelope it is NULL and sets no error. */
Json *signature_statement(const char *folder, PublicKey *out_signer, GError **error);
