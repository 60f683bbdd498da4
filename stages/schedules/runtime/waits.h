/* Condition variables, semaphores, barriers and futexes, for the running thread. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

/* Far-off times are drawn in, so that sums cannot overflow. */
static inline int64_t waits_timespec_ns(const struct timespec *time)
{
    const int64_t latest = INT64_MAX / 2 / NS_PER_SECOND;
    return time->tv_sec < 0
               ? 0
               : (time->tv_sec < latest ? time->tv_sec : latest) * NS_PER_SECOND + time->tv_nsec % NS_PER_SECOND;
}

static inline void waits_time_out(int64_t deadline_ns)
{
    if (deadline_ns > self->time_ns)
        self->time_ns = deadline_ns;
}

int waits_await(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns, Caller caller);
int waits_signal(pthread_cond_t *condition, bool everyone, Caller caller);
/* Gives the system call's result. */
long waits_futex(const long arguments[6], Caller caller);
