#include "engine/slurm/supply.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/exec/host_lock.h"
#include "engine/slurm/node.h"
#include "engine/slurm/spool.h"

enum {
    LOG_TAIL_LINES = 3,
};

#define IDLE_JOB_GRACE_NS (300 * NS_PER_MS) /* in which a job that is idle takes a new step */
#define TELL_PENDING_NS (10 * NS_PER_SECOND)

static char *describe_end(const Queue *queue, const SlurmJob *job)
{
    g_autofree char *log = g_strdup_printf("%s/%s.log", queue->spool, job->id);
    g_autofree char *tail = g_strdelimit(file_tail(log, LOG_TAIL_LINES), "\n", ' ');
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Slurm job %s ended as %s", job->id, job->state);
    if (job->fate == FATE_FAILED &&
        !g_strv_contains((const char *const[]){ "None", "Resources", "Priority", NULL }, job->reason))
        g_string_append_printf(text, " (%s)", job->reason);
    if (*tail && job->fate == FATE_FAILED)
        g_string_append_printf(text, ": %s", tail);
    return g_string_free(text, false);
}

static bool has_result(const Queue *queue, const Ticket *ticket)
{
    g_autofree char *path = spool_path(queue->spool, SPOOL_DONE, ticket->name);
    return access(path, F_OK) == 0;
}

/* `job` is NULL if Slurm no longer knows it. */
static void judge_ticket(Queue *queue, Ticket *ticket, const SlurmJob *job, Desk *desk)
{
    if ((job && job->fate <= FATE_RUNNING) || has_result(queue, ticket))
        return;
    bool ended_badly = job && job->fate != FATE_COMPLETED;
    g_autofree char *why = ended_badly ? describe_end(queue, job)
                                       : g_strdup_printf("Slurm job %s was lost: %s, but left no result", ticket->job,
                                                         job ? "it ended as COMPLETED" : "Slurm has forgotten it");
    if (ticket->inherited || (job && job->fate == FATE_DISRUPTED))
        queue_retry(queue, ticket, why, desk);
    else if (ended_badly ||
             (ticket->missing_ns && monotonic_ns() - ticket->missing_ns > json_int(desk->profile, "patience")))
        queue_finish(queue, ticket, executor_failure(why), desk);
    else if (!ticket->missing_ns)
        ticket->missing_ns = monotonic_ns();
}

static bool was_submitted_last(const Queue *queue, const SlurmJob *job)
{
    return queue->last_submitted && g_str_has_prefix(job->id, queue->last_submitted) &&
           !g_ascii_isdigit(job->id[strlen(queue->last_submitted)]);
}

static void suffer_setback(Queue *queue, const char *why, bool worth_retrying, Desk *desk)
{
    if (worth_retrying && ++queue->setbacks <= json_int(desk->profile, "retries"))
        return;
    queue->setbacks = 0;
    queue_finish_waiting(queue, why, desk);
}

/* All jobs of the last submission have ended, and no step was taken since. `job` is one of them, or NULL. */
static void judge_fruitless(Queue *queue, const SlurmJob *job, Desk *desk)
{
    g_autofree char *why = job ? describe_end(queue, job)
                               : g_strdup_printf("Slurm job %s was lost before it started", queue->last_submitted);
    g_clear_pointer(&queue->last_submitted, g_free);
    suffer_setback(queue, why, job && job->fate != FATE_FAILED, desk);
}

static void tell_reason(Queue *queue, const GPtrArray *waiting, const char *reason, const Desk *desk)
{
    g_autofree char *text = g_strdup_printf("pending in Slurm (%s)", reason);
    for (guint i = 0; !text_is(reason, queue->reason) && i < waiting->len; i++)
        desk_tell(desk, waiting->pdata[i], "progress", text);
    if (!queue->told_reason && monotonic_ns() - queue->stalled_ns > TELL_PENDING_NS) {
        desk_tell(desk, waiting->pdata[0], "note", text);
        queue->told_reason = true;
    }
    g_free(queue->reason);
    queue->reason = g_strdup(reason);
}

static void judge_pending(Queue *queue, const SlurmJob *job, Desk *desk)
{
    g_autoptr(GPtrArray) waiting = queue_tickets(queue, true);
    if (!job || waiting->len == 0 || queue->running > 0) {
        queue->stalled_ns = 0;
        return;
    }
    if (!queue->stalled_ns)
        queue->stalled_ns = monotonic_ns();
    /* Twice in a row: a reason can be passing while the controller is reconfigured. */
    bool lasting = text_is(job->reason, queue->reason), hopeless = lasting && slurm_reason_is_final(job->reason);
    tell_reason(queue, waiting, job->reason, desk);
    if (lasting && queue->node && slurm_reason_is_absent_node(job->reason)) {
        g_autofree char *why = g_strdup_printf("the node of its calibration, %s, is not available", queue->node);
        queue_retry(queue, waiting->pdata[0], why, desk);
        return;
    }
    int64_t limit_ns = json_int(desk->profile, "max_pending");
    if (!hopeless && monotonic_ns() - queue->stalled_ns <= limit_ns)
        return;
    g_autofree char *why = hopeless ? g_strdup_printf("Slurm job %s can never start: %s", job->id, job->reason)
                                    : g_strdup_printf("Slurm job %s was still pending after %s (max_pending): %s",
                                                      job->id, format_duration((double)limit_ns).text, job->reason);
    queue_finish_waiting(queue, why, desk);
}

void supply_observe(Queue *queue, const GArray *jobs, int64_t asked_ns, Desk *desk)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    const SlurmJob *pending = NULL, *latest = NULL;
    queue->pending = queue->running = 0;
    for (guint i = 0; i < jobs->len; i++) {
        const SlurmJob *job = &g_array_index(jobs, SlurmJob, i);
        if (!text_is(job->name, queue->name))
            continue;
        g_hash_table_insert(by_id, (void *)job->id, (void *)job);
        queue->pending += job->fate == FATE_PENDING;
        queue->running += job->fate == FATE_RUNNING;
        pending = !pending && job->fate == FATE_PENDING ? job : pending;
        if (was_submitted_last(queue, job) && (!latest || job->fate < latest->fate))
            latest = job;
    }
    g_autoptr(GPtrArray) tickets = queue_tickets(queue, false);
    for (guint i = 0; i < tickets->len; i++) {
        Ticket *ticket = tickets->pdata[i];
        const SlurmJob *job = ticket->job ? g_hash_table_lookup(by_id, ticket->job) : NULL;
        if (job || (ticket->job && ticket->taken_ns < asked_ns))
            judge_ticket(queue, ticket, job, desk);
    }
    if (queue->last_submitted && (!latest || latest->fate > FATE_RUNNING))
        judge_fruitless(queue, latest, desk);
    judge_pending(queue, pending, desk);
}

static int count_wanted(const Queue *queue)
{
    g_autoptr(GPtrArray) waiting = queue_tickets(queue, true);
    if (waiting->len == 0 || queue->pending * 2 >= (int)waiting->len)
        return 0;
    bool may_be_taken =
        queue->running > 0 &&
        (queue->last_submitted || monotonic_ns() - ((Ticket *)waiting->pdata[0])->made_ns < IDLE_JOB_GRACE_NS);
    return may_be_taken ? 0 : (int)waiting->len - queue->pending;
}

bool supply_is_short(const Queue *queue)
{
    return queue->pending == 0 && count_wanted(queue) > 0;
}

/* Of the caller's environment a job needs only the host lock; PATH comes with each step. */
static bool write_script(const Queue *queue, const char *path, GError **error)
{
    const char *lock = g_getenv(HOST_LOCK_VARIABLE);
    g_autofree char *absolute_lock = lock && *lock ? g_canonicalize_filename(lock, NULL) : g_strdup("");
    g_autofree char *quoted_lock = g_shell_quote(absolute_lock), *spool = g_shell_quote(queue->spool);
    g_autofree char *engine = g_shell_quote(json_text(json_get(queue->settings, "engine"), "path"));
    g_autofree char *script = g_strdup_printf("#!/bin/sh\n" HOST_LOCK_VARIABLE "=%s exec %s " NODE_ARGUMENT " %s\n",
                                              quoted_lock, engine, spool);
    return file_write(path, script, strlen(script), error);
}

static int submit(Queue *queue, int count, Desk *desk)
{
    g_autofree char *script = spool_path(queue->spool, "job.sh", NULL);
    g_autoptr(GError) error = NULL;
    /* Even after an error: the controller may have taken the jobs and failed to say so. */
    queue->known_to_slurm = true;
    char *id = write_script(queue, script, &error) ? slurm_submit(queue->name, json_get(queue->settings, "options"),
                                                                  queue->node, count, queue->spool, script, &error)
                                                   : NULL;
    if (id) {
        g_free(queue->last_submitted);
        queue->last_submitted = id;
        queue->pending += count;
        return count;
    }
    /* A site may limit the size of an array, or the jobs that one user has submitted: those that there are will do. */
    if (queue->pending + queue->running > 0)
        return 0;
    if (count > 1 && !slurm_error_is_passing(error))
        return submit(queue, queue->largest_array = count / 2, desk);
    suffer_setback(queue, error->message, slurm_error_is_passing(error), desk);
    return 0;
}

int supply_adjust(Queue *queue, int room, Desk *desk)
{
    g_autoptr(GPtrArray) waiting = queue_tickets(queue, true);
    if (waiting->len == 0 && queue->pending > 0 && slurm_cancel(queue->name, true, NULL)) {
        g_clear_pointer(&queue->last_submitted, g_free);
        queue->pending = 0;
    }
    /* Topping up in few, large arrays. */
    int count = MIN(count_wanted(queue), room);
    if (queue->largest_array)
        count = MIN(count, queue->largest_array);
    return count > 0 && count >= queue->pending ? submit(queue, count, desk) : 0;
}
