/* git-sizer's statistics of a repository. */
#pragma once

#include "stages/vcs/sizer/sizes.h"

/* Like repository_open, after tuning libgit2, for the whole process, to read each object once. */
git_repository *sizer_open(const char *path, GError **error);
/* All the figures or none. They depend neither on `threads` nor on how the objects are stored. */
Sizes *sizer_measure(git_repository *repository, int threads, GError **error);
