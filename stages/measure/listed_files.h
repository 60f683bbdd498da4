/* An input that is one file, or a folder of them. */
#pragma once

#include "engine/base/error.h"

typedef struct {
    char *path;
    char *name; /* from the folder */
} ListedFile;

/* The file itself, or the ListedFiles below the folder that have one of the endings, in byte order. A folder that holds
 * files, but none of those, is refused. */
GArray *listed_files(const char *root, const char *const *endings, GError **error);
/* The same for C and C++ sources, of which there must be one. */
GArray *listed_sources(const char *root, GError **error);
