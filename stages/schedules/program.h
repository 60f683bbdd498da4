/* A program under test, as a file. */
#pragma once

#include "engine/base/digest.h"

/* Checks that `engine cc` linked it, and gives the digest of its code and data. Debug information is left out, so the
 * same source gives the same digest in any folder. */
bool program_identify(const char *path, Digest *out_digest, GError **error);

/* Adds the names of the parts of a program or library whose atomics and plain accesses the explorer cannot see. */
void program_add_unseen(const char *path, bool is_library, GPtrArray *names);
