/* Finds the code in a linked file whose atomics and plain accesses the explorer cannot see. */
#pragma once

#include "engine/base/error.h"

/* Holds a line for each such part. `engine cc` adds it to all that it links, so a file without it is unseen as a whole.
 */
#define UNSEEN_SECTION ".engine_unseen"

/* `map` is the linker's, with its cross references. A partial link has no section: if it holds such code, it is made to
 * look like a plain compiler's object. */
bool link_audit(const char *output, const char *map, bool is_partial, GError **error);
