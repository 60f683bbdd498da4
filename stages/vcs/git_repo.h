/* generate/git-repo. Its worker is in generator/. */
#pragma once

#include "engine/kind.h"

extern const Kind kind_git_repo;
