/* The steps that need like resources, their spool, and the Slurm jobs that serve it. Any of those jobs takes any of
 * the steps, and goes on to the next while it is young: so small steps share a job and long ones spread over an array,
 * without anyone knowing beforehand which they are. */
#pragma once

#include "engine/exec/executor.h"
#include "engine/slurm/client.h"
#include "engine/store/holds.h"

typedef struct {
    char *name; /* in the spool */
    Digest step;
    void *tag;          /* NULL for one that an earlier engine left, until the scheduler asks for it */
    char *job;          /* the id of the Slurm job that took it */
    char *inherited;    /* the id of its step, if an earlier engine left it */
    bool rehearsed;     /* it must follow its rehearsal on one node */
    int tries;          /* before this one */
    int64_t made_ns;    /* all times are of the monotonic clock */
    int64_t taken_ns;   /* when that was seen */
    int64_t missing_ns; /* since when files of it that should be there are not; or 0 */
} Ticket;

typedef struct {
    char *spool;
    const char *name; /* of its jobs */
    Json *settings;
    GHashTable *tickets; /* by name */
    char *node;          /* to which its jobs are bound, or NULL */
    bool closed;
    /* What supply.c knows of its jobs. */
    bool known_to_slurm;
    int pending, running;
    int largest_array;    /* 0 until Slurm has refused a larger one */
    char *last_submitted; /* NULL once a step was taken, or we cancelled those jobs ourselves */
    int setbacks;         /* submissions in a row that came to nothing */
    int64_t stalled_ns;   /* since when steps have waited and no job ran; or 0 */
    char *reason;         /* why its jobs were last seen pending */
    bool told_reason;
} Queue;

/* Where events go, and what all queues share. */
typedef struct {
    const Json *profile;
    const char *work;
    Holds *holds;
    EventHandler handler;
    void *data;
    bool delivered; /* set when a step has ended */
} Desk;

/* Makes a spool in `parent`. Takes `settings`. */
Queue *queue_new(const char *parent, const char *campaign, Json *settings, GError **error);
/* Opens one that an earlier engine left, with its tickets; NULL if it is unreadable. */
Queue *queue_inherit(const char *spool);
void queue_free(Queue *queue);

/* Takes `ticket`'s members but for its name and times. */
bool queue_add(Queue *queue, const Json *job, Ticket ticket, GError **error);
/* Tells its jobs to end once they are idle. */
void queue_close(Queue *queue);
/* Borrowed Tickets, oldest first. */
GPtrArray *queue_tickets(const Queue *queue, bool only_waiting);

/* Looks at the spool: notes which steps were taken, and accepts and delivers those that are done. */
void queue_collect(Queue *queue, Desk *desk);
/* Delivers the event, which it takes, and frees the ticket. Whatever a job still does for it is never looked at. */
void queue_finish(Queue *queue, Ticket *ticket, Json *event, Desk *desk);
/* The same for all that no job has taken. */
void queue_finish_waiting(Queue *queue, const char *error, Desk *desk);
/* Gives the step to the ticket that an earlier engine left for it, which is returned. If that is for another key, or
 * still waits although it should `move`, it is dropped instead. */
Ticket *queue_claim(Queue *queue, const char *id, const Ticket *wanted, bool move);
/* Drops the tickets that an earlier engine left for any steps but these, which ends their jobs. */
void queue_drop_unwanted(Queue *queue, GHashTable *open_steps);
/* How many running jobs have such a ticket that the scheduler has not asked for yet. */
int queue_count_unclaimed_jobs(const Queue *queue);
/* Puts the step back under a new ticket, or hands it back to the scheduler if it needs another queue. */
void queue_retry(Queue *queue, Ticket *ticket, const char *why, Desk *desk);
void desk_tell(const Desk *desk, const Ticket *ticket, const char *event, const char *text);
