/* Files of any size, as git's blobs. None is ever held in memory whole, unless it is a random binary. */
#pragma once

#include "stages/vcs/timing/facts.h"

/* The id that the file below `root` would have with `start` (optional) in place of its first bytes. Fails if it is
 * absent or of another mode. Any thread may call it. */
bool blob_id_of_file(int root, const TrackedFile *file, GBytes *start, git_oid *out_id);

/* Sets the text of a binary to the part that edits overwrite. libgit2 cannot read part of a packed object, so that
 * comes from a checkout, whose file must have the fixture's id. */
bool binary_learn(const char *folder, TrackedFile *file, bool whole, GError **error);
bool binary_write(const char *folder, const TrackedFile *file, GBytes *start, GError **error);
bool binary_check_start(const char *folder, const TrackedFile *file, GBytes *start, GError **error);
/* All that follows the start is as in the fixture. */
bool binary_check_rest(const char *folder, const TrackedFile *file, GError **error);
/* The id of the fixture's binary with another start. */
bool binary_id_with(const char *folder, const TrackedFile *file, GBytes *start, git_oid *out_id, GError **error);
