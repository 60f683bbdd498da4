/* Child processes. */
#pragma once

#include "engine/base/text.h"

typedef enum {
    HELPER_IN_OUR_GROUP,
    HELPER_IN_OWN_SESSION,
    HELPER_IN_OWN_GROUP,
} HelperStanding;

/* Starts one of the engine's own programs with a socket as its standard input, default signals and no other
 * descriptor but standard error. Returns its id and our end of the socket, or -1. */
pid_t process_start_helper(const char *program, char *const *arguments, HelperStanding standing, int *out_socket,
                           GError **error);

/* "exit status 3" or "killed by SIGSEGV", from a wait status. */
ShortText process_describe_status(int status);

typedef struct {
    pid_t pid, parent;
    bool of_kernel;
    int64_t ticks; /* its processor time, with that of the children that it has waited for */
} ProcessEntry;

/* A ProcessEntry for each process that /proc shows. */
GArray *process_list(void);

/* Kills and reaps every descendant of this process, which must be a subreaper to find those that detached. */
void process_end_descendants(void);
