/* ingest/git-repo. The worker is in importer/. */
#pragma once

#include "engine/kind.h"

extern const Kind kind_git_import;
