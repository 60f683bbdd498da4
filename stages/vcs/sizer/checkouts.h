/* Measures every tree and blob that the references lead to. */
#pragma once

#include "stages/vcs/sizer/ancestry.h"
#include "stages/vcs/sizer/extents.h"

/* Calls ancestry_walk, whose roots the caller gets even on failure. Adds the counts and sums of trees and blobs to
 * `sizes`, and returns the extent of each; or NULL. */
Extents *checkouts_measure(Reader *reader, const Json *listing, int threads, Sizes *sizes, GArray **out_roots,
                           GError **error);
