#include "stages/schedules/runtime/picker.h"

#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/trace.h"
#include "stages/schedules/runtime/tree.h"

enum {
    LONGEST_DETOUR_BITS = 6,
};

void picker_init(void)
{
    Picker *picker = &runtime->picker;
    for (unsigned set = 0; set <= UINT8_MAX; set++)
        set_each(id, set) picker->members[set][picker->sizes[set]++] = id;
}

void picker_set_guide(const uint8_t *picks, uint32_t count)
{
    runtime->picker.guide = picks;
    runtime->picker.guide_length = count;
}

static void draw_changes(uint32_t count, uint32_t steps)
{
    Picker *picker = &runtime->picker;
    picker->change_count = count;
    for (uint32_t i = 0; i < count; i++)
        picker->changes[i] = random_below(steps);
}

void picker_start(Strategy strategy, uint64_t number)
{
    Picker *picker = &runtime->picker;
    picker->strategy = strategy;
    picker->random = hash_mix(hash_mix(1, runtime->job->seed), number);
    picker->guide_position = picker->change_count = picker->detour_steps = 0;
    if (strategy == STRATEGY_PCT) {
        for (uint32_t id = 0; id < runtime->width; id++)
            picker->priorities[id] = hash_mix(hash_mix(picker->random, id), 0) | UINT64_C(1) << 63;
        draw_changes(runtime->job->depth - 1, picker->pct_steps);
    } else if (strategy == STRATEGY_NEAR || strategy == STRATEGY_IMITATE) {
        memset(picker->ahead, 0, runtime->width * sizeof *picker->ahead);
        if (number > 0)
            draw_changes(1 + random_below(runtime->job->distance), picker->guide_length);
    }
}

ThreadSet decision_branches(const Decision *decision)
{
    const Thread *last = runtime->run.last;
    if (UNLIKELY(runtime->keeps_texts) && decision_can_go_on(decision) && !trace_filter_accepts(last))
        return set_of(last->id);
    return decision->options;
}

unsigned decision_default(const Decision *decision, ThreadSet allowed)
{
    const Run *run = &runtime->run;
    if (decision->of_waiters)
        return set_first(allowed);
    if (allowed & ~decision->late)
        allowed &= ~decision->late;
    if (allowed & run->pausing)
        return set_first(allowed & run->pausing);
    return set_has(allowed, run->last->id) ? run->last->id : set_first(allowed);
}

static unsigned pick_by_priority(ThreadSet allowed)
{
    Picker *picker = &runtime->picker;
    unsigned best = set_first(allowed);
    set_each(id, allowed) if (picker->priorities[id] > picker->priorities[best]) best = id;
    for (uint32_t i = 0; i < picker->change_count; i++)
        if (picker->changes[i] == runtime->run.contested)
            picker->priorities[best] = i + 1;
    return best;
}

static unsigned replay(const Decision *decision)
{
    unsigned pick = runtime->picker.guide[runtime->run.length], id = pick & ~PICK_WAITER;
    if (!set_has(decision->possible, id) || decision->of_waiters != (pick != id))
        run_end(VERDICT_DIVERGED, 0, "at step %u, thread %u cannot go on", runtime->run.length + 1, id);
    return id;
}

/* Follows the guide, passing over picks that are not possible and those that a detour has already used. */
static unsigned imitate(const Decision *decision)
{
    Picker *picker = &runtime->picker;
    while (picker->guide_position < picker->guide_length) {
        unsigned pick = picker->guide[picker->guide_position], id = pick & ~PICK_WAITER;
        if (decision->of_waiters && pick == id)
            break;
        picker->guide_position++;
        if (pick == id && picker->ahead[id])
            picker->ahead[id]--;
        else if (decision->of_waiters == (pick != id) && set_has(decision->options, id))
            return id;
    }
    return decision_default(decision, decision->options);
}

/* A detour that is due waits for a point at which there is a choice. */
static unsigned pick_near(const Decision *decision)
{
    Picker *picker = &runtime->picker;
    ThreadSet others = decision_branches(decision);
    if (picker->guide_position < picker->guide_length)
        others &= ~set_of(picker->guide[picker->guide_position] & ~PICK_WAITER);
    for (uint32_t i = 0; i < picker->change_count && others; i++) {
        if (picker->changes[i] > runtime->run.length)
            continue;
        picker->changes[i] = UINT32_MAX;
        if (decision->of_waiters)
            return picker_draw(others);
        picker->detour_thread = picker_draw(others);
        picker->detour_steps = 1 + random_below(1 << random_below(LONGEST_DETOUR_BITS + 1));
        break;
    }
    if (!picker->detour_steps || decision->of_waiters)
        return imitate(decision);
    if (!set_has(decision->options, picker->detour_thread)) {
        picker->detour_steps = 0;
        return imitate(decision);
    }
    picker->detour_steps--;
    picker->ahead[picker->detour_thread]++;
    return picker->detour_thread;
}

static unsigned sample(const Decision *decision)
{
    if (decision->of_waiters)
        return picker_draw(decision->options);
    if (UNLIKELY(decision->options & runtime->run.pausing))
        return set_first(decision->options & runtime->run.pausing);
    ThreadSet allowed = decision_branches(decision);
    if (runtime->picker.strategy == STRATEGY_PCT)
        return pick_by_priority(allowed);
    int32_t bound = runtime->job->preemptions;
    if (UNLIKELY(bound >= 0) && runtime->run.preemptions >= (uint32_t)bound && decision_can_go_on(decision))
        return runtime->run.last->id;
    return picker_draw(allowed);
}

unsigned picker_pick(const Decision *decision)
{
    switch (runtime->picker.strategy) {
    case STRATEGY_DPOR:
    case STRATEGY_ALL:
        return tree_pick(decision);
    case STRATEGY_NEAR:
        return pick_near(decision);
    case STRATEGY_IMITATE:
        return imitate(decision);
    case STRATEGY_REPLAY:
        return picker_dictates() ? replay(decision) : decision_default(decision, decision->options);
    default:
        return sample(decision);
    }
}
