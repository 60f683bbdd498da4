/* Takes what a Slurm job made into the store, trusting nothing but the digests. */
#pragma once

#include "engine/base/json.h"
#include "engine/store/holds.h"

/* Stores each output and the log that the "done" event names, and gives it their "fingerprints" on this host. After a
 * failure it can be called again: a shared file system may show a file late, or short. */
bool accept_outputs(const char *work, Holds *holds, const char *staging, Json *event, GError **error);
