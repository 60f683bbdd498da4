/* A list of files with their SHA-256, as sha256sum prints it. */
#pragma once

#include "engine/base/digest.h"

typedef struct {
    char *path; /* without a leading ./ */
    Digest digest;
} Listed;

/* Listed, in the order of the file, which messages call `name`. Takes a byte order mark and CRLF. */
GArray *listing_read(const char *path, const char *name, GError **error);
/* The digest of the lines whose paths start with `prefix`, written without it and in sha256sum's own form. */
Digest listing_digest(const GArray *listing, const char *prefix);
