/* The maxima over trees, and the objects that have them. */
#pragma once

#include "stages/vcs/sizer/ancestry.h"
#include "stages/vcs/sizer/extents.h"

/* The choice among equals depends on the roots' order alone, not on the order in which objects were measured. */
bool witnesses_find(Reader *reader, const GArray *roots, Extents *extents, Sizes *sizes, GError **error);
