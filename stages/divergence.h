/* Where an output first differs from its golden: an object with the members in `divergence_fields`. */
#pragma once

#include "engine/manifest/field.h"

extern const Field divergence_fields[];

/* NULL stands for a side that has nothing there. Long texts are cut. */
Json *divergence_new(const char *where, const char *expected, const char *actual);
/* NULL if the bytes are the same. */
Json *divergence_of_bytes(GBytes *golden, GBytes *output);
char *divergence_describe(const Json *divergence);
