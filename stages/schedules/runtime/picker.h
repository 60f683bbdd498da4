/* Which thread steps next, under each strategy. Both back ends ask here. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

typedef struct {
    ThreadSet possible;
    ThreadSet options; /* those that are not held back */
    ThreadSet late;    /* would time out */
    bool of_waiters;   /* the choice of whom a signal wakes */
} Decision;

/* Once for the process. */
void picker_init(void);
/* Sets up the next run. `number` and the seed determine a sampled one. */
void picker_start(Strategy strategy, uint64_t number);
void picker_set_guide(const uint8_t *picks, uint32_t count);
unsigned picker_pick(const Decision *decision);

/* SplitMix64. */
static inline uint64_t random_next(void)
{
    uint64_t value = runtime->picker.random += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint32_t random_below(uint32_t bound)
{
    return (unsigned __int128)random_next() * bound >> 64;
}

/* A member of the set, each as likely as the others. */
static ALWAYS_INLINE unsigned picker_draw(ThreadSet set)
{
    const Picker *picker = &runtime->picker;
    unsigned count = UNLIKELY(set > UINT8_MAX) ? set_size(set) : picker->sizes[set], rank = random_below(count);
    if (UNLIKELY(picker->strategy == STRATEGY_ESTIMATE))
        runtime->run.weight *= count;
    if (!UNLIKELY(set > UINT8_MAX))
        return picker->members[set][rank];
    for (; rank; rank--)
        set &= set - 1;
    return set_first(set);
}

/* Whether each decision is a draw among all threads that can go on. */
static inline bool picker_is_uniform(void)
{
    const Picker *picker = &runtime->picker;
    return picker->strategy == runtime->job->strategy &&
           (picker->strategy == STRATEGY_RANDOM || picker->strategy == STRATEGY_ESTIMATE) &&
           runtime->job->preemptions < 0 && !runtime->keeps_texts && runtime->width <= 64;
}

/* Whether the next pick is laid down, so that no thread is held back. */
static inline bool picker_dictates(void)
{
    return runtime->picker.strategy == STRATEGY_REPLAY && runtime->run.length < runtime->picker.guide_length;
}

/* Whether picking another thread than the last is a preemption. */
static inline bool decision_can_go_on(const Decision *decision)
{
    const Run *run = &runtime->run;
    bool is_free = decision->options & ~(decision->late | run->spinning | run->tired) & run->last->set;
    return is_free & (run->last_progress != 0) & !decision->of_waiters;
}

/* The options that the label filter leaves. */
ThreadSet decision_branches(const Decision *decision);
/* The pick among `allowed` that neither preempts nor times out, if there is one. */
unsigned decision_default(const Decision *decision, ThreadSet allowed);
