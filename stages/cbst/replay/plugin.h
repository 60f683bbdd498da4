/* Stores as shared libraries. */
#pragma once

#include "stages/cbst/trace/mirror.h"

#define STORE_MODEL "model"

extern const char *const shipped_stores[];
bool store_is_shipped(const char *name);
/* The absolute path of the library behind a shipped store's name, or behind a path. Fails if it is not there. */
char *store_find(const char *name_or_path, GError **error);
/* The paths of the libraries that a plug-in is linked against, but for those in the system's own folders. */
GPtrArray *store_own_libraries(const char *library, GError **error);
/* Loads the library for good, checks its table, and opens the store. */
bool store_load(const char *library, OpenStore *out_store, GError **error);
