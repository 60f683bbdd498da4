/* The references that a repository is sized from. */
#pragma once

#include "stages/vcs/libgit2/listing.h"

/* A listing of all that git shows under refs/. In a linked worktree, that has its own references and not those that
 * are the main worktree's own. */
Json *references_read(git_repository *repository, GError **error);
