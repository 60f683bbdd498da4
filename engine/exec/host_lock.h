/* Keeps everything else off the host while a measurement runs, across all engines that share ENGINE_LOCK_PATH.
 * The kernel drops the lock with its holder, so none is ever left behind. */
#pragma once

#include "engine/base/error.h"

#define HOST_LOCK_VARIABLE "ENGINE_LOCK_PATH"

enum {
    HOST_LOCK_RETRY_MS = 50,
};

/* A descriptor of the lock file, or -1. Closing it releases the lock. */
int host_lock_open(GError **error);
/* Never blocks. A caller that wants to be `alone` keeps its place in the queue between tries. */
bool host_lock_try(int fd, bool alone, bool *out_held, GError **error);
void host_lock_release(int fd);
/* Opens it and waits, with a message, until no measurement runs. */
int host_lock_share(GError **error);
