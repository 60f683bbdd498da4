/* The files of a checkout, which the engine writes and reads itself. */
#pragma once

#include "stages/vcs/timing/facts.h"

/* Gives the files of a set the text of edited_text(). */
bool worktree_write(const Facts *facts, const char *folder, PathSet set, const char *mark, GError **error);
/* Gives a new workspace its ignored files, and learns the binaries from it. */
bool worktree_furnish(const Facts *facts, const char *folder, GError **error);
/* Dates back every file that was written in the current second. Tools cannot trust such a file's time, and read it
 * again in every command until they have seen it in a later second. */
void worktree_age(const Facts *facts, const char *folder);
/* path_remove on many threads. */
bool worktree_remove(const char *folder, GError **error);

/* These fail with the first difference. This one looks only at the files in the sets, and at the start of a binary. */
bool worktree_check_edits(const Facts *facts, const char *folder, const Edits *edits, GError **error);
/* `expected` is NULL for a file that should be absent. */
bool worktree_check_file(const char *folder, const TrackedFile *file, GBytes *expected, GError **error);
bool worktree_check_ignored(const Facts *facts, const char *folder, GError **error);
/* The folder holds main's files and, besides the entry `metadata` (may be NULL), no other. */
bool worktree_check_whole(const Facts *facts, const char *folder, const char *metadata, GError **error);
