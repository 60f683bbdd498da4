/* A key is worked out on the submitting host. This checks that a node has the inputs and programs that it names. */
#pragma once

#include "engine/base/json.h"

typedef struct Likeness Likeness;

/* Borrows a spool's settings. */
Likeness *likeness_new(const Json *settings);
void likeness_free(Likeness *likeness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Likeness, likeness_free)

/* Waits for inputs that a shared file system does not show yet, unless `stop_fd` becomes readable. */
bool likeness_check(Likeness *likeness, const Json *job, int stop_fd, GError **error);
