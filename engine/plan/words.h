/* What a shell command refers to, found without running it. Both functions would rather find too much than too
 * little, which at worst runs a step again. Each adds owned strings to a set. */
#pragma once

#include <glib.h>

/* The names in $name, ${name...} and ((arithmetic)). */
void words_find_names(const char *command, GHashTable *names);
/* Literal words that could name a program or file: bare names and absolute paths, also within quotes. What output is
 * redirected to is left out. */
void words_find_literals(const char *command, GHashTable *words);
