#include "engine/run/scheduler.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/exec/executor.h"
#include "engine/run/job.h"
#include "engine/run/key.h"
#include "engine/run/progress.h"
#include "engine/slurm/slurm.h"

#include <signal.h>
#include <sys/signalfd.h>

#define FLUSH_INTERVAL_NS (3 * NS_PER_SECOND)

typedef struct {
    const Task *task;
    guint unmet;          /* needs that have no outputs yet */
    GPtrArray *followers; /* Entries that need this one */
    GPtrArray *twins;     /* Entries with the same key, which wait for this one's result */
    Json *programs;       /* as they were when the job started */
    int fresh_starts;     /* with a new rehearsal, after its node was lost */
    bool is_repeated;     /* a rehearsal whose earlier result must not be resumed */
} Entry;

typedef struct {
    Run *run;
    const Schedule *schedule;
    Executor *executor;
    Progress *progress;
    Entry *entries;        /* by Task.index */
    GQueue to_examine;     /* their inputs exist */
    GQueue to_run;         /* not in the cache */
    GQueue to_measure;     /* newest first, so that a step follows its rehearsal at once */
    GHashTable *under_way; /* the Entry that makes each key */
    int slots, busy_slots, busy_jobs;
    bool stopping;
    bool told_of_index;
} Scheduler;

static const char *campaign_name(const Scheduler *scheduler)
{
    return scheduler->run->plan->manifest->name;
}

static bool measures(const Task *task)
{
    return task->step->kind->stage->measures;
}

/* 0 stands for all that the host has. */
static int threads_wanted(const Task *task)
{
    bool takes_all = measures(task) || (task->recipe->threads == 0 && task->step->kind->uses_all_cores);
    return takes_all ? 0 : MAX(task->recipe->threads, 1);
}

static int slots_of(const Scheduler *scheduler, const Task *task)
{
    /* Elsewhere a measured step is never held back, so that it follows its rehearsal at once. */
    if (scheduler->executor->remote_slots)
        return !task->step->rehearsal;
    return threads_wanted(task) ? MIN(threads_wanted(task), scheduler->slots) : scheduler->slots;
}

static const Task *rehearsal_of(const Task *task)
{
    for (guint i = 0; i < task->links->len; i++)
        if (task_link(task, i)->task && task_link(task, i)->task->step == task->step->rehearsal)
            return task_link(task, i)->task;
    return NULL;
}

static void release_twins(Scheduler *scheduler, Entry *entry)
{
    const Digest *key = &run_outcome(scheduler->run, entry->task)->key;
    if (g_hash_table_lookup(scheduler->under_way, key) == entry)
        g_hash_table_remove(scheduler->under_way, key);
    for (guint i = 0; entry->twins && i < entry->twins->len; i++)
        g_queue_push_tail(&scheduler->to_examine, entry->twins->pdata[i]);
    g_clear_pointer(&entry->twins, g_ptr_array_unref);
}

static void finish(Scheduler *scheduler, Entry *entry, TaskState state)
{
    Outcome *outcome = run_outcome(scheduler->run, entry->task);
    outcome->state = state;
    release_twins(scheduler, entry);
    progress_finish(scheduler->progress, entry->task);
    scheduler->stopping |= state == TASK_FAILED && !scheduler->schedule->keep_going;
    for (guint i = 0; outcome->outputs && !outcome->refused && entry->followers && i < entry->followers->len; i++) {
        Entry *follower = entry->followers->pdata[i];
        if (--follower->unmet == 0)
            g_queue_push_tail(&scheduler->to_examine, follower);
    }
}

static void finish_failed(Scheduler *scheduler, Entry *entry, const char *message)
{
    Outcome *outcome = run_outcome(scheduler->run, entry->task);
    g_clear_pointer(&outcome->outputs, g_free);
    g_free(outcome->message);
    outcome->message = g_strdup(message);
    outcome->mismatched = outcome->refused = false;
    bool cut_short = scheduler->run->interrupted_by && text_is(message, EXECUTOR_INTERRUPTED);
    finish(scheduler, entry, cut_short ? TASK_SKIPPED : TASK_FAILED);
}

static Json *find_result(const Scheduler *scheduler, const Task *task)
{
    Index *index = scheduler->run->store->index;
    const Attempt *attempt = scheduler->run->store->attempt;
    const Digest *key = &run_outcome(scheduler->run, task)->key;
    if (measures(task))
        return attempt ? attempt_find_measurement(attempt, task->id, key) : NULL;
    bool forced = scheduler->schedule->rerun_commands && task_has_command(task);
    return task->recipe->cache && !forced ? index_find_result(index, key) : NULL;
}

static bool check_locked(const Scheduler *scheduler, const Task *task, GError **error)
{
    PinState pin = run_outcome(scheduler->run, task)->pin;
    return !scheduler->schedule->locked || !task->deterministic || pin == PIN_APPLIES ||
           fail(error, "--locked, but %s; run `engine pin`",
                pin == PIN_NONE ? "the lock has no pin for it" : "its pin is out of date");
}

static void enqueue(Scheduler *scheduler, Entry *entry)
{
    const Digest *key = &run_outcome(scheduler->run, entry->task)->key;
    bool shares = entry->task->recipe->cache && !scheduler->schedule->rerun_commands;
    Entry *maker = shares ? g_hash_table_lookup(scheduler->under_way, key) : NULL;
    if (maker) {
        if (!maker->twins)
            maker->twins = g_ptr_array_new();
        g_ptr_array_add(maker->twins, entry);
    } else if (measures(entry->task)) {
        bool rehearsed = entry->task->step->rehearsal != NULL;
        (rehearsed ? g_queue_push_head : g_queue_push_tail)(&scheduler->to_measure, entry);
    } else {
        if (shares)
            g_hash_table_insert(scheduler->under_way, g_memdup2(key, sizeof *key), entry);
        g_queue_push_tail(&scheduler->to_run, entry);
    }
}

static void examine(Scheduler *scheduler, Entry *entry)
{
    Run *run = scheduler->run;
    g_autoptr(GError) error = NULL;
    g_autoptr(Json) programs = run_programs(run, entry->task, &error);
    if (programs)
        key_assign(run, entry->task, programs);
    if (!programs || !check_locked(scheduler, entry->task, &error)) {
        finish_failed(scheduler, entry, error->message);
        return;
    }
    g_autoptr(Json) result = entry->is_repeated ? NULL : find_result(scheduler, entry->task);
    if (run_reuse_result(run, entry->task, result))
        finish(scheduler, entry, TASK_CACHED);
    else
        enqueue(scheduler, entry);
}

static void flush(Scheduler *scheduler)
{
    g_autoptr(GError) error = NULL;
    if (store_flush(scheduler->run->store, &error) || scheduler->told_of_index)
        return;
    progress_note(scheduler->progress, NULL, "later runs may have to repeat some work: %s", error->message);
    scheduler->told_of_index = true;
}

/* Returns in how many milliseconds the next is due, or -1. */
static int flush_when_due(Scheduler *scheduler)
{
    int64_t since_ns = index_unflushed_since_ns(scheduler->run->store->index);
    int64_t left_ns = since_ns + FLUSH_INTERVAL_NS - monotonic_ns();
    if (since_ns && left_ns <= 0)
        flush(scheduler);
    return since_ns && left_ns > 0 ? (int)(left_ns / NS_PER_MS) + 1 : -1;
}

static void add_place(const Run *run, const Task *task, Json *job)
{
    const Task *rehearsal = rehearsal_of(task);
    Json *place = json_add_object(job, "place");
    json_add_text(place, "step", (task->step->target ? task->step->target : task->step)->name->text);
    json_add_digest(place, "key", &run_outcome(run, task)->key);
    json_add_text(place, "rehearsal", rehearsal ? rehearsal->id : NULL);
    json_add_text(place, "node", rehearsal ? run_outcome(run, rehearsal)->node : NULL);
}

static bool submit(Scheduler *scheduler, Entry *entry, GError **error)
{
    Run *run = scheduler->run;
    const Task *task = entry->task;
    if (!(entry->programs = run_programs(run, task, error)))
        return false;
    /* A program may have changed while the task was queued. */
    g_autoptr(Json) identity = key_identity(run, task, entry->programs);
    Digest key = json_hash(identity);
    if (!digest_equal(&key, &run_outcome(run, task)->key)) {
        release_twins(scheduler, entry);
        key_assign(run, task, entry->programs);
    }
    bool remote = scheduler->executor->remote_slots > 0;
    g_autoptr(Json) job =
        job_new(run, task, entry->programs, remote ? threads_wanted(task) : slots_of(scheduler, task), error);
    if (job && remote)
        add_place(run, task, job);
    else if (job && run->store->attempt)
        json_add_text(job, "holds", run->store->attempt->holds_path);
    /* Now, or the disk would be written to during the measurement. */
    if (measures(task) && index_unflushed_since_ns(run->store->index))
        flush(scheduler);
    return job && scheduler->executor->submit(scheduler->executor, job, entry, error);
}

static void start(Scheduler *scheduler, Entry *entry)
{
    g_autoptr(GError) error = NULL;
    if (!submit(scheduler, entry, &error)) {
        finish_failed(scheduler, entry, error->message);
        return;
    }
    run_outcome(scheduler->run, entry->task)->state = TASK_RUNNING;
    scheduler->busy_slots += slots_of(scheduler, entry->task);
    scheduler->busy_jobs++;
    progress_start(scheduler->progress, entry->task);
}

static bool start_first(Scheduler *scheduler, GQueue *queue)
{
    const Entry *next = g_queue_peek_head(queue);
    if (!next || scheduler->busy_slots + slots_of(scheduler, next->task) > scheduler->slots)
        return false;
    start(scheduler, g_queue_pop_head(queue));
    return true;
}

static bool start_next(Scheduler *scheduler)
{
    bool may_measure = scheduler->to_run.length == 0 || scheduler->executor->remote_slots;
    return (may_measure && start_first(scheduler, &scheduler->to_measure)) ||
           start_first(scheduler, &scheduler->to_run);
}

/* A file that a command only names may well be one that it writes. */
static bool must_hold(const Task *task, const Json *program)
{
    return json_bool(program, "declared") || (measures(task) && access(json_text(program, "path"), X_OK) == 0);
}

/* A program that is no longer what the job's key says, by choice one that must hold; or NULL. */
static const Json *changed_program(const Scheduler *scheduler, const Entry *entry)
{
    programs_expire(scheduler->run->programs);
    g_autoptr(Json) now = run_programs(scheduler->run, entry->task, NULL);
    const Json *changed = NULL;
    json_each (program, entry->programs) {
        if (text_is(json_text(program, "fingerprint"), json_text(json_get(now, program->string), "fingerprint")))
            continue;
        /* A new hard link to a program, as a package manager makes, changes its fingerprint and nothing else. */
        bool same_bytes = text_is(json_text(program, "sha256"), json_text(json_get(now, program->string), "sha256"));
        if (!(same_bytes && measures(entry->task)) && (!changed || must_hold(entry->task, program)))
            changed = program;
    }
    return changed;
}

static void note_object(const Scheduler *scheduler, const Json *event, const Artifact *artifact)
{
    Digest fingerprint;
    if (artifact && json_digest(json_get(event, "fingerprints"), object_name(artifact).text, &fingerprint))
        index_note_object(scheduler->run->store->index, &fingerprint, artifact);
}

static void remember(Scheduler *scheduler, const Task *task, const Json *event, bool reusable)
{
    Store *store = scheduler->run->store;
    const Outcome *outcome = run_outcome(scheduler->run, task);
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        note_object(scheduler, event, &outcome->outputs[i]);
    note_object(scheduler, event, outcome->log);
    g_autoptr(Json) result = cJSON_Duplicate(event, true);
    cJSON_DeleteItemFromObjectCaseSensitive(result, "event");
    cJSON_DeleteItemFromObjectCaseSensitive(result, "fingerprints");
    /* A mismatch may come of a timeout or a crash that will not happen again. */
    if (task->recipe->cache && reusable && !outcome->mismatched)
        store_note_result(store, &outcome->key, result);
    if (!measures(task) || !store->attempt)
        return;
    flush(scheduler);
    g_autoptr(GError) error = NULL;
    if (!attempt_note_measurement(store->attempt, task->id, &outcome->key, result, &error))
        progress_note(scheduler->progress, task, "--resume could not keep it: %s", error->message);
}

static void conclude(Scheduler *scheduler, Entry *entry, const Json *event)
{
    const Task *task = entry->task;
    const Json *changed = changed_program(scheduler, entry);
    g_autofree char *change =
        changed ? g_strdup_printf("'%s' changed while the step ran", json_text(changed, "path")) : NULL;
    if (!run_accept_result(scheduler->run, task, event)) {
        finish_failed(scheduler, entry, json_text(event, "error"));
    } else if (changed && must_hold(task, changed)) {
        finish_failed(scheduler, entry, change);
    } else {
        if (changed && task->recipe->cache)
            progress_note(scheduler->progress, task, "%s, so its result is not cached", change);
        scheduler->run->unsteady |= changed != NULL;
        remember(scheduler, task, event, !changed);
        finish(scheduler, entry, TASK_RAN);
    }
}

static void put_back(Scheduler *scheduler, Entry *entry)
{
    progress_put_back(scheduler->progress, entry->task);
    run_drop_result(scheduler->run, entry->task);
    run_outcome(scheduler->run, entry->task)->state = TASK_PENDING;
}

/* A rehearsal speaks of one node only. It cannot be done again once another step has used it. */
static bool rehearse_again(Scheduler *scheduler, Entry *entry, int64_t most_times)
{
    Entry *rehearsal = most_times > entry->fresh_starts ? &scheduler->entries[rehearsal_of(entry->task)->index] : NULL;
    for (guint i = 0; rehearsal && i < rehearsal->followers->len; i++)
        if (rehearsal->followers->pdata[i] != entry && ((Entry *)rehearsal->followers->pdata[i])->unmet == 0)
            return false;
    if (!rehearsal)
        return false;
    for (guint i = 0; i < rehearsal->followers->len; i++)
        ((Entry *)rehearsal->followers->pdata[i])->unmet++;
    put_back(scheduler, entry);
    put_back(scheduler, rehearsal);
    entry->fresh_starts++;
    rehearsal->is_repeated = true;
    g_queue_push_tail(&scheduler->to_examine, rehearsal);
    return true;
}

static void handle_event(void *tag, const Json *event, void *data)
{
    Scheduler *scheduler = data;
    Entry *entry = tag;
    if (!text_is(json_text(event, "event"), "done")) {
        progress_event(scheduler->progress, entry->task, event);
        return;
    }
    scheduler->busy_slots -= slots_of(scheduler, entry->task);
    scheduler->busy_jobs--;
    if (text_is(json_text(event, "error"), EXECUTOR_WITHDRAWN))
        put_back(scheduler, entry);
    else if (!rehearse_again(scheduler, entry, json_int(event, "rehearse_again")))
        conclude(scheduler, entry, event);
    g_clear_pointer(&entry->programs, cJSON_Delete);
}

static void check_signals(Scheduler *scheduler, int signals)
{
    struct signalfd_siginfo received;
    if (read(signals, &received, sizeof received) > 0) {
        scheduler->run->interrupted_by = (int)received.ssi_signo;
        scheduler->stopping = true;
        scheduler->executor->cancel(scheduler->executor);
    }
}

static void loop(Scheduler *scheduler, int signals)
{
    for (;;) {
        while (!scheduler->stopping && scheduler->to_examine.length > 0)
            examine(scheduler, g_queue_pop_head(&scheduler->to_examine));
        check_signals(scheduler, signals);
        if (!scheduler->stopping && start_next(scheduler))
            continue;
        if (scheduler->busy_jobs == 0)
            return;
        if (scheduler->stopping && scheduler->executor->withdraw)
            scheduler->executor->withdraw(scheduler->executor);
        /* As unsigned, the -1 that stands for never is the latest. */
        unsigned flush_ms = (unsigned)flush_when_due(scheduler), draw_ms = (unsigned)progress_draw(scheduler->progress);
        store_pause(scheduler->run->store);
        scheduler->executor->wait(scheduler->executor, signals, (int)MIN(flush_ms, draw_ms), handle_event, scheduler);
    }
}

static void connect_entries(Scheduler *scheduler)
{
    for (guint i = 0; i < scheduler->run->tasks->len; i++) {
        const Task *task = scheduler->run->tasks->pdata[i];
        g_autoptr(GPtrArray) needs = task_needs(task);
        Entry *entry = &scheduler->entries[task->index];
        *entry = (Entry){ task, needs->len };
        for (guint j = 0; j < needs->len; j++) {
            Entry *need = &scheduler->entries[((const Task *)needs->pdata[j])->index];
            if (!need->followers)
                need->followers = g_ptr_array_new();
            g_ptr_array_add(need->followers, entry);
        }
        if (needs->len == 0)
            g_queue_push_tail(&scheduler->to_examine, entry);
    }
}

static char *explain_skip(const Run *run, const Task *task)
{
    g_autoptr(GPtrArray) needs = run->interrupted_by ? NULL : task_needs(task);
    for (guint i = 0; needs && i < needs->len; i++) {
        const Task *need = needs->pdata[i];
        const Outcome *outcome = run_outcome(run, need);
        if (!outcome->outputs || outcome->refused)
            return g_strdup_printf("it needs %s, which %s", need->id,
                                   outcome->refused                ? "refused"
                                   : outcome->state == TASK_FAILED ? "failed"
                                                                   : "did not run");
    }
    return g_strdup(run->interrupted_by ? "interrupted" : "another step failed; --keep-going would run this one");
}

static void close_entries(Scheduler *scheduler)
{
    Run *run = scheduler->run;
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        Outcome *outcome = run_outcome(run, task);
        if (outcome->state == TASK_PENDING || outcome->state == TASK_RUNNING) {
            outcome->state = TASK_SKIPPED;
            outcome->message = explain_skip(run, task);
        }
        if (outcome->outputs)
            index_note_last(run->store->index, campaign_name(scheduler), task->id, outcome->identity, outcome->wall_ns);
        Entry *entry = &scheduler->entries[task->index];
        g_clear_pointer(&entry->followers, g_ptr_array_unref);
        g_clear_pointer(&entry->twins, g_ptr_array_unref);
        g_clear_pointer(&entry->programs, cJSON_Delete);
    }
    g_queue_clear(&scheduler->to_examine);
    g_queue_clear(&scheduler->to_run);
    g_queue_clear(&scheduler->to_measure);
}

/* They stay blocked until the program ends, so that the campaign's record is still written. */
static int watch_signals(void)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not under nohup */
        sigaddset(&watched, SIGHUP);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    return signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void scheduler_run_on(Run *run, const Schedule *schedule, Executor *executor)
{
    g_auto(Fd) signals = watch_signals();
    int slots = executor->remote_slots ? executor->remote_slots : schedule->slots;
    g_autoptr(Progress) progress = progress_new(run, slots);
    g_autofree Entry *entries = g_new0(Entry, run->plan->tasks->len);
    g_autoptr(GHashTable) under_way = digest_table_new(NULL);
    Scheduler scheduler = { run, schedule, executor, progress, entries, .under_way = under_way, .slots = slots };

    connect_entries(&scheduler);
    loop(&scheduler, signals);
    flush(&scheduler);
    close_entries(&scheduler);
    store_pause(run->store);
}

static Executor *open_executor(const Run *run, const Schedule *schedule, GError **error)
{
    if (!schedule->slurm_profile)
        return local_executor_new(run->store->path, run->store->scratch.path, run->at_caller);
    return slurm_executor_new(&(SlurmSetting){ run->store, run->plan->manifest->name, schedule->slurm_profile,
                                               (const char *const *)run->own_files, schedule->slots, schedule->resume },
                              error);
}

bool scheduler_run(Run *run, const Schedule *schedule, GError **error)
{
    Attempt *attempt = run->store->attempt;
    if (attempt && schedule->resume)
        attempt_resume(attempt);
    else if (attempt && !run->writes_lock)
        attempt_drop_earlier_measurements(attempt);
    g_autoptr(Executor) executor = open_executor(run, schedule, error);
    if (executor)
        scheduler_run_on(run, schedule, executor);
    return executor != NULL;
}
