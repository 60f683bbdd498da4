/* The version of a work folder's layout (docs/formats.md). */
#pragma once

#include "engine/base/error.h"

#define STORE_FORMAT_FILE "format"

/* Refuses an unknown format and migrates an older one. With `create`, starts a work folder where there is none. */
bool store_format_ready(const char *work, bool create, GError **error);
