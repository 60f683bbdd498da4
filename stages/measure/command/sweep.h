/* The parameters of `engine time`, as hyperfine has them: {name} in a command stands for each of its values. */
#pragma once

#include "engine/base/json.h"

/* A sweep is an array of objects, each one combination of values by name. This one has a single, empty one. */
Json *sweep_new(void);
/* `values` is "a,b,c"; a backslash keeps a comma. */
bool sweep_add_list(Json **sweep, const char *name, const char *values, GError **error);
/* Decimal numbers, counted exactly. `stride` may be NULL for 1. */
bool sweep_add_scan(Json **sweep, const char *name, const char *first, const char *last, const char *stride,
                    GError **error);
char *sweep_fill(const char *text, const Json *combination);
