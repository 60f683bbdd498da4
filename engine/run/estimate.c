#include "engine/run/estimate.h"

#include "engine/base/clock.h"

#include <math.h>

#define LEAST_TELLING_SHARE 0.02

struct Estimate {
    const Run *run;
    int slots;
    int64_t *last_wall_ns; /* by Task.index; 0 if unknown */
};

Estimate *estimate_new(const Run *run, int slots)
{
    Estimate *estimate = g_new(Estimate, 1);
    *estimate = (Estimate){ run, slots, g_new0(int64_t, run->plan->tasks->len) };
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        if (!run_outcome(run, task)->outputs)
            estimate->last_wall_ns[task->index] =
                index_find_last_wall_ns(run->store->index, run->plan->manifest->name, task->id);
    }
    return estimate;
}

void estimate_free(Estimate *estimate)
{
    g_free(estimate->last_wall_ns);
    g_free(estimate);
}

static double mean_of_finished(const Run *run, const PlanStep *step)
{
    double total_ns = 0;
    int count = 0;
    for (guint i = 0; i < step->tasks->len; i++) {
        const Outcome *outcome = run_outcome(run, step->tasks->pdata[i]);
        if (outcome->outputs) {
            total_ns += (double)outcome->wall_ns;
            count++;
        }
    }
    return count > 0 ? total_ns / count : NAN;
}

static double left_of_running(const GArray *activities, const Task *task, double expected_ns, bool ran_before)
{
    for (guint i = 0; i < activities->len; i++) {
        const Activity *activity = &g_array_index(activities, Activity, i);
        if (activity->task != task)
            continue;
        double spent_ns = (double)(monotonic_ns() - activity->started_ns);
        /* Its last time tells more than the share that it reports, whose parts may differ much in length. */
        if (expected_ns > spent_ns && (ran_before || !(activity->done >= LEAST_TELLING_SHARE)))
            return expected_ns - spent_ns;
        return activity->done >= LEAST_TELLING_SHARE ? spent_ns * (1 - activity->done) / activity->done : NAN;
    }
    return expected_ns;
}

double estimate_left_ns(Estimate *estimate, const GArray *activities, bool *out_partial)
{
    const Run *run = estimate->run;
    double alone_ns = 0, shared_ns = 0, longest_ns = 0, sibling_ns = NAN;
    const PlanStep *step = NULL;
    *out_partial = false;
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        TaskState state = run_outcome(run, task)->state;
        if (state != TASK_PENDING && state != TASK_RUNNING)
            continue;
        if (!step || task->step != step)
            sibling_ns = mean_of_finished(run, step = task->step);
        double left_ns = estimate->last_wall_ns[task->index] ? (double)estimate->last_wall_ns[task->index] : sibling_ns;
        if (state == TASK_RUNNING)
            left_ns = left_of_running(activities, task, left_ns, estimate->last_wall_ns[task->index] > 0);
        if (isnan(left_ns)) {
            *out_partial = true;
        } else if (task_measures(task)) {
            alone_ns += left_ns;
        } else {
            shared_ns += left_ns;
            longest_ns = fmax(longest_ns, left_ns);
        }
    }
    return alone_ns + fmax(shared_ns / estimate->slots, longest_ns);
}
