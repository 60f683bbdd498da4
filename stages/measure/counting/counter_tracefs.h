/* The ids of tracepoints, which only tracefs gives. */
#pragma once

#include "engine/base/files.h"

/* Its "events" folder, or -1 if this process may not read one. Where none is mounted, root mounts its own in a
 * private namespace, which the host does not see and which goes with the descriptor. */
Fd tracefs_open(void);
/* Of a tracepoint such as "syscalls/sys_enter_read". Returns why there is none, or NULL. */
const char *tracefs_id(Fd events, const char *tracepoint, uint64_t *out_id);
