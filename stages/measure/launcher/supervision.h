/* The rules under which a measured command runs, whether it is timed or counted. Needs only libc.
 *
 * The caller is a process with one thread that exists to run commands, one at a time: this takes over its current
 * folder, its standard streams and SIGALRM. A command leads a process group of its own. */
#pragma once

#include "stages/measure/launcher/protocol.h"

#include <stdbool.h>
#include <sys/types.h>

/* Once, before the rest. */
void supervision_start(void);

/* Takes on the folder and the streams among a launch's fixed texts, for the command to inherit. On failure it sets
 * the reply's `cause` and `faulty_text`. */
bool supervision_enter(const char *const *fixed, bool append, LaunchReply *reply);
/* Puts /dev/null in place of the streams. */
void supervision_close_streams(void);

/* Before the command starts, so that the system call is not in its time; 0 for no limit. */
void supervision_set_limit(int64_t timeout_ns);
/* Waits for its end, and sets the reply's `status`, `resources` and `timed_out`. It is killed at the limit, or if it
 * asks for the terminal, which stays its status. `options` is 0, or WNOWAIT to leave it unreaped. */
bool supervision_await(pid_t pid, int options, LaunchReply *reply);
/* What the reaped command left in its group gets a second to end, and is then killed. Returns whether there was any. */
bool supervision_end_group(pid_t group);
/* Lifts the limit, and reaps the orphans that have ended. */
void supervision_finish(void);
