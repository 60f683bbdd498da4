#include "engine/run/scheduler.h"

#include "engine/base/files.h"
#include "engine/exec/executor.h"
#include "engine/run/agenda.h"
#include "engine/run/job.h"
#include "engine/run/key.h"
#include "engine/run/ledger.h"
#include "engine/slurm/slurm.h"

#include <signal.h>
#include <sys/signalfd.h>

typedef struct {
    Run *run;
    const Schedule *schedule;
    Executor *executor;
    Progress *progress;
    Agenda agenda;
    Ledger ledger;
    GHashTable *open_steps; /* SlurmSetting's; otherwise empty */
    int slots, busy_slots, busy_jobs;
    bool stopping;
} Scheduler;

/* 0 stands for all that the host has. */
static int threads_wanted(const Task *task)
{
    bool takes_all = task_measures(task) || (task->recipe->threads == 0 && task->step->kind->uses_all_cores);
    return takes_all ? 0 : MAX(task->recipe->threads, 1);
}

static int slots_of(const Scheduler *scheduler, const Task *task)
{
    /* Elsewhere a measured step is never held back, so that it follows its rehearsal at once. */
    if (scheduler->executor->remote_slots)
        return !task->step->rehearsal;
    return threads_wanted(task) ? MIN(threads_wanted(task), scheduler->slots) : scheduler->slots;
}

static void finish(Scheduler *scheduler, Entry *entry, TaskState state)
{
    run_outcome(scheduler->run, entry->task)->state = state;
    g_hash_table_remove(scheduler->open_steps, entry->task->id);
    agenda_finish(&scheduler->agenda, entry);
    progress_finish(scheduler->progress, entry->task);
    scheduler->stopping |= state == TASK_FAILED && !scheduler->schedule->keep_going;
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

static bool check_locked(const Scheduler *scheduler, const Task *task, GError **error)
{
    PinState pin = run_outcome(scheduler->run, task)->pin;
    return !scheduler->schedule->locked || !task->deterministic || pin == PIN_APPLIES ||
           fail(error, "--locked, but %s; run `engine pin`",
                pin == PIN_NONE ? "the lock has no pin for it" : "its pin is out of date");
}

static void examine(Scheduler *scheduler, Entry *entry)
{
    Run *run = scheduler->run;
    g_autoptr(GError) error = NULL;
    if (!key_assign(run, entry->task, &error) || !check_locked(scheduler, entry->task, &error)) {
        finish_failed(scheduler, entry, error->message);
        return;
    }
    entry->revision = programs_revision(run->programs);
    bool forced = scheduler->schedule->rerun_commands && task_has_command(entry->task);
    g_autoptr(Json) result = forced || entry->is_repeated ? NULL : ledger_find(&scheduler->ledger, entry->task);
    if (run_reuse_result(run, entry->task, result))
        finish(scheduler, entry, TASK_CACHED);
    else
        agenda_enqueue(&scheduler->agenda, entry, entry->task->recipe->cache && !scheduler->schedule->rerun_commands);
}

/* A program may have changed while the task was queued. */
static bool assign_key_again(Scheduler *scheduler, Entry *entry, GError **error)
{
    const Outcome *outcome = run_outcome(scheduler->run, entry->task);
    Digest queued = outcome->key;
    if (!key_assign(scheduler->run, entry->task, error))
        return false;
    if (!digest_equal(&queued, &outcome->key))
        agenda_release_twins(&scheduler->agenda, entry, &queued);
    return true;
}

static bool submit(Scheduler *scheduler, Entry *entry, GError **error)
{
    Run *run = scheduler->run;
    const Task *task = entry->task;
    if (!(entry->programs = run_programs(run, task, error)))
        return false;
    if (entry->revision != programs_revision(run->programs) && !assign_key_again(scheduler, entry, error))
        return false;
    bool remote = scheduler->executor->remote_slots > 0;
    g_autoptr(Json) job =
        job_new(run, task, entry->programs, remote ? threads_wanted(task) : slots_of(scheduler, task), error);
    if (job && remote)
        job_add_place(run, task, job);
    else if (job && run->store->attempt)
        json_add_text(job, "holds", run->store->attempt->holds_path);
    /* Now, or the disk would be written to during the measurement. */
    if (task_measures(task) && index_unflushed_since_ns(run->store->index))
        ledger_flush(&scheduler->ledger);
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
    bool may_measure = scheduler->agenda.to_run.length == 0 || scheduler->executor->remote_slots;
    return (may_measure && start_first(scheduler, &scheduler->agenda.to_measure)) ||
           start_first(scheduler, &scheduler->agenda.to_run);
}

/* A file that a command only names may well be one that it writes. */
static bool must_hold(const Task *task, const Json *program)
{
    return json_bool(program, "declared") || (task_measures(task) && access(json_text(program, "path"), X_OK) == 0);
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
        if (!(same_bytes && task_measures(entry->task)) && (!changed || must_hold(entry->task, program)))
            changed = program;
    }
    return changed;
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
        ledger_note(&scheduler->ledger, task, event, !changed);
        finish(scheduler, entry, TASK_RAN);
    }
}

static void put_back(Scheduler *scheduler, Entry *entry)
{
    progress_put_back(scheduler->progress, entry->task);
    run_drop_result(scheduler->run, entry->task);
    run_outcome(scheduler->run, entry->task)->state = TASK_PENDING;
}

/* A rehearsal speaks of one node only. */
static bool rehearse_again(Scheduler *scheduler, Entry *entry, int64_t most_times)
{
    Entry *rehearsal = most_times > entry->fresh_starts ? agenda_repeat_rehearsal(&scheduler->agenda, entry) : NULL;
    if (!rehearsal)
        return false;
    put_back(scheduler, entry);
    put_back(scheduler, rehearsal);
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
    if (text_is(json_text(event, "error"), EXECUTOR_WITHDRAWN)) {
        put_back(scheduler, entry);
        agenda_enqueue(&scheduler->agenda, entry, false);
    } else if (!rehearse_again(scheduler, entry, json_int(event, "rehearse_again"))) {
        conclude(scheduler, entry, event);
    }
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
        while (!scheduler->stopping && scheduler->agenda.to_examine.length > 0)
            examine(scheduler, g_queue_pop_head(&scheduler->agenda.to_examine));
        check_signals(scheduler, signals);
        if (!scheduler->stopping && start_next(scheduler))
            continue;
        if (scheduler->busy_jobs == 0)
            return;
        if (scheduler->stopping && scheduler->executor->withdraw)
            scheduler->executor->withdraw(scheduler->executor);
        /* As unsigned, the -1 that stands for never is the latest. */
        unsigned flush_ms = (unsigned)ledger_flush_when_due(&scheduler->ledger);
        unsigned draw_ms = (unsigned)progress_draw(scheduler->progress);
        store_pause(scheduler->run->store);
        scheduler->executor->wait(scheduler->executor, signals, (int)MIN(flush_ms, draw_ms), handle_event, scheduler);
    }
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

static Executor *open_executor(const Run *run, const Schedule *schedule, GHashTable *open_steps, GError **error)
{
    if (!schedule->slurm_profile)
        return local_executor_new(run->store->path, run->store->scratch.path, run->at_caller);
    for (guint i = 0; i < run->tasks->len; i++)
        g_hash_table_add(open_steps, (void *)((const Task *)run->tasks->pdata[i])->id);
    return slurm_executor_new(&(SlurmSetting){ run->store, run->plan->manifest->name, schedule->slurm_profile,
                                               (const char *const *)run->own_files, open_steps, schedule->slots,
                                               schedule->resume },
                              error);
}

bool scheduler_run(Run *run, const Schedule *schedule, GError **error)
{
    Attempt *attempt = run->store->attempt;
    if (attempt && schedule->resume)
        attempt_resume(attempt);
    else if (attempt && !run->writes_lock)
        attempt_drop_earlier_measurements(attempt);
    g_autoptr(GHashTable) open_steps = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Executor) executor = open_executor(run, schedule, open_steps, error);
    if (!executor)
        return false;
    g_auto(Fd) signals = watch_signals();
    int slots = executor->remote_slots ? executor->remote_slots : schedule->slots;
    g_autoptr(Progress) progress = progress_new(run, slots);
    Scheduler scheduler = { run, schedule, executor, progress, .ledger = { run, progress }, open_steps, slots };
    agenda_init(&scheduler.agenda, run);
    loop(&scheduler, signals);
    agenda_close(&scheduler.agenda);
    ledger_close(&scheduler.ledger);
    return true;
}
