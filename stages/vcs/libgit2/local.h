/* A repository on this host, which is only read: no file of it is written or locked, and nothing that it names is run.
 */
#pragma once

#include "stages/vcs/libgit2/repository.h"

#define LOCAL_SHALLOW_ADVICE                                                                                           \
    "the repository is a shallow clone, so its history is cut; run `git fetch --unshallow` in it"

typedef enum {
    LOCAL_EXACTLY_THERE,
    LOCAL_THERE_OR_ABOVE,
} LocalSearch;

/* Opens an ordinary or bare repository, or a linked worktree. The message names the cause if it cannot be read, or if
 * its history is cut. */
git_repository *local_open(const char *path, LocalSearch search, GError **error);
/* The same, but a shallow clone will do. */
git_repository *local_open_any(const char *path, LocalSearch search, GError **error);
/* local_open for a step's input. It refuses one whose references lie elsewhere, since those are not in the step's key.
 */
git_repository *local_open_input(const char *input, GError **error);
bool local_is_shallow(git_repository *repository);
/* Call it after objects could not be read. If the repository is a partial clone, the message then says so. */
void local_blame_partial_clone(git_repository *repository, GError **error);
