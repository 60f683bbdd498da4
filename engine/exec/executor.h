/* Where jobs run. A job is a step as JSON, with all that it needs named by digest (engine/run/job.c); the events
 * that come back are JSON too, each with an "event" member:
 *
 *   waiting    another engine holds the host
 *   started
 *   progress   {done, text}
 *   note       {text}
 *   done       {outputs, log, wall_ns, mismatch, refusal, fingerprints}, or {error, log, wall_ns}
 *
 * For other hosts a job also has a "place": {step, key}, and the id and "node" of the "rehearsal" that it must follow.
 * "done" then adds the "node" and "job", or "rehearse_again" with how often a step that lost that node may start over.
 */
#pragma once

#include "engine/base/json.h"

/* Errors that are no failure of the step. */
#define EXECUTOR_INTERRUPTED "interrupted"
#define EXECUTOR_WITHDRAWN "withdrawn" /* it may be submitted again */

typedef struct Executor Executor;
typedef void (*EventHandler)(void *tag, const Json *event, void *data);

struct Executor {
    /* `tag` comes back with each of the job's events. The caller decides how many run at once. */
    bool (*submit)(Executor *executor, const Json *job, void *tag, GError **error);
    /* Hands over the events that have come, waiting for one until `wake_fd` is readable or the time is up. */
    void (*wait)(Executor *executor, int wake_fd, int timeout_ms, EventHandler handler, void *data);
    /* Stops every job. Each still ends with a "done" event. */
    void (*cancel)(Executor *executor);
    void (*free)(Executor *executor);
    /* Only for other hosts, where jobs queue and keep measurements apart by themselves: gives back the jobs that have
     * not started, and says how many it takes at once. */
    void (*withdraw)(Executor *executor);
    int remote_slots;
};

/* `text` may be NULL. */
static inline Json *executor_event(const char *name, const char *text)
{
    Json *event = cJSON_CreateObject();
    json_add_text(event, "event", name);
    if (text)
        json_add_text(event, "text", text);
    return event;
}

static inline Json *executor_failure(const char *error)
{
    Json *event = executor_event("done", NULL);
    json_add_text(event, "error", error);
    return event;
}

static inline void executor_free(Executor *executor)
{
    executor->free(executor);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Executor, executor_free)

/* Runs jobs on this host, in folders below `scratch`, and stores their outputs in the work folder. Jobs have no
 * controlling terminal unless `keeps_terminal`, which sudo needs to find its ticket. */
Executor *local_executor_new(const char *work, const char *scratch, bool keeps_terminal);
