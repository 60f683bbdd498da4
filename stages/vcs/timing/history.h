/* Counts over the commits that can be reached from a tip. */
#pragma once

#include "stages/vcs/libgit2/repository.h"

/* Counts the commits, and in each TrackedFile of `files` those with one parent that change it. */
bool history_count_touches(git_repository *repository, const git_oid *tip, GPtrArray *files, int64_t *out_commits,
                           GError **error);
/* The commits that a log of `path` shows. As in git, a merge that took the file from one parent is followed down
 * that parent alone. */
bool history_count_log(git_repository *repository, const git_oid *tip, const char *path, int64_t *out_commits,
                       GError **error);
