/* Where the commits of submodules are. An id names the same commit in any repository, so .gitmodules is not needed, and
 * a submodule that has since been moved or removed is found too. */
#pragma once

#include "stages/vcs/revision/commits.h"

/* A repository that has the commit `id`: the one checked out at `path` in the work tree of `parent`, or one of those
 * that git keeps for its submodules. NULL if there is none. */
git_repository *submodule_find(git_repository *parent, const char *path, const char *id);
