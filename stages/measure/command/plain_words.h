/* Commands that need no shell: words, quotes and $name, with no operator, glob or leading assignment. A shell takes
 * about a millisecond to start, which would be added to every run. */
#pragma once

#include "engine/base/json.h"

/* The words that bash would make of `command`, or NULL if it is not plain. `variables` is an object with the only
 * names that count as plain. An unquoted value is split at blanks, but never taken as a pattern. */
GStrv plain_words(const char *command, const Json *variables);
