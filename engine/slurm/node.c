#include "engine/slurm/node.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/exec/executor.h"
#include "engine/slurm/likeness.h"
#include "engine/slurm/spool.h"
#include "engine/store/objects.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

enum {
    IDLE_POLL_MS = 50,
    BUSY_POLL_MS = 2000,
};

/* Slurm ends a job by signalling its processes one by one, and a step that hears first may end as if nothing had
 * happened. So a result is held back this long, and dropped if the signal comes. */
#define HOLD_BACK_NS (200 * NS_PER_MS)

typedef struct {
    char *ticket;
    Json *event;
    int64_t ended_ns;
} Ended;

typedef struct {
    const char *spool;
    const Json *settings;
    const char *job_id;
    const char *scratch;
    Executor *executor;
    Likeness *likeness;
    int signals;
    GQueue held;  /* Ended */
    Json *notes;  /* of the running step */
    char *ticket; /* of the running step, or NULL */
    char *taken;  /* the path of the step that was started last */
} Worker;

static void ended_free(void *data)
{
    Ended *ended = data;
    g_free(ended->ticket);
    cJSON_Delete(ended->event);
    g_free(ended);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ended, ended_free)

static bool is_signalled(const Worker *worker, int timeout_ms)
{
    return poll(&(struct pollfd){ worker->signals, POLLIN }, 1, timeout_ms) > 0;
}

static char *own_staging(const Worker *worker)
{
    return g_build_filename(worker->scratch, SPOOL_STAGED, NULL);
}

/* Scratch space may be a disk of the node's own. */
static bool stage_outputs(const Worker *worker, GError **error)
{
    g_autofree char *from = own_staging(worker), *to = spool_path(worker->spool, SPOOL_STAGED, worker->ticket);
    if (access(from, F_OK) < 0 || rename(from, to) == 0)
        return true;
    g_autoptr(Tree) tree = tree_scan(from, NULL, error);
    Digest unused;
    bool copied = tree && tree_hash(tree, to, &unused, error);
    return path_remove(from, copied ? error : NULL) && copied;
}

static void end_step(Worker *worker, Json *event)
{
    g_autoptr(GError) error = NULL;
    if (!stage_outputs(worker, &error) && !json_has(event, "error"))
        json_add_text(event, "error", error->message);
    json_add_text(event, "node", g_getenv("SLURMD_NODENAME"));
    json_add_text(event, "job", worker->job_id);
    json_add(event, "notes", g_steal_pointer(&worker->notes));
    Ended ended = { g_steal_pointer(&worker->ticket), event, monotonic_ns() };
    g_queue_push_tail(&worker->held, g_memdup2(&ended, sizeof ended));
}

static void handle_event(void *tag, const Json *event, void *data)
{
    Worker *worker = data;
    if (text_is(json_text(event, "event"), "note"))
        json_add_copy(worker->notes, NULL, event);
    else if (text_is(json_text(event, "event"), "done"))
        end_step(worker, cJSON_Duplicate(event, true));
}

static bool start_step(Worker *worker, const char *taken, GError **error)
{
    g_autoptr(Json) job = spool_read(worker->spool, SPOOL_TAKEN, taken);
    if (!job)
        return fail(error, "'%s/" SPOOL_TAKEN "/%s' cannot be read", worker->spool, taken);
    if (!likeness_check(worker->likeness, job, worker->signals, error))
        return fail_prefix(error, "on node %s", g_getenv("SLURMD_NODENAME"));
    g_autofree char *staging = own_staging(worker);
    json_add_text(job, "staging", staging);
    const char *granted = json_bool(job, "alone") ? NULL : g_getenv("SLURM_CPUS_PER_TASK");
    int64_t threads = json_int(job, "threads");
    if (threads == 0 && (!granted || !parse_integer(granted, &threads)))
        threads = parallel_cores();
    cJSON_ReplaceItemInObjectCaseSensitive(job, "threads", cJSON_CreateNumber((double)threads));
    return worker->executor->submit(worker->executor, job, worker, error);
}

static bool take_step(Worker *worker)
{
    g_autoptr(GPtrArray) waiting = spool_list(worker->spool, SPOOL_WAITING);
    for (guint i = 0; i < waiting->len; i++) {
        g_autofree char *taken = spool_take(worker->spool, waiting->pdata[i], worker->job_id);
        if (!taken)
            continue;
        worker->ticket = g_strdup(waiting->pdata[i]);
        worker->notes = cJSON_CreateArray();
        g_free(worker->taken);
        worker->taken = spool_path(worker->spool, SPOOL_TAKEN, taken);
        g_autoptr(GError) error = NULL;
        if (!start_step(worker, taken, &error))
            end_step(worker, executor_failure(error->message));
        return true;
    }
    return false;
}

static bool publish_due(Worker *worker, GError **error)
{
    for (const Ended *next; (next = g_queue_peek_head(&worker->held));) {
        if (monotonic_ns() - next->ended_ns < HOLD_BACK_NS || is_signalled(worker, 0))
            break;
        g_autoptr(Ended) ended = g_queue_pop_head(&worker->held);
        if (!spool_write(worker->spool, SPOOL_DONE, ended->ticket, ended->event, error))
            return false;
    }
    return true;
}

/* Slurm cannot end a job on a node that it has lost touch with, and such a job would go on taking steps. */
static bool check_wanted(const Worker *worker, GError **error)
{
    return access(worker->taken, F_OK) == 0 || (errno != ENOENT && errno != ESTALE) ||
           fail(error, "no engine waits for this job's step any more");
}

static bool work(Worker *worker, GError **error)
{
    int64_t first_ns = 0, busy_ns = monotonic_ns();
    while (!is_signalled(worker, 0) && publish_due(worker, error)) {
        int64_t now_ns = monotonic_ns();
        bool holds = worker->held.length > 0;
        bool has_time = !first_ns || now_ns - first_ns < json_int(worker->settings, "pack_ns");
        if (worker->ticket) {
            worker->executor->wait(worker->executor, worker->signals, holds ? IDLE_POLL_MS : BUSY_POLL_MS, handle_event,
                                   worker);
            if (!check_wanted(worker, error))
                return false;
            busy_ns = monotonic_ns();
        } else if (has_time && take_step(worker)) {
            first_ns = first_ns ? first_ns : now_ns;
        } else if (!holds && (!has_time || now_ns - busy_ns > json_int(worker->settings, "linger_ns") ||
                              spool_is_closed(worker->spool))) {
            return true;
        } else {
            is_signalled(worker, IDLE_POLL_MS);
        }
    }
    return *error ? false : fail(error, "stopped by a signal");
}

static char *own_job_id(void)
{
    const char *index = g_getenv("SLURM_ARRAY_TASK_ID");
    return index ? g_strconcat(g_getenv("SLURM_ARRAY_JOB_ID"), "_", index, NULL) : g_strdup(g_getenv("SLURM_JOB_ID"));
}

static bool serve(const char *spool, GError **error)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGTERM);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    g_auto(Fd) signals = signalfd(-1, &watched, SFD_CLOEXEC);
    g_autoptr(Json) settings = spool_read(spool, SPOOL_SETTINGS, NULL);
    g_autofree char *job_id = own_job_id();
    if (!job_id || json_int(settings, "version") != SPOOL_VERSION)
        return fail(error, "'%s' is no spool of this version, or this is no Slurm job", spool);
    const char *parent = json_has(settings, "scratch") ? json_text(settings, "scratch") : spool;
    g_autofree char *scratch = g_build_filename(parent, "engine-XXXXXX", NULL);
    if (!g_mkdtemp(scratch))
        return fail_errno(error, "making a folder in '%s'", parent);

    g_autoptr(Likeness) likeness = likeness_new(settings);
    Worker worker = {
        spool,    settings, job_id, scratch, local_executor_new(json_text(settings, "work"), scratch, false),
        likeness, signals
    };
    bool worked = work(&worker, error);
    executor_free(worker.executor);
    g_queue_clear_full(&worker.held, ended_free);
    cJSON_Delete(worker.notes);
    g_free(worker.ticket);
    g_free(worker.taken);
    path_remove(scratch, NULL);
    return worked;
}

int node_main(const char *spool)
{
    g_autoptr(GError) error = NULL;
    if (serve(spool, &error))
        return EXIT_FINE;
    fprintf(stderr, "engine: %s\n", error->message);
    return EXIT_FAILED;
}
