/* Which thread steps next, under each strategy. Both back ends ask here. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

typedef struct {
    ThreadSet possible;
    ThreadSet options; /* those that are not held back */
    ThreadSet late;    /* would time out */
    bool of_waiters;   /* the choice of whom a signal wakes */
} Decision;

/* Sets up the next run. `number` and the seed determine a sampled one. */
void picker_start(Strategy strategy, uint64_t number);
void picker_set_guide(const uint8_t *picks, uint32_t count);
unsigned picker_pick(const Decision *decision);

/* Whether the next pick is laid down, so that no thread is held back. */
static inline bool picker_dictates(void)
{
    return runtime->picker.strategy == STRATEGY_REPLAY && runtime->run.length < runtime->picker.guide_length;
}

/* Whether picking another thread than the last is a preemption. */
static inline bool decision_can_go_on(const Decision *decision)
{
    const Run *run = &runtime->run;
    return run->last_progress && !decision->of_waiters &&
           set_has(decision->options & ~decision->late & ~run->spinning & ~run->tired, run->last->id);
}

/* The options that the label filter leaves. */
ThreadSet decision_branches(const Decision *decision);
/* The pick among `allowed` that neither preempts nor times out, if there is one. */
unsigned decision_default(const Decision *decision, ThreadSet allowed);
