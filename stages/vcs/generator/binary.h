/* The binaries. They are made a piece at a time, so their size does not show in memory. Every commit id depends on
 * their bytes. */
#pragma once

#include "stages/vcs/generator/pack.h"

Oid binary_id(const Tier *tier, Version version);
/* Writes it whole: git would hold a delta's base and result in memory. */
bool binary_append(const Tier *tier, Version version, const Oid *id, Pack *pack, GError **error);
