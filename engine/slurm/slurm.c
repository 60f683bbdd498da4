#include "engine/slurm/slurm.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/slurm/profile.h"
#include "engine/slurm/spool.h"
#include "engine/slurm/supply.h"

#include <poll.h>
#include <stdlib.h>

enum {
    STEPS_AT_ONCE = 1000,
    /* The spools and Slurm are asked less often the longer nothing has happened. */
    LEAST_LOOK_MS = 20,
    MOST_LOOK_MS = 2000,
    LEAST_ASK_MS = 400,
    MOST_ASK_MS = 30000,
    LINGER_MS = 3000, /* an idle job waits this long for a step that follows from the last */
    FAREWELL_MS = 10000,
};

#define SPOOLS_FOLDER "slurm"

typedef struct {
    Executor executor;
    SlurmSetting setting;
    Desk desk;
    Json *engine;           /* its path and digest */
    GArray *adopted;        /* OwnedFolder: attempts of killed engines */
    GPtrArray *queues;      /* all that may still have jobs */
    GHashTable *by_options; /* the open Queue for ordinary steps with those options */
    GHashTable *by_step;    /* the Queue of each measured step by id */
    GHashTable *inherited;  /* the same for each step that an earlier engine left */
    bool withdrawing, cancelled, answered, told_of_silence;
    int64_t delivered_ns, submitted_ns, asked_ns;
} Slurm;

static Json *new_settings(const Slurm *slurm, const Json *options, bool measured)
{
    const Json *profile = slurm->setting.profile;
    Json *settings = cJSON_CreateObject();
    json_add_int(settings, "version", SPOOL_VERSION);
    json_add_text(settings, "work", slurm->setting.store->path);
    json_add_copy(settings, "engine", slurm->engine);
    json_add_copy(settings, "options", options);
    json_add_copy(settings, "scratch", json_get(profile, "scratch"));
    json_add_bool(settings, "measured", measured);
    json_add_int(settings, "patience_ns", json_int(profile, "patience"));
    /* A measuring job keeps its node until the step that it rehearsed has come. */
    json_add_int(settings, "pack_ns", measured ? INT64_C(1) << 53 : json_int(profile, "pack"));
    json_add_int(settings, "linger_ns", LINGER_MS * NS_PER_MS + (measured ? json_int(profile, "patience") : 0));
    Json *excluded = json_add_array(settings, "excluded");
    for (const char *const *path = slurm->setting.excluded; *path; path++) {
        g_autofree char *absolute = g_canonicalize_filename(*path, NULL);
        json_add_text(excluded, NULL, absolute);
    }
    return settings;
}

static Queue *choose_queue(Slurm *slurm, const Json *job, const Json *options, GError **error)
{
    const Json *place = json_get(job, "place");
    bool measured = json_bool(job, "alone");
    g_autofree char *options_text = json_print(options, JSON_LINE);
    Queue *queue = !measured                      ? g_hash_table_lookup(slurm->by_options, options_text)
                   : json_has(place, "rehearsal") ? g_hash_table_lookup(slurm->by_step, json_text(place, "rehearsal"))
                                                  : NULL;
    if (queue && !queue->closed)
        return queue;
    g_autofree char *parent = g_build_filename(slurm->setting.store->attempt->folder.path, SPOOLS_FOLDER, NULL);
    if (!(queue = queue_new(parent, slurm->setting.campaign, new_settings(slurm, options, measured), error)))
        return NULL;
    g_ptr_array_add(slurm->queues, queue);
    if (!measured)
        g_hash_table_insert(slurm->by_options, g_steal_pointer(&options_text), queue);
    return queue;
}

static Digest step_of_job(const Json *job)
{
    g_autoptr(Json) step = cJSON_CreateArray();
    json_add_copy(step, NULL, json_get(job, "id"));
    json_add_copy(step, NULL, json_get(json_get(job, "place"), "key"));
    json_add_copy(step, NULL, json_get(job, "pins"));
    return json_hash(step);
}

static Queue *claim_inherited(Slurm *slurm, const Json *job, const Json *options, const Ticket *wanted)
{
    Queue *queue = g_hash_table_lookup(slurm->inherited, json_text(job, "id"));
    if (!queue)
        return NULL;
    /* The profile or the engine may have been mended since. */
    g_autoptr(Json) settings = new_settings(slurm, options, json_bool(job, "alone"));
    bool outdated = !cJSON_Compare(settings, queue->settings, true);
    return queue_claim(queue, json_text(job, "id"), wanted, outdated) ? queue : NULL;
}

static bool slurm_take(Executor *executor, const Json *job, void *tag, GError **error)
{
    Slurm *slurm = (Slurm *)executor;
    const Json *place = json_get(job, "place");
    Ticket ticket = { .step = step_of_job(job), .tag = tag, .rehearsed = json_has(place, "rehearsal") };
    g_autoptr(Json) options = profile_options(slurm->setting.profile, json_text(place, "step"), json_bool(job, "alone"),
                                              (int)json_int(job, "threads"));
    Queue *queue = claim_inherited(slurm, job, options, &ticket);
    if (!queue && (!(queue = choose_queue(slurm, job, options, error)) || !queue_add(queue, job, ticket, error)))
        return false;
    if (json_bool(job, "alone")) {
        g_hash_table_insert(slurm->by_step, g_strdup(json_text(job, "id")), queue);
        g_free(queue->node);
        queue->node = g_strdup(json_text(place, "node"));
    }
    return true;
}

static gboolean is_queue(void *key, void *value, void *queue)
{
    return value == queue;
}

/* The scheduler has had its turn since the last step ended, so nothing follows a measurement that has no ticket by
 * now. Idle jobs must not keep a measurement from its node. */
static void retire_queues(Slurm *slurm)
{
    bool measuring = false;
    for (guint i = 0; i < slurm->queues->len; i++)
        measuring |= json_bool(((Queue *)slurm->queues->pdata[i])->settings, "measured");
    for (guint i = slurm->queues->len; measuring && i-- > 0;) {
        Queue *queue = slurm->queues->pdata[i];
        if (g_hash_table_size(queue->tickets) > 0)
            continue;
        queue_close(queue);
        if (queue->pending + queue->running > 0 || (queue->known_to_slurm && !slurm->answered))
            continue;
        g_hash_table_foreach_remove(slurm->by_options, is_queue, queue);
        g_hash_table_foreach_remove(slurm->by_step, is_queue, queue);
        g_hash_table_foreach_remove(slurm->inherited, is_queue, queue);
        path_remove(queue->spool, NULL);
        g_ptr_array_remove_index(slurm->queues, i);
    }
}

static GArray *list_jobs(const Slurm *slurm, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < slurm->queues->len; i++) {
        const Queue *queue = slurm->queues->pdata[i];
        if (queue->known_to_slurm)
            g_ptr_array_add(names, (void *)queue->name);
    }
    return names->len > 0 ? slurm_list(names, error) : g_array_new(false, false, sizeof(SlurmJob));
}

static void collect(Slurm *slurm)
{
    for (guint i = 0; i < slurm->queues->len; i++) {
        queue_drop_unwanted(slurm->queues->pdata[i], slurm->setting.open_steps);
        queue_collect(slurm->queues->pdata[i], &slurm->desk);
    }
}

static int count_room(const Slurm *slurm)
{
    int room = slurm->setting.jobs ? slurm->setting.jobs : (int)json_int(slurm->setting.profile, "jobs");
    for (guint i = 0; i < slurm->queues->len; i++) {
        const Queue *queue = slurm->queues->pdata[i];
        /* Whether an unclaimed job is of use shows only once the steps before its own have had room to run. */
        room -= queue->pending + queue->running - queue_count_unclaimed_jobs(queue);
    }
    return room;
}

static void tell_of_silence(Slurm *slurm, const GError *error)
{
    g_autofree char *text = g_strconcat("still waiting, but Slurm does not answer: ", error->message, NULL);
    for (guint i = 0; i < slurm->queues->len && !slurm->told_of_silence; i++) {
        g_autoptr(GPtrArray) tickets = queue_tickets(slurm->queues->pdata[i], false);
        if ((slurm->told_of_silence = tickets->len > 0))
            desk_tell(&slurm->desk, tickets->pdata[0], "note", text);
    }
}

static void consult_slurm(Slurm *slurm)
{
    int64_t asked_ns = monotonic_ns();
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) jobs = list_jobs(slurm, &error);
    slurm->asked_ns = monotonic_ns();
    if (!jobs) {
        tell_of_silence(slurm, error);
        return;
    }
    slurm->answered = true;
    collect(slurm);
    for (guint i = 0; i < slurm->queues->len; i++)
        supply_observe(slurm->queues->pdata[i], jobs, asked_ns, &slurm->desk);
    int room = slurm->withdrawing ? 0 : count_room(slurm);
    for (guint i = 0; i < slurm->queues->len; i++) {
        int submitted = supply_adjust(slurm->queues->pdata[i], room, &slurm->desk);
        room -= submitted;
        slurm->submitted_ns = submitted > 0 ? monotonic_ns() : slurm->submitted_ns;
    }
}

static int64_t pause_ms(int64_t since_ns, int least_ms, int most_ms)
{
    return CLAMP((monotonic_ns() - since_ns) / NS_PER_MS / 8, least_ms, most_ms);
}

static bool is_time_to_ask(const Slurm *slurm)
{
    bool in_need = false;
    for (guint i = 0; i < slurm->queues->len; i++)
        in_need |= supply_is_short(slurm->queues->pdata[i]);
    int64_t since_ns = in_need ? MAX(slurm->submitted_ns, slurm->delivered_ns) : slurm->submitted_ns;
    return monotonic_ns() - slurm->asked_ns >= pause_ms(since_ns, LEAST_ASK_MS, MOST_ASK_MS) * NS_PER_MS;
}

static void finish_all(Slurm *slurm)
{
    for (guint i = 0; i < slurm->queues->len; i++) {
        g_autoptr(GPtrArray) tickets = queue_tickets(slurm->queues->pdata[i], false);
        for (guint j = 0; j < tickets->len; j++)
            queue_finish(slurm->queues->pdata[i], tickets->pdata[j], executor_failure(EXECUTOR_INTERRUPTED),
                         &slurm->desk);
    }
}

static void slurm_wait(Executor *executor, int wake_fd, int timeout_ms, EventHandler handler, void *data)
{
    Slurm *slurm = (Slurm *)executor;
    slurm->desk.handler = handler;
    slurm->desk.data = data;
    slurm->desk.delivered = false;
    retire_queues(slurm);
    collect(slurm);
    for (guint i = 0; slurm->withdrawing && i < slurm->queues->len; i++)
        queue_finish_waiting(slurm->queues->pdata[i], EXECUTOR_WITHDRAWN, &slurm->desk);
    if (slurm->cancelled)
        finish_all(slurm);
    else if (is_time_to_ask(slurm))
        consult_slurm(slurm);
    if (slurm->desk.delivered) {
        slurm->delivered_ns = monotonic_ns();
        return;
    }
    unsigned look_ms = (unsigned)pause_ms(slurm->delivered_ns, LEAST_LOOK_MS, MOST_LOOK_MS);
    poll(&(struct pollfd){ wake_fd, POLLIN }, 1, (int)MIN(look_ms, (unsigned)timeout_ms));
}

static void slurm_withdraw(Executor *executor)
{
    ((Slurm *)executor)->withdrawing = true;
}

static void slurm_stop(Executor *executor)
{
    ((Slurm *)executor)->cancelled = true;
}

/* Jobs that are idle end by themselves, and so count as COMPLETED. Returns whether any is left. */
static bool dismiss_jobs(const Slurm *slurm, bool by_force)
{
    g_autoptr(GArray) jobs = list_jobs(slurm, NULL);
    bool any = false;
    for (guint i = 0; i < slurm->queues->len; i++) {
        Queue *queue = slurm->queues->pdata[i];
        bool pending = !jobs, live = !jobs;
        for (guint j = 0; jobs && j < jobs->len; j++) {
            const SlurmJob *job = &g_array_index(jobs, SlurmJob, j);
            pending |= job->fate == FATE_PENDING && text_is(job->name, queue->name);
            live |= job->fate <= FATE_RUNNING && text_is(job->name, queue->name);
        }
        queue_close(queue);
        bool forced = by_force || g_hash_table_size(queue->tickets) > 0;
        g_autoptr(GError) error = NULL;
        if ((pending || (live && forced)) && queue->known_to_slurm && !slurm_cancel(queue->name, !forced, &error))
            fprintf(stderr, "note     `scancel --name %s` may still be needed: %s\n", queue->name, error->message);
        any |= live;
    }
    return any && jobs;
}

static void end_queues(Slurm *slurm, bool by_force)
{
    for (int64_t start_ns = monotonic_ns(), spent_ms = 0; spent_ms < FAREWELL_MS;
         spent_ms = (monotonic_ns() - start_ns) / NS_PER_MS) {
        if (!dismiss_jobs(slurm, by_force || spent_ms > FAREWELL_MS / 2))
            break;
        g_usleep((gulong)CLAMP(spent_ms, 100, 1000) * 1000);
    }
    for (guint i = 0; i < slurm->queues->len; i++)
        path_remove(((Queue *)slurm->queues->pdata[i])->spool, NULL);
    g_hash_table_remove_all(slurm->inherited);
    g_ptr_array_set_size(slurm->queues, 0);
}

static void slurm_free(Executor *executor)
{
    Slurm *slurm = (Slurm *)executor;
    end_queues(slurm, slurm->cancelled);
    g_ptr_array_unref(slurm->queues);
    g_hash_table_unref(slurm->by_options);
    g_hash_table_unref(slurm->by_step);
    g_hash_table_unref(slurm->inherited);
    g_array_unref(slurm->adopted);
    cJSON_Delete(slurm->engine);
    g_free(slurm);
}

static void inherit_queue(Slurm *slurm, const char *spool)
{
    Queue *queue = queue_inherit(spool);
    if (!queue)
        return;
    g_ptr_array_add(slurm->queues, queue);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, queue->tickets);
    for (const Ticket *ticket; g_hash_table_iter_next(&iterator, NULL, (void **)&ticket);)
        g_hash_table_insert(slurm->inherited, g_strdup(ticket->inherited), queue);
}

static void inherit_all(Slurm *slurm)
{
    g_autoptr(GPtrArray) attempts = owned_folders_list(slurm->setting.store->attempt->parent, OWNED_PREFIX, true);
    for (guint i = 0; i < attempts->len; i++) {
        g_autofree char *parent = g_build_filename(attempts->pdata[i], SPOOLS_FOLDER, NULL);
        g_autoptr(GPtrArray) names = folder_names(parent);
        OwnedFolder attempt;
        if (names->len == 0 || !owned_folder_adopt(&attempt, attempts->pdata[i]))
            continue;
        g_array_append_val(slurm->adopted, attempt);
        for (guint j = 0; j < names->len; j++) {
            g_autofree char *spool = g_build_filename(parent, names->pdata[j], NULL);
            inherit_queue(slurm, spool);
        }
    }
}

static Json *describe_engine(GError **error)
{
    g_autofree char *path = g_file_read_link("/proc/self/exe", error);
    Digest digest;
    if (!path || !digest_of_file("/proc/self/exe", &digest, error))
        return NULL;
    Json *engine = cJSON_CreateObject();
    json_add_text(engine, "path", path);
    json_add_digest(engine, "sha256", &digest);
    return engine;
}

Executor *slurm_executor_new(const SlurmSetting *setting, GError **error)
{
    Json *engine = slurm_check_installed(error) ? describe_engine(error) : NULL;
    if (!engine)
        return NULL;
    Slurm *slurm = g_new(Slurm, 1);
    *slurm = (Slurm){
        .executor = { slurm_take, slurm_wait, slurm_stop, slurm_free, slurm_withdraw, .remote_slots = STEPS_AT_ONCE },
        .setting = *setting,
        .desk = { setting->profile, setting->store->path, setting->store->attempt->holds },
        .engine = engine,
        .adopted = g_array_new(false, false, sizeof(OwnedFolder)),
        .queues = g_ptr_array_new_with_free_func((GDestroyNotify)queue_free),
        .by_options = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_step = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .inherited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .delivered_ns = monotonic_ns(),
        .submitted_ns = monotonic_ns(),
    };
    g_array_set_clear_func(slurm->adopted, (GDestroyNotify)owned_folder_clear);
    inherit_all(slurm);
    if (!setting->resume)
        end_queues(slurm, true);
    return &slurm->executor;
}
