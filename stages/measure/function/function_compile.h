/* Builds a benchmark program from the user's source, with the user's compiler and flags. */
#pragma once

#include "engine/step.h"

/* The words of a bound `cflags`: a list as it stands, or a text split as a shell would split it. */
GStrv function_flags(const Json *cflags, GError **error);
/* A Kind.check that refuses a `cflags` which cannot be split. */
bool function_check_flags(const Json *fields, const GPtrArray *switches, GError **error);

/* `overrides` (optional) is a subject that replaces the step's source, compiler or cflags. Returns the absolute path of
 * the new program. The same source gives the same bytes in every step, which a calibration relies on. */
char *function_compile(Step *step, const Json *overrides, GError **error);
