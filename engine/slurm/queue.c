#include "engine/slurm/queue.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/slurm/accept.h"
#include "engine/slurm/spool.h"

static void ticket_free(void *data)
{
    Ticket *ticket = data;
    g_free(ticket->name);
    g_free(ticket->job);
    g_free(ticket->inherited);
    g_free(ticket);
}

static Queue *queue_at(const char *spool, Json *settings)
{
    Queue *queue = g_new0(Queue, 1);
    queue->spool = g_strdup(spool);
    queue->name = strrchr(queue->spool, '/') + 1;
    queue->settings = settings;
    queue->tickets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, ticket_free);
    return queue;
}

Queue *queue_new(const char *parent, const char *campaign, Json *settings, GError **error)
{
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *spool = g_strdup_printf("%s/%s.%.13s", parent, campaign, unique);
    Queue *queue = queue_at(spool, settings);
    if (spool_make(spool, settings, error))
        return queue;
    queue_free(queue);
    return NULL;
}

void queue_free(Queue *queue)
{
    g_hash_table_unref(queue->tickets);
    cJSON_Delete(queue->settings);
    g_free(queue->last_submitted);
    g_free(queue->reason);
    g_free(queue->node);
    g_free(queue->spool);
    g_free(queue);
}

static void enter(Queue *queue, char *name, Ticket ticket)
{
    ticket.name = name;
    ticket.made_ns = monotonic_ns();
    ticket.missing_ns = 0;
    g_hash_table_replace(queue->tickets, name, g_memdup2(&ticket, sizeof ticket));
}

static void inherit_ticket(Queue *queue, const char *shelf, const char *name)
{
    g_autoptr(Json) job = spool_read(queue->spool, shelf, name);
    g_auto(GStrv) parts = g_strsplit(name, "@", 2);
    Digest step;
    if (json_has(job, "id") && spool_step_of_ticket(name, &step))
        enter(queue, g_strdup(parts[0]),
              (Ticket){ .step = step, .job = g_strdup(parts[1]), .inherited = g_strdup(json_text(job, "id")) });
}

Queue *queue_inherit(const char *spool)
{
    g_autoptr(Json) settings = spool_read(spool, SPOOL_SETTINGS, NULL);
    if (json_int(settings, "version") != SPOOL_VERSION)
        return NULL;
    Queue *queue = queue_at(spool, g_steal_pointer(&settings));
    queue->closed = spool_is_closed(spool);
    queue->known_to_slurm = true;
    /* In the order in which a ticket moves, so that none is missed. */
    for (const char *const *shelf = (const char *const[]){ SPOOL_WAITING, SPOOL_TAKEN, NULL }; *shelf; shelf++) {
        g_autoptr(GPtrArray) names = spool_list(spool, *shelf);
        for (guint i = 0; i < names->len; i++)
            inherit_ticket(queue, *shelf, names->pdata[i]);
    }
    return queue;
}

bool queue_add(Queue *queue, const Json *job, Ticket ticket, GError **error)
{
    g_autofree char *name = spool_new_ticket(&ticket.step);
    if (!spool_write(queue->spool, SPOOL_WAITING, name, job, error))
        return false;
    enter(queue, g_steal_pointer(&name), ticket);
    return true;
}

void queue_close(Queue *queue)
{
    g_autoptr(Json) nothing = cJSON_CreateNull();
    if (!queue->closed)
        spool_write(queue->spool, SPOOL_CLOSED, NULL, nothing, NULL);
    queue->closed = true;
}

static int compare_tickets(const void *a, const void *b)
{
    return strcmp((*(const Ticket *const *)a)->name, (*(const Ticket *const *)b)->name);
}

GPtrArray *queue_tickets(const Queue *queue, bool only_waiting)
{
    GPtrArray *tickets = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, queue->tickets);
    for (Ticket *ticket; g_hash_table_iter_next(&iterator, NULL, (void **)&ticket);)
        if (ticket->tag && (!only_waiting || !ticket->job))
            g_ptr_array_add(tickets, ticket);
    g_ptr_array_sort(tickets, compare_tickets);
    return tickets;
}

void desk_tell(const Desk *desk, const Ticket *ticket, const char *event, const char *text)
{
    g_autoptr(Json) told = executor_event(event, text);
    if (ticket->tag)
        desk->handler(ticket->tag, told, desk->data);
}

static char *taken_name(const Ticket *ticket)
{
    return g_strconcat(ticket->name, "@", ticket->job, NULL);
}

static void discard(Queue *queue, Ticket *ticket)
{
    g_autofree char *taken = taken_name(ticket);
    spool_remove(queue->spool, SPOOL_WAITING, ticket->name);
    spool_remove(queue->spool, SPOOL_TAKEN, taken);
    spool_remove(queue->spool, SPOOL_DONE, ticket->name);
    spool_remove(queue->spool, SPOOL_STAGED, ticket->name);
    g_hash_table_remove(queue->tickets, ticket->name);
}

void queue_finish(Queue *queue, Ticket *ticket, Json *event, Desk *desk)
{
    desk->handler(ticket->tag, event, desk->data);
    desk->delivered = true;
    cJSON_Delete(event);
    discard(queue, ticket);
}

/* False if a job was first. */
static bool take_back(const Queue *queue, const Ticket *ticket)
{
    g_autofree char *path = spool_path(queue->spool, SPOOL_WAITING, ticket->name);
    return unlink(path) == 0;
}

Ticket *queue_claim(Queue *queue, const char *id, const Ticket *wanted, bool move)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, queue->tickets);
    for (Ticket *ticket; g_hash_table_iter_next(&iterator, NULL, (void **)&ticket);) {
        if (ticket->tag || !text_is(ticket->inherited, id))
            continue;
        if (!digest_equal(&ticket->step, &wanted->step) || (move && take_back(queue, ticket))) {
            discard(queue, ticket);
            return NULL;
        }
        ticket->tag = wanted->tag;
        ticket->rehearsed = wanted->rehearsed;
        return ticket;
    }
    return NULL;
}

void queue_drop_unwanted(Queue *queue, GHashTable *open_steps)
{
    g_autoptr(GList) tickets = g_hash_table_get_values(queue->tickets);
    for (const GList *next = tickets; next; next = next->next) {
        Ticket *ticket = next->data;
        if (!ticket->tag && !g_hash_table_contains(open_steps, ticket->inherited))
            discard(queue, ticket);
    }
}

int queue_count_unclaimed_jobs(const Queue *queue)
{
    int count = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, queue->tickets);
    for (const Ticket *ticket; g_hash_table_iter_next(&iterator, NULL, (void **)&ticket);)
        count += !ticket->tag && ticket->job;
    return MIN(count, queue->running);
}

void queue_finish_waiting(Queue *queue, const char *error, Desk *desk)
{
    g_autoptr(GPtrArray) waiting = queue_tickets(queue, true);
    for (guint i = 0; i < waiting->len; i++) {
        Ticket *ticket = waiting->pdata[i];
        if (take_back(queue, ticket) || ticket->missing_ns)
            queue_finish(queue, ticket, executor_failure(error), desk);
        else /* A job has just taken it, as the next look will show; or it is gone, and fails the next time. */
            ticket->missing_ns = monotonic_ns();
    }
}

void queue_retry(Queue *queue, Ticket *ticket, const char *why, Desk *desk)
{
    g_autofree char *taken = taken_name(ticket);
    g_autoptr(Json) job = spool_read(queue->spool, SPOOL_TAKEN, taken);
    Ticket again = { .step = ticket->step, .tag = ticket->tag, .tries = ticket->tries + 1 };
    if (!ticket->inherited && ((!job && !ticket->rehearsed) || again.tries > json_int(desk->profile, "retries"))) {
        queue_finish(queue, ticket, executor_failure(why), desk);
        return;
    }
    g_autofree char *note = g_strconcat(why, "; trying again", NULL);
    desk_tell(desk, ticket, "note", note);
    g_autoptr(GError) error = NULL;
    if (ticket->rehearsed) {
        Json *event = executor_failure(why);
        json_add_int(event, "rehearse_again", MAX(json_int(desk->profile, "retries"), ticket->inherited != NULL));
        queue_finish(queue, ticket, event, desk);
    } else if (ticket->inherited) {
        queue_finish(queue, ticket, executor_failure(EXECUTOR_WITHDRAWN), desk);
    } else if (queue_add(queue, job, again, &error)) {
        discard(queue, ticket);
    } else {
        queue_finish(queue, ticket, executor_failure(error->message), desk);
    }
}

static void note_taken(Queue *queue, const Desk *desk)
{
    g_autoptr(GPtrArray) names = spool_list(queue->spool, SPOOL_TAKEN);
    for (guint i = 0; i < names->len; i++) {
        g_auto(GStrv) parts = g_strsplit(names->pdata[i], "@", 2);
        Ticket *ticket = g_hash_table_lookup(queue->tickets, parts[0]);
        if (!ticket) /* It was discarded before we saw that a job had taken it. */
            spool_remove(queue->spool, SPOOL_TAKEN, names->pdata[i]);
        if (!ticket || ticket->job || !parts[1])
            continue;
        ticket->job = g_strdup(parts[1]);
        ticket->taken_ns = monotonic_ns();
        ticket->missing_ns = queue->stalled_ns = queue->setbacks = 0;
        g_clear_pointer(&queue->last_submitted, g_free);
        g_autofree char *where = g_strconcat("in Slurm job ", ticket->job, NULL);
        desk_tell(desk, ticket, "started", NULL);
        desk_tell(desk, ticket, "progress", where);
    }
}

static void accept_done(Queue *queue, Ticket *ticket, Desk *desk)
{
    g_autoptr(Json) event = spool_read(queue->spool, SPOOL_DONE, ticket->name);
    g_autofree char *staging = spool_path(queue->spool, SPOOL_STAGED, ticket->name);
    g_autoptr(GError) error = NULL;
    if (event ? accept_outputs(desk->work, desk->holds, staging, event, &error)
              : fail(&error, "the result of Slurm job %s cannot be read", ticket->job)) {
        g_autoptr(Json) notes = cJSON_DetachItemFromObjectCaseSensitive(event, "notes");
        json_each (note, notes)
            desk_tell(desk, ticket, "note", json_text(note, "text"));
        queue_finish(queue, ticket, g_steal_pointer(&event), desk);
    } else if (!ticket->missing_ns) {
        ticket->missing_ns = monotonic_ns();
    } else if (monotonic_ns() - ticket->missing_ns > json_int(desk->profile, "patience")) {
        if (ticket->inherited)
            queue_retry(queue, ticket, error->message, desk);
        else
            queue_finish(queue, ticket, executor_failure(error->message), desk);
    }
}

void queue_collect(Queue *queue, Desk *desk)
{
    note_taken(queue, desk);
    g_autoptr(GPtrArray) names = spool_list(queue->spool, SPOOL_DONE);
    for (guint i = 0; i < names->len; i++) {
        Ticket *ticket = g_hash_table_lookup(queue->tickets, names->pdata[i]);
        if (ticket && ticket->tag && ticket->job)
            accept_done(queue, ticket, desk);
    }
}
