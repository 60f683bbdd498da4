/* git-sizer's statistics of a repository. */
#pragma once

#include "stages/vcs/sizer/sizes.h"

/* All the figures of what the references in `listing` reach, or none. They depend neither on `threads` nor on how the
 * objects are stored. It tunes libgit2, for the whole process, to read each object once. */
Sizes *sizer_measure(git_repository *repository, const Json *listing, int threads, GError **error);
