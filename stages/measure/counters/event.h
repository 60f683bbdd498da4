/* One thing to count, and what became of it. */
#pragma once

#include "stages/measure/counters/kernel.h"
#include "stages/measure/counters/plan.h"

/* Where an event is read. A bracket starts them in this order and stops them in the reverse, so that the last
 * sees least of the others' reads. */
typedef enum {
    LAYER_PRESSURE,
    LAYER_CLOCK,
    LAYER_USAGE,
    LAYER_TRACE,
    LAYER_RAW,
    LAYER_IO,
    LAYER_SOFTWARE,
    LAYER_HARDWARE,
    LAYERS,
} Layer;

typedef enum {
    OUTCOME_NONE,
    OUTCOME_VALUE,
    OUTCOME_ESTIMATE,
    OUTCOME_ABSENT,
} Outcome;

typedef struct {
    Layer layer;
    bool is_tally;
    EngineTally tally;
    struct perf_event_attr attr;
    EngineNarrowing narrowing;
    bool narrowed;

    bool dropped; /* its trial failed: it is in no pass, and stays absent */
    size_t pass;
    Outcome outcome;
    uint64_t total;
    uint64_t cost, brackets; /* what an empty bracket counts, and how many the total holds */
    const char *reason;      /* static */
    int cause;               /* an errno that adds to the reason, or 0 */
} Event;

/* Fills `events`, which holds ENGINE_MAX_EVENTS and is zeroed. False if the text is no plan. */
bool engine_plan_parse(const char *plan, Event *events, size_t *out_count, bool *out_estimates);

/* Whether it takes one of the few counters that a processor has. */
static inline bool event_is_scarce(const Event *event)
{
    return event->layer == LAYER_RAW || event->layer == LAYER_HARDWARE;
}

static inline void event_set_absent(Event *event, const char *reason, int cause)
{
    event->outcome = OUTCOME_ABSENT;
    event->reason = reason;
    event->cause = cause;
}

typedef enum {
    REACH_THREAD, /* the task alone */
    REACH_TREE,   /* and what it starts from now on */
    REACH_EXEC,   /* only what it starts, from each one's exec on */
} Reach;

/* A descriptor, or -1 and errno. A leader (-1) starts disabled. Narrows the event for good if it must and may. */
int engine_event_open(Event *event, const EngineKernel *kernel, pid_t task, int leader, Reach reach);
/* Makes it absent, given the errno of engine_event_open. */
void engine_event_refused(Event *event, int cause);
