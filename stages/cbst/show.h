/* `engine replay --show`. */
#pragma once

#include "engine/base/error.h"

/* Prints a line for each tree and operation of the trace as it is read. It checks no digest. */
bool show_trace(const char *path, GError **error);
