#include "stages/measure/counters/schedule.h"

#include "stages/measure/counters/group.h"

enum {
    TRIAL_NS = 50000,
};

typedef enum {
    TRIAL_EXACT,
    TRIAL_SHARED, /* it counted for a part of the time */
    TRIAL_FAILED,
} Trial;

/* Some hypervisors offer counters that open, run and stay at 0. */
static bool must_have_counted(const Event *event)
{
    uint64_t config = event->attr.config;
    return event->attr.type == PERF_TYPE_HARDWARE && !event->attr.exclude_user &&
           (config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_INSTRUCTIONS ||
            config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS || config == PERF_COUNT_HW_REF_CPU_CYCLES);
}

static Trial judge_trial(Group *group, Event *candidate)
{
    const Reading *reading = engine_group_take(group);
    if (!reading || !reading->running_ns) {
        event_set_absent(candidate, reading ? "it opens but never gets a counter" : "it opens but cannot be read", 0);
        return TRIAL_FAILED;
    }
    if (group->events[group->count - 1] == candidate && must_have_counted(candidate) &&
        !reading->values[group->count - 1]) {
        event_set_absent(candidate, "this host's counter for it stays at 0", 0);
        return TRIAL_FAILED;
    }
    if ((double)reading->running_ns >= LEAST_RUNNING_SHARE * (double)reading->enabled_ns)
        return TRIAL_EXACT;
    event_set_absent(candidate, "it gets a counter only part of the time (counter_estimates keeps a scaled value)", 0);
    return TRIAL_SHARED;
}

/* Counts briefly with the groups, the first of which ends with the candidate. Unless that is exact, the candidate is
 * left absent. Closes the groups. */
static Trial run_trial(Group *groups, size_t count, Event *candidate)
{
    const EngineKernel *kernel = groups->kernel;
    Trial trial = TRIAL_EXACT;
    candidate->outcome = OUTCOME_NONE;
    for (Group *group = groups; group < groups + count; group++) {
        size_t wanted = group->count;
        engine_group_open(group, BRACKET_IOCTL);
        trial = group->count < wanted ? TRIAL_FAILED : trial;
        engine_group_start(group);
    }
    for (int64_t end_ns = kernel->now_ns(kernel->data) + TRIAL_NS; !trial && kernel->now_ns(kernel->data) < end_ns;)
        continue;
    for (size_t i = count; i-- > 0;)
        engine_group_stop(&groups[i]);
    for (Group *group = groups; group < groups + count; group++) {
        if (trial == TRIAL_EXACT && group->count)
            trial = judge_trial(group, candidate);
        engine_group_close(group);
    }
    return trial;
}

static Trial try_alone(const EngineKernel *kernel, Event *candidate)
{
    Group group = { kernel, .events = { candidate }, .count = 1 };
    return run_trial(&group, 1, candidate);
}

/* Beside the events before it that are in that pass. */
static bool fits(const EngineKernel *kernel, Event *events, Event *candidate, size_t pass)
{
    Group groups[2] = { { kernel }, { kernel } };
    for (Event *event = events; event <= candidate; event++) {
        Group *group = &groups[event->layer != candidate->layer];
        if (event == candidate || (event_is_scarce(event) && !event->dropped && event->pass == pass))
            group->events[group->count++] = event;
    }
    return run_trial(groups, 2, candidate) == TRIAL_EXACT;
}

static size_t place_scarce(const EngineKernel *kernel, Event *events, size_t count, bool estimates)
{
    size_t passes = 0;
    for (Event *event = events; event < events + count; event++) {
        if (!event_is_scarce(event))
            continue;
        Trial alone = try_alone(kernel, event);
        event->dropped = alone == TRIAL_FAILED || (alone == TRIAL_SHARED && !estimates);
        if (event->dropped)
            continue;
        event->pass = alone == TRIAL_EXACT ? 0 : passes;
        while (event->pass < passes && !fits(kernel, events, event, event->pass))
            event->pass++;
        passes += event->pass == passes;
    }
    return passes;
}

size_t engine_schedule(const EngineKernel *kernel, Event *events, size_t count, bool estimates, bool tallies_apart)
{
    size_t passes = place_scarce(kernel, events, count, estimates);
    bool traces = false, tallies = false;
    for (Event *event = events; event < events + count; event++) {
        /* A tracepoint gets no trial: closing one takes tens of milliseconds, and its pass finds out the same. */
        traces |= event->layer == LAYER_TRACE;
        tallies |= event->is_tally;
        if (event->layer == LAYER_SOFTWARE) {
            event->dropped = try_alone(kernel, event) != TRIAL_EXACT;
            passes += !passes && !event->dropped;
        }
    }
    size_t tally_pass = tallies_apart ? passes : 0;
    passes += tallies && tally_pass == passes;
    /* Tracing slows every system call, which the other events would count. */
    for (Event *event = events; event < events + count; event++) {
        if (event->is_tally || event->layer == LAYER_TRACE)
            event->pass = event->is_tally ? tally_pass : passes;
        if (!event->dropped)
            event->outcome = OUTCOME_NONE;
    }
    return passes + traces;
}
