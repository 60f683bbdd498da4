/* Walks the commits that can be reached from a tip. */
#pragma once

#include "stages/vcs/timing/facts.h"

/* Fills in the parents and traits, and counts in each TrackedFile of `files` the commits with one parent that change
 * it. */
bool history_read(History *history, git_repository *repository, const git_oid *tip, GPtrArray *files, GError **error);
/* Finds the commits that a log of the hot file at `path` shows. As in git, a merge that took the file from one parent
 * is followed down that parent alone. */
bool history_follow(History *history, git_repository *repository, const git_oid *tip, const char *path, GError **error);
