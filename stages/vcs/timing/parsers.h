/* Turns a subject's output into the items that an oracle compares: lines or paths. */
#pragma once

#include "engine/base/error.h"

/* `parser` is one of parser_names, or NULL for lines. Fails on output of another form. */
GPtrArray *parse_output(const char *parser, const char *text, size_t size, GError **error);
