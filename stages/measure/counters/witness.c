#include "stages/measure/counters/witness.h"

#include "engine/base/clock.h"

#include <sys/resource.h>
#include <sys/time.h>

/* Events always miss the start of the first exec and the end of each exit, but never this much. */
#define LEAST_UNSEEN_NS (5 * NS_PER_MS)
#define LEAST_SEEN_SHARE 0.25

void engine_witness_open(Witness *witness, const EngineKernel *kernel)
{
    witness->faults = (Event){
        LAYER_SOFTWARE,
        .attr = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS, .exclude_kernel = true, .exclude_hv = true },
    };
    witness->group = (Group){ kernel, .events = { &witness->faults }, .count = 1 };
    engine_group_open(&witness->group, BRACKET_EXEC);
}

static Witnessed judge(const Reading *reading)
{
    /* No program runs its first instruction without a page fault. */
    if (reading->values[0] == 0)
        return WITNESSED_NOTHING;
    struct rusage usage;
    struct timeval busy;
    getrusage(RUSAGE_CHILDREN, &usage);
    timeradd(&usage.ru_utime, &usage.ru_stime, &busy);
    double busy_ns = (double)timeval_ns(busy), seen_ns = (double)reading->enabled_ns;
    return seen_ns < LEAST_SEEN_SHARE * busy_ns && busy_ns - seen_ns > LEAST_UNSEEN_NS ? WITNESSED_LITTLE
                                                                                       : WITNESSED_ALL;
}

Witnessed engine_witness_close(Witness *witness)
{
    const Reading *reading = witness->group.count ? engine_group_take(&witness->group) : NULL;
    Witnessed witnessed = reading ? judge(reading) : WITNESSED_ALL;
    engine_group_close(&witness->group);
    return witnessed;
}
