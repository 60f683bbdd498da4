/* A program's JSON output, read without rounding its numbers. Each number is a raw node that holds its text. */
#pragma once

#include "engine/base/json.h"

/* An array of the values in `text`, which may hold several, as JSON Lines do, but not none. A NUL follows it. */
Json *exact_json_parse(const char *text, size_t size, GError **error);

/* Whether two numbers have one value, however they are written, or else differ by at most `absolute` plus `relative`
 * times the size of `expected`. */
bool exact_numbers_agree(const char *expected, const char *actual, double absolute, double relative);
