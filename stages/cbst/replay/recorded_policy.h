/* The policy that a trace was recorded under. */
#pragma once

#include "stages/cbst/policy.h"
#include "stages/cbst/trace/reader.h"

/* A bound entry: the one in the header, or else that of the header's original from `presets`, an object by name. */
Json *recorded_policy(const TraceHeader *header, const Json *presets, GError **error);
