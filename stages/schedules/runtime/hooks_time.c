/* Every clock reads the calling thread's virtual time. Sleeping moves it on, and so does reading it. */
#include "stages/schedules/runtime/hooks.h"

#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/waits.h"

#include <sched.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum {
    NS_PER_US = 1000,
    READS_PER_DOUBLING = 16,
    MOST_DOUBLINGS = 14,
};

/* Ever faster, so that a loop that only watches the clock soon ends. */
static int64_t read_time_ns(void)
{
    Thread *thread = self;
    uint32_t doublings = thread->clock_reads++ / READS_PER_DOUBLING;
    thread->impurities += UINT64_C(1) << 32;
    return thread->time_ns += NS_PER_US << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);
}

/* For a result that goes to `out`. */
static struct timespec read_timespec(const void *out, size_t size, Caller caller)
{
    if (out)
        memory_access(out, size, ACCESS_WRITE, false, caller);
    int64_t now = read_time_ns();
    return (struct timespec){ now / NS_PER_SECOND, now % NS_PER_SECOND };
}

HOOK int clock_gettime(clockid_t clock, struct timespec *out_time)
{
    UNLESS_EXPLORED(clock_gettime, clock, out_time);
    *out_time = read_timespec(out_time, sizeof *out_time, CALLER);
    return 0;
}

HOOK int timespec_get(struct timespec *out_time, int base)
{
    UNLESS_EXPLORED(timespec_get, out_time, base);
    *out_time = read_timespec(out_time, sizeof *out_time, CALLER);
    return base;
}

HOOK int gettimeofday(struct timeval *out_time, void *zone)
{
    UNLESS_EXPLORED(gettimeofday, out_time, zone);
    struct timespec now = read_timespec(out_time, sizeof *out_time, CALLER);
    *out_time = (struct timeval){ now.tv_sec, now.tv_nsec / NS_PER_US };
    return 0;
}

HOOK time_t time(time_t *out_time)
{
    UNLESS_EXPLORED(time, out_time);
    time_t now = read_timespec(out_time, sizeof *out_time, CALLER).tv_sec;
    return out_time ? *out_time = now : now;
}

HOOK clock_t clock(void)
{
    UNLESS_EXPLORED(clock);
    return (read_time_ns() - START_OF_TIME_NS) / NS_PER_US;
}

HOOK int clock_nanosleep(clockid_t clock, int flags, const struct timespec *duration, struct timespec *left)
{
    UNLESS_EXPLORED(clock_nanosleep, clock, flags, duration, left);
    int64_t duration_ns = waits_timespec_ns(duration) - (flags & TIMER_ABSTIME ? self->time_ns : 0);
    run_pause(CALLER, duration_ns > 0 ? duration_ns : 0);
    return 0;
}

HOOK int nanosleep(const struct timespec *duration, struct timespec *left)
{
    UNLESS_EXPLORED(nanosleep, duration, left);
    run_pause(CALLER, waits_timespec_ns(duration));
    return 0;
}

HOOK int usleep(useconds_t microseconds)
{
    UNLESS_EXPLORED(usleep, microseconds);
    run_pause(CALLER, (int64_t)microseconds * NS_PER_US);
    return 0;
}

HOOK unsigned sleep(unsigned seconds)
{
    UNLESS_EXPLORED(sleep, seconds);
    run_pause(CALLER, seconds * NS_PER_SECOND);
    return 0;
}

HOOK int sched_yield(void)
{
    UNLESS_EXPLORED(sched_yield);
    run_pause(CALLER, 0);
    return 0;
}
