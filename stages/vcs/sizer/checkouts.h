/* Measures every tree and blob below the roots. */
#pragma once

#include "stages/vcs/sizer/ancestry.h"
#include "stages/vcs/sizer/extents.h"

/* Adds the counts and sums of trees and blobs to `sizes`, and returns the extent of each; or NULL. */
Extents *checkouts_measure(Reader *reader, const GArray *roots, int threads, Sizes *sizes, GError **error);
