/* A named pipe whose bytes a thread throws away. Programs such as grep do less work when they write to /dev/null. */
#pragma once

#include "engine/base/error.h"

typedef struct Drain Drain;

Drain *drain_new(const char *path, GError **error);
void drain_free(Drain *drain);
