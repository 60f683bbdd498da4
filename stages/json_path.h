/* Paths into JSON values, such as items[*].score; docs/parity.md has the syntax. */
#pragma once

#include "engine/base/error.h"

typedef enum {
    PATH_END,
    PATH_KEY,
    PATH_INDEX,
    PATH_ANY,      /* one member or item */
    PATH_ANY_DEEP, /* any number of those, or none */
} PathPartType;

typedef struct {
    PathPartType type;
    char *key;
    int64_t index;
} PathPart;

/* The PathParts of `text`, of which the last is PATH_END. */
GArray *json_path_parse(const char *text, GError **error);
/* Whether the part stands for that member or, if `key` is NULL, for that item. */
bool json_path_takes(const PathPart *part, const char *key, int64_t index);
/* Extends a path by that member or item, in a form that json_path_parse reads. */
void json_path_append(GString *path, const char *key, int64_t index);
