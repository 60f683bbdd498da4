/* Setting up or destroying a lock, a condition or a semaphore writes to it, and so races with any use. */
#include "stages/schedules/runtime/hooks.h"

#include "stages/schedules/runtime/locks.h"

#include <errno.h>
#include <semaphore.h>
#include <threads.h>

/* clang-format off */
#define RENEWALS(X) \
    X(int, pthread_mutex_init, (pthread_mutex_t *mutex, const pthread_mutexattr_t *options), mutex, options) \
    X(int, pthread_cond_init, (pthread_cond_t *condition, const pthread_condattr_t *options), condition, options) \
    X(int, pthread_cond_destroy, (pthread_cond_t *condition), condition) \
    X(int, pthread_rwlock_init, (pthread_rwlock_t *lock, const pthread_rwlockattr_t *options), lock, options) \
    X(int, pthread_rwlock_destroy, (pthread_rwlock_t *lock), lock) \
    X(int, pthread_spin_destroy, (pthread_spinlock_t *lock), lock) \
    X(int, sem_init, (sem_t *semaphore, int shared, unsigned value), semaphore, shared, value) \
    X(int, sem_destroy, (sem_t *semaphore), semaphore) \
    X(int, mtx_init, (mtx_t *mutex, int type), mutex, type) \
    X(void, mtx_destroy, (mtx_t *mutex), mutex) \
    X(int, cnd_init, (cnd_t *condition), condition) \
    X(void, cnd_destroy, (cnd_t *condition), condition)
/* clang-format on */

#define ORIGINAL(Result, name, ...)                                                                                    \
    static typeof(&name) original_##name(void)                                                                         \
    {                                                                                                                  \
        return REAL(name);                                                                                             \
    }
RENEWALS(ORIGINAL)
ORIGINAL(int, pthread_mutex_destroy)

void hooks_find_originals(void)
{
#define FIND(Result, name, ...) original_##name();
    RENEWALS(FIND)
    original_pthread_mutex_destroy();
}

#define RENEWAL_HOOK(Result, name, parameters, object, ...)                                                            \
    HOOK Result name parameters                                                                                        \
    {                                                                                                                  \
        if (self)                                                                                                      \
            op_renew(object, CALLER);                                                                                  \
        return original_##name()(object, ##__VA_ARGS__);                                                               \
    }
RENEWALS(RENEWAL_HOOK)

HOOK int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    if (self)
        op_renew(mutex, CALLER);
    return self && locks_object(mutex)->closed ? EBUSY : original_pthread_mutex_destroy()(mutex);
}
