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
