/* What ingest/git-repo resolves to: which branches and tags there are, where they point, and which is the default. */
#pragma once

#include "engine/base/json.h"

/* Gives {key: {refs_sha256, branch}, refs: a listing} for the step's fields. */
Json *snapshot_take(const Json *fields, GError **error);
