/* <threads.h>, whose functions in libc do not go through the pthread ones. */
#include "stages/schedules/runtime/hooks.h"

#include "stages/schedules/runtime/lifetime.h"
#include "stages/schedules/runtime/locks.h"
#include "stages/schedules/runtime/once.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/waits.h"

#include <errno.h>
#include <threads.h>

static int status_of(int outcome)
{
    return !outcome ? thrd_success : outcome == EBUSY ? thrd_busy : outcome == ETIMEDOUT ? thrd_timedout : thrd_error;
}

/* On x86-64 an int comes back where a pointer would. */
HOOK int thrd_create(thrd_t *handle, thrd_start_t start, void *argument)
{
    UNLESS_EXPLORED(thrd_create, handle, start, argument);
    *handle = lifetime_add_thread((void *(*)(void *))(void (*)(void))start, argument)->handle;
    return thrd_success;
}

HOOK int thrd_join(thrd_t handle, int *out_result)
{
    UNLESS_EXPLORED(thrd_join, handle, out_result);
    void *result = NULL;
    int outcome = lifetime_join(handle, &result, CALLER);
    if (out_result)
        *out_result = (int)(intptr_t)result;
    return status_of(outcome);
}

HOOK int thrd_detach(thrd_t handle)
{
    return status_of(pthread_detach(handle));
}

HOOK void thrd_exit(int result)
{
    pthread_exit((void *)(intptr_t)result);
}

HOOK int thrd_sleep(const struct timespec *duration, struct timespec *left)
{
    UNLESS_EXPLORED(thrd_sleep, duration, left);
    run_pause(CALLER, waits_timespec_ns(duration));
    return 0;
}

HOOK void thrd_yield(void)
{
    UNLESS_EXPLORED(thrd_yield);
    run_pause(CALLER, 0);
}

HOOK int mtx_lock(mtx_t *mutex)
{
    UNLESS_EXPLORED(mtx_lock, mutex);
    return status_of(locks_lock_mutex((pthread_mutex_t *)mutex, WAIT_FOR_EVER, CALLER));
}

HOOK int mtx_trylock(mtx_t *mutex)
{
    UNLESS_EXPLORED(mtx_trylock, mutex);
    return status_of(locks_lock_mutex((pthread_mutex_t *)mutex, WAIT_NOT_AT_ALL, CALLER));
}

HOOK int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    UNLESS_EXPLORED(mtx_timedlock, mutex, deadline);
    return status_of(locks_lock_mutex((pthread_mutex_t *)mutex, waits_timespec_ns(deadline), CALLER));
}

HOOK int mtx_unlock(mtx_t *mutex)
{
    UNLESS_EXPLORED(mtx_unlock, mutex);
    return status_of(locks_unlock_mutex((pthread_mutex_t *)mutex, CALLER));
}

HOOK int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    UNLESS_EXPLORED(cnd_wait, condition, mutex);
    return status_of(waits_await((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, WAIT_FOR_EVER, CALLER));
}

HOOK int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    UNLESS_EXPLORED(cnd_timedwait, condition, mutex, deadline);
    return status_of(
        waits_await((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, waits_timespec_ns(deadline), CALLER));
}

HOOK int cnd_signal(cnd_t *condition)
{
    UNLESS_EXPLORED(cnd_signal, condition);
    return status_of(waits_signal((pthread_cond_t *)condition, false, CALLER));
}

HOOK int cnd_broadcast(cnd_t *condition)
{
    UNLESS_EXPLORED(cnd_broadcast, condition);
    return status_of(waits_signal((pthread_cond_t *)condition, true, CALLER));
}

HOOK void call_once(once_flag *flag, void (*function)(void))
{
    UNLESS_EXPLORED(call_once, flag, function);
    once_call((pthread_once_t *)flag, function, CALLER);
}

HOOK int tss_create(tss_t *key, tss_dtor_t destructor)
{
    return status_of(pthread_key_create(key, destructor));
}

HOOK int tss_set(tss_t key, void *value)
{
    return status_of(pthread_setspecific(key, value));
}
