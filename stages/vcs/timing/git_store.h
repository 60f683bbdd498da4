/* Reads what a subject stored, with libgit2. */
#pragma once

#include "stages/vcs/timing/facts.h"

/* `path` is NULL for a subject whose store is not git's. */
git_repository *git_store_open(const char *path, GError **error);
git_commit *git_store_tip(git_repository *store, const char *branch, GError **error);
/* The commit's files in the path sets are those of `edits`, and it has no ignored one. `checkout` holds the binaries.
 */
bool git_store_check_edits(const git_commit *commit, const Facts *facts, const Edits *edits, const char *checkout,
                           GError **error);
/* `expected` is NULL for a path that should be absent. */
bool git_store_check_file(const git_commit *commit, const char *path, GBytes *expected, GError **error);
/* Covers the names and targets of HEAD and of all branches and tags. */
bool git_store_digest_refs(const char *path, Digest *out_digest, GError **error);
/* The store has every commit of the main branch. */
bool git_store_check_history(git_repository *store, const Facts *facts, GError **error);
/* Neither the branch's last commit nor its tree is a loose object. */
bool git_store_check_packed(git_repository *store, const char *branch, GError **error);
