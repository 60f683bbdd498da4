/* What a fixture has that means something else to Mercurial. */
#pragma once

#include "stages/vcs/timing/facts.h"

/* Sets the traits for branch names and .hgignore. The path sets must be filled. */
void hg_traits_note(Facts *facts, git_repository *repository);
