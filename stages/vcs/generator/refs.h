/* The references of a generated repository. */
#pragma once

#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "stages/vcs/generator/sha1.h"

typedef struct {
    ShortText name;
    Oid id;
    bool is_tag;
    Oid tagged;
} Ref;

/* Each takes an array of Ref. */

/* Sorts them, and returns the text of packed-refs. */
char *refs_packed(GArray *refs);
/* fixture_manifest_sha256 */
Digest refs_digest(const GArray *refs);
