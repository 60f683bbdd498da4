/* A loop on several threads, all of which have ended when it returns, so that the process may fork afterwards. */
#pragma once

#include "engine/base/error.h"

typedef bool (*ParallelBody)(size_t index, void *data, GError **error);

/* The processors that this process may run on. */
int parallel_cores(void);

/* Calls `body` for each index below `count`, handing indices out in rising order, until a call fails. */
bool parallel_for(size_t count, int threads, ParallelBody body, void *data, GError **error);
