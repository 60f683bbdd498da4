/* Commits and their ancestry, by ids in hex. A parent that is not there ends the walk, so that all of this works in a
 * shallow clone, where libgit2's own walk fails. */
#pragma once

#include "engine/base/json.h"
#include "stages/vcs/libgit2/local.h"

/* NULL if the repository does not have it. */
git_commit *commit_by_id(git_repository *repository, const char *id);
git_commit *commit_by_revision(git_repository *repository, const char *revision, GError **error);
/* As git_revision_find gives it. */
Json *commit_describe(git_commit *commit);

/* Whether to go on to the commit's parents. */
typedef bool (*CommitVisit)(git_commit *commit, const char *id, void *data);
/* Visits `tip` and then its ancestors, each once. False if it met a missing one. */
bool commits_walk(git_repository *repository, const char *tip, CommitVisit visit, void *data);
/* The later of two described commits, by their times and else by ancestry. `commit` may be NULL. */
const Json *commit_later(git_repository *repository, const Json *commit, const Json *other);
/* As git_revision_range gives it. */
Json *commits_between(git_repository *repository, const char *good, const char *bad, GError **error);
