/* fixture.json, which lies beside HEAD in a generated repository. It says what the repository was made from and how
 * to exercise it. What an oracle expects is never in it: that is read from the repository. */
#pragma once

#include "engine/manifest/field.h"

#define FIXTURE_FILE "fixture.json"
/* Of the binaries, and of no other file. They lie among the text files, and may be larger than memory. */
#define FIXTURE_BINARY_ENDING ".bin"

extern const Document fixture_document;
/* The members of "dirty", which a tier's recipe has too. */
extern const Field dirty_fields[];

/* The members that every fixture has. `exercises` is a scaled recipe, which says how to exercise it. */
Json *fixture_new(const char *tier, const Json *recipe, const Digest *manifest, const char *writer,
                  const Json *exercises);
/* fixture_manifest_sha256, from a line "<id> <ref>\n" for each reference. Sorts them. */
Digest fixture_manifest(GPtrArray *lines);
