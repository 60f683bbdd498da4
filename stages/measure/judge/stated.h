/* Documents that only state what raw rows give, and are trusted no further than they recompute. The messages hold no
 * path, so that whoever recomputes a summary later arrives at the same words. */
#pragma once

#include "engine/manifest/field.h"

Json *stated_read(const Document *document, const char *path, GError **error);
/* Fails, naming the first places, if the stated document is not the derived one. */
bool stated_check(const Json *stated, const Json *derived, GError **error);
