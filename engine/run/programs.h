/* The programs and other files that steps use in place, and their digests. */
#pragma once

#include "engine/plan/plan.h"
#include "engine/store/store.h"

typedef struct Programs Programs;

/* Borrows its arguments. `excluded` is left out of folders. */
Programs *programs_new(Store *store, const char *project, const char *const *excluded);
void programs_free(Programs *programs);

/* What was found is remembered. After this call it is looked at again, as a step may have changed it. */
void programs_expire(Programs *programs);
/* Rises with each such call. */
guint programs_generation(const Programs *programs);
/* Rises whenever a program turns out to have come, gone or changed its bytes since it was last looked at. */
guint programs_revision(const Programs *programs);
/* If not, all tasks with its recipe for which this is false have the same programs. */
bool programs_depend_on_axes(const Task *task);
/* An object with {path, sha256, fingerprint, declared} under the name of each of the task's programs. */
Json *programs_of_task(Programs *programs, const Task *task, GError **error);
/* The PATH that the task's commands get. */
const char *programs_search_path(const Task *task);
