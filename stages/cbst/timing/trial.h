/* Times one operation of one store, on a tree and a batch that depend only on their sizes. */
#pragma once

#include "engine/base/json.h"
#include "stages/cbst/trace/mirror.h"

/* `fields` are those of a time/cbst step. The report has "wall", "cpu" and, if the store gives it, "device", in
 * nanoseconds, and "state", the digest of what the operation returned and left. */
Json *trial_run(OpenStore store, const Json *fields, EngineCbstOpKind kind, GError **error);
