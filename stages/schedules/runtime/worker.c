#include "stages/schedules/runtime/worker.h"

#include "stages/schedules/runtime/picker.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/tree.h"

#include <stdio.h>

enum {
    REPEATS = 16,
    REPEATS_WITH_THREADS = 8,
    REPEATED_STEPS = 100000,
    PCT_TRIALS = 8,
    BATCH_RUNS = 256,
};

static bool stop_as_diverged(const char *where)
{
    Ending *stop = &runtime->report->stop;
    stop->verdict = VERDICT_DIVERGED;
    snprintf(stop->text, sizeof stop->text, "%s", where);
    return false;
}

bool worker_run(Strategy strategy, uint64_t number)
{
    picker_start(strategy, number);
    if (run_once() < VERDICT_LEARNED)
        return true;
    runtime->report->stop = runtime->ending;
    runtime->report->stop_run = number;
    return false;
}

void worker_keep(Finding *finding)
{
    const Run *run = &runtime->run;
    finding->ending = runtime->ending;
    finding->preemptions = run->preemptions;
    finding->check = run->check;
    finding->pick_count = runtime->ending.stalled ? run->last_progress : run->length;
    memcpy(finding->picks, runtime->picks, finding->pick_count);
}

static void note_failure(uint64_t number)
{
    WorkerReport *report = runtime->report;
    Finding *finding = report->findings, *end = finding + report->finding_count;
    while (finding < end && finding->ending.signature != runtime->ending.signature)
        finding++;
    if (finding == report->findings + MAX_FINDINGS)
        return;
    if (finding == end) {
        report->finding_count++;
        finding->run = number;
        worker_keep(finding);
    }
    finding->count++;
}

static void end_runs_at(uint64_t number)
{
    uint64_t end = atomic_load(&runtime->shared->end_run);
    while (number < end && !atomic_compare_exchange_weak(&runtime->shared->end_run, &end, number))
        continue;
}

static void add_weight(WorkerReport *report)
{
    long double weight = runtime->run.weight;
    report->weight += weight;
    report->weight_squares += weight * weight;
    if (runtime->ending.verdict != VERDICT_PASSED)
        report->failing_weight += weight;
}

static void count_run(uint64_t number)
{
    WorkerReport *report = runtime->report;
    report->steps += runtime->run.length;
    if (runtime->ending.verdict == VERDICT_REDUNDANT) {
        report->redundant++;
        return;
    }
    report->schedules++;
    if (runtime->job->strategy == STRATEGY_ESTIMATE)
        add_weight(report);
    if (runtime->ending.verdict == VERDICT_PASSED)
        return;
    report->failing++;
    note_failure(number);
    if (!runtime->job->keep_going)
        end_runs_at(number + 1);
}

static bool may_start(uint64_t number)
{
    return number < atomic_load_explicit(&runtime->shared->end_run, memory_order_relaxed) &&
           !atomic_load_explicit(&runtime->shared->out_of_time, memory_order_relaxed);
}

/* A search that needs a single run would never notice that the program does something else each time. */
static bool check_repetition(void)
{
    const Run *run = &runtime->run;
    uint32_t length = run->length, repeats = runtime->real_threads ? REPEATS_WITH_THREADS : REPEATS;
    uint64_t path = run->path;
    if (runtime->ending.verdict != VERDICT_PASSED)
        return true;
    Tree tree = runtime->tree;
    tree_stop();
    picker_set_guide(memcpy(runtime->guide, runtime->picks, length), length);
    for (uint64_t i = 0; i < repeats && i * (length + run->access_count) <= REPEATED_STEPS; i++) {
        if (!worker_run(STRATEGY_REPLAY, 0))
            return false;
        if (run->path != path || run->length != length || runtime->ending.verdict != VERDICT_PASSED)
            return stop_as_diverged("when its first schedule is run again");
    }
    runtime->tree = tree;
    return true;
}

static void search_tree(void)
{
    const WorkerJob *job = runtime->job;
    WorkerReport *report = runtime->report;
    /* Reduction can lose a class's only member within the bound. */
    tree_start(job->strategy == STRATEGY_DPOR && job->preemptions < 0, job->preemptions);
    while (!report->exhausted && may_start(report->schedules) && worker_run(job->strategy, report->schedules)) {
        if (tree_fell_short()) {
            stop_as_diverged("and ends sooner than before");
            return;
        }
        count_run(report->schedules);
        report->exhausted = !tree_advance();
        if (report->schedules + report->redundant == 1 && !check_repetition())
            return;
    }
    if (spin_hid_refusals())
        run_note_gap(GAP_POLLED_LOCK);
}

static bool count_pct_steps(void)
{
    uint32_t most = 1;
    for (uint64_t trial = 0; trial < PCT_TRIALS; trial++) {
        if (!worker_run(STRATEGY_RANDOM, trial))
            return false;
        most = runtime->run.contested > most ? runtime->run.contested : most;
        if (runtime->ending.stalled)
            break;
    }
    runtime->report->pct_steps = runtime->picker.pct_steps = most;
    return true;
}

/* A run's number alone decides its schedule, so the result does not depend on the number of workers. */
static void search_samples(void)
{
    const WorkerJob *job = runtime->job;
    uint64_t batch = runtime->real_threads ? 1 : BATCH_RUNS;
    if (job->strategy == STRATEGY_PCT && !count_pct_steps())
        return;
    for (uint64_t first; may_start(first = atomic_fetch_add(&runtime->shared->next_run, batch));) {
        for (uint64_t number = first; number < first + batch && may_start(number); number++) {
            picker_set_guide(job->picks, job->pick_count);
            if (!worker_run(job->strategy, number)) {
                end_runs_at(number);
                return;
            }
            count_run(number);
            if (number == 0 && !check_repetition()) {
                end_runs_at(0);
                return;
            }
        }
    }
}

void worker_search(void)
{
    if (runtime->job->strategy <= STRATEGY_ALL)
        search_tree();
    else
        search_samples();
}
