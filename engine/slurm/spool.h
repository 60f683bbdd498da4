/* The folder through which the engine hands steps to the Slurm jobs of one name. Each change is one rename, which is
 * atomic on a shared file system too.
 *
 *   settings.json       what jobs and a resuming engine need to know
 *   waiting/TICKET      a step, as the job that executor.h describes
 *   taken/TICKET@JOB    the same, once a Slurm job has moved it there; that job ends if this is removed
 *   staged/TICKET/      its outputs, laid out as objects are
 *   done/TICKET         its "done" event, which comes last
 *   closed              no more steps will come
 *
 * A ticket names one try at one step. Tickets sort in the order in which they were made. */
#pragma once

#include "engine/base/json.h"

#define SPOOL_SETTINGS "settings.json"
#define SPOOL_WAITING "waiting"
#define SPOOL_TAKEN "taken"
#define SPOOL_STAGED "staged"
#define SPOOL_DONE "done"
#define SPOOL_CLOSED "closed"

enum {
    SPOOL_VERSION = 1,
};

bool spool_make(const char *spool, const Json *settings, GError **error);
/* `name` may be NULL. */
char *spool_path(const char *spool, const char *shelf, const char *name);
GPtrArray *spool_list(const char *spool, const char *shelf);
bool spool_write(const char *spool, const char *shelf, const char *name, const Json *value, GError **error);
/* NULL if it is not there, or not yet whole on this host. */
Json *spool_read(const char *spool, const char *shelf, const char *name);
void spool_remove(const char *spool, const char *shelf, const char *name);
bool spool_is_closed(const char *spool);

/* `step` tells which step it is across runs. */
char *spool_new_ticket(const Digest *step);
/* Takes a ticket or a name in taken/. */
bool spool_step_of_ticket(const char *ticket, Digest *out_step);
/* Moves a waiting step to taken/, for the Slurm job of that id. Returns its new name, or NULL if another was first. */
char *spool_take(const char *spool, const char *ticket, const char *job);
