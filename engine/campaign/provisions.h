/* What a new campaign folder gets so that it can be reproduced without its project. */
#pragma once

#include "engine/run/run.h"
#include "engine/signing/provenance.h"

typedef struct {
    const Run *run;
    const char *folder;
    const GArray *secrets; /* see signing/secret.h */
    Provenance *provenance;
} Draft;

/* Writes the expanded manifest, the pins and, as far as they are small, the objects that no run could make again.
 * Adds "manifest_sha256" and "tools" to `record`. */
bool provisions_write(const Draft *draft, Json *record, GError **error);
