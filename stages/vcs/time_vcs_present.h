/* The report of time/vcs: each tier's cells, then their growth across tiers. */
#pragma once

#include "engine/kind.h"

bool time_vcs_present(const Finished *instances, size_t count, View *view, GError **error);
