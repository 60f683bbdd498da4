/* Replays a schedule, makes it simpler while it fails in the same way, and traces it. */
#include "stages/schedules/runtime/worker.h"

#include "stages/schedules/runtime/picker.h"
#include "stages/schedules/runtime/trace.h"
#include "stages/schedules/runtime/tree.h"

#include <stdio.h>
#include <sys/param.h>

/* In steps, so that the result is the same on any host. */
enum {
    EFFORT = 3000000,
    MOST_EFFORT = 10 * EFFORT,
    FEWEST_RUNS = 300,
    RUN_EFFORT = 20,
    PROCESS_EFFORT = 10000,
    SHORTEST_STRETCH = 16,
};

typedef struct {
    Finding *best;
    uint32_t switches;
    int64_t effort;
} Shrinker;

static bool is_simpler(const Shrinker *shrinker)
{
    const Run *run = &runtime->run;
    if (run->preemptions != shrinker->best->preemptions)
        return run->preemptions < shrinker->best->preemptions;
    if (run->switches != shrinker->switches)
        return run->switches < shrinker->switches;
    return run->length < shrinker->best->pick_count;
}

/* One run; returns whether it failed in the same way. */
static bool fails_alike(Shrinker *shrinker, Strategy strategy)
{
    bool ran = worker_run(strategy, 0);
    runtime->report->stop.verdict = VERDICT_RUNNING;
    shrinker->effort -=
        runtime->run.length + runtime->run.access_count + (runtime->real_threads ? PROCESS_EFFORT : RUN_EFFORT);
    /* A sanitizer takes long to write its report. */
    if (runtime->sanitized && runtime->ending.verdict == VERDICT_CRASH)
        shrinker->effort -= EFFORT / 16;
    if (!ran || runtime->ending.stalled)
        shrinker->effort = MIN(shrinker->effort, EFFORT) - EFFORT / 2;
    return ran && runtime->ending.signature == shrinker->best->ending.signature;
}

static bool attempt(Shrinker *shrinker, Strategy strategy)
{
    if (!fails_alike(shrinker, strategy) || !is_simpler(shrinker))
        return false;
    worker_keep(shrinker->best);
    shrinker->switches = runtime->run.switches;
    return true;
}

static uint32_t end_of_turn(const Finding *finding, uint32_t start)
{
    uint32_t end = start + 1;
    while (end < finding->pick_count &&
           (finding->picks[end] == finding->picks[start] || finding->picks[end] & PICK_WAITER))
        end++;
    return end;
}

/* Tries the best schedule with picks [start, middle) and [middle, end) swapped. */
static bool try_swapped(Shrinker *shrinker, uint32_t start, uint32_t middle, uint32_t end)
{
    const Finding *best = shrinker->best;
    memcpy(runtime->guide, best->picks, best->pick_count);
    memcpy(runtime->guide + start, best->picks + middle, end - middle);
    memcpy(runtime->guide + start + end - middle, best->picks + start, middle - start);
    picker_set_guide(runtime->guide, best->pick_count);
    return attempt(shrinker, STRATEGY_IMITATE);
}

/* Leaves out all that follows the turn, or the turn itself, or joins it with the thread's next. */
static bool simplify_turn(Shrinker *shrinker, uint32_t start)
{
    const Finding *best = shrinker->best;
    uint32_t end = end_of_turn(best, start), next = end;
    picker_set_guide(memcpy(runtime->guide, best->picks, end), end);
    if (attempt(shrinker, STRATEGY_IMITATE))
        return true;
    while (next < best->pick_count && best->picks[next] != best->picks[start])
        next++;
    return try_swapped(shrinker, start, end, next) ||
           (next < best->pick_count && try_swapped(shrinker, end, next, end_of_turn(best, next)));
}

/* Tries the best schedule with each thread's picks in [start, end) brought together, in the order of their first. */
static void try_gathered(Shrinker *shrinker, uint32_t start, uint32_t end)
{
    const Finding *best = shrinker->best;
    uint8_t *next = (uint8_t *)memcpy(runtime->guide, best->picks, best->pick_count) + start;
    bool gathered[UINT8_MAX + 1] = { false };
    for (uint32_t first = start; first < end; first = end_of_turn(best, first)) {
        uint8_t thread = best->picks[first];
        for (uint32_t turn = first, after; turn < end && !gathered[thread]; turn = after) {
            after = MIN(end_of_turn(best, turn), end);
            if (best->picks[turn] == thread)
                next = mempcpy(next, best->picks + turn, after - turn);
        }
        gathered[thread] = true;
    }
    picker_set_guide(runtime->guide, best->pick_count);
    if (memcmp(runtime->guide + start, best->picks + start, end - start) != 0)
        attempt(shrinker, STRATEGY_IMITATE);
}

/* In ever smaller stretches, so that a long schedule needs far fewer runs than it has turns. */
static void gather_turns(Shrinker *shrinker)
{
    const Finding *best = shrinker->best;
    for (uint32_t before = UINT32_MAX; best->preemptions < before;) {
        before = best->preemptions;
        for (uint32_t length = best->pick_count; length >= SHORTEST_STRETCH; length /= 2)
            for (uint32_t start = 0; start < best->pick_count && shrinker->effort > 0; start += length)
                try_gathered(shrinker, start, MIN(start + length, best->pick_count));
    }
}

static void join_turns(Shrinker *shrinker)
{
    for (bool improved = true; improved;) {
        improved = false;
        for (uint32_t start = 0; start < shrinker->best->pick_count && shrinker->effort > 0;) {
            if (simplify_turn(shrinker, start))
                improved = true;
            else
                start = end_of_turn(shrinker->best, start);
        }
    }
}

/* Joining turns can end in a local minimum; a small program can simply be searched for fewer preemptions. */
static void search_below(Shrinker *shrinker)
{
    for (uint32_t bound = 0; bound < shrinker->best->preemptions && shrinker->effort > 0; bound++) {
        tree_start(false, (int32_t)bound);
        while (!attempt(shrinker, STRATEGY_ALL) && shrinker->effort > 0 && tree_advance())
            continue;
        tree_stop();
    }
}

/* Only the way into the loop is kept: a replay goes on from there by itself. */
static void shorten_livelock(Shrinker *shrinker)
{
    Finding *best = shrinker->best;
    for (uint32_t length = 0; length < best->pick_count && shrinker->effort > 0; length += 1 + length / 2) {
        picker_set_guide(best->picks, length);
        if (fails_alike(shrinker, STRATEGY_REPLAY))
            best->pick_count = length;
    }
}

static void shrink(Finding *finding)
{
    const Run *run = &runtime->run;
    Shrinker shrinker = { finding, run->switches, EFFORT };
    if (finding->ending.verdict == VERDICT_LIVELOCK) {
        if (!finding->ending.stalled)
            shorten_livelock(&shrinker);
        return;
    }
    /* A long schedule gets more, where steps are cheap. */
    int64_t wanted = runtime->real_threads ? 0 : FEWEST_RUNS * ((int64_t)run->length + run->access_count);
    shrinker.effort = MAX(EFFORT, MIN(wanted, MOST_EFFORT));
    gather_turns(&shrinker);
    shrinker.effort = MIN(shrinker.effort, EFFORT);
    join_turns(&shrinker);
    search_below(&shrinker);
    join_turns(&shrinker);
}

static bool replay_picks(const uint8_t *picks, uint32_t count)
{
    picker_set_guide(picks, count);
    return worker_run(STRATEGY_REPLAY, 0);
}

void worker_explain(void)
{
    const WorkerJob *job = runtime->job;
    WorkerReport *report = runtime->report;
    Finding *finding = &report->findings[report->finding_count++];
    if (!replay_picks(job->picks, job->pick_count))
        return;
    worker_keep(finding);
    if (job->task == TASK_SHRINK && verdict_is_failure(finding->ending.verdict)) {
        shrink(finding);
        if (!replay_picks(finding->picks, finding->pick_count))
            return;
    } else if (runtime->run.length >= job->pick_count) {
        finding->pick_count = job->pick_count;
    }
    trace_begin();
    if (!replay_picks(finding->picks, finding->pick_count))
        return;
    trace_finish();
    if (runtime->ending.signature != finding->ending.signature) {
        report->stop.verdict = VERDICT_DIVERGED;
        snprintf(report->stop.text, sizeof report->stop.text, "and ends in another way when one schedule is run again");
    }
    uint32_t pick_count = finding->pick_count;
    worker_keep(finding);
    finding->pick_count = pick_count;
    report->steps = runtime->run.length;
}
