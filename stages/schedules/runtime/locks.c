#include "stages/schedules/runtime/locks.h"

#include "stages/schedules/runtime/heap.h"
#include "stages/schedules/runtime/hooks.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/trace.h"
#include "stages/schedules/runtime/waits.h"

#include <errno.h>

void op_set_deadline(Op *op, uint8_t needs, int64_t deadline_ns)
{
    op->needs = deadline_ns == WAIT_NOT_AT_ALL ? 0 : needs;
    op->timed = deadline_ns != WAIT_NOT_AT_ALL && deadline_ns != WAIT_FOR_EVER;
    op->deadline_ns = deadline_ns;
}

int op_outcome(uint8_t needs, int64_t deadline_ns)
{
    if (!(needs & self->op.object->closed))
        return 0;
    if (deadline_ns == WAIT_NOT_AT_ALL) {
        trace_refusal();
        return EBUSY;
    }
    waits_time_out(deadline_ns);
    return ETIMEDOUT;
}

ALWAYS_INLINE void op_check_allocated(const volatile void *address, Caller caller)
{
    if (heap_owns(address) || runtime->run.watches_locks)
        shadow_check((uintptr_t)address, 1, ACCESS_ATOMIC, caller_pc(caller));
}

/* Outside the heap, uses are recorded only from the first renewal on. If that is too late, the search starts again. */
void op_renew(const volatile void *address, Caller caller)
{
    Run *run = &runtime->run;
    if (!heap_owns(address) && !run->watches_locks) {
        run->watches_locks = true;
        if (run->thread_count > 1) {
            runtime->report->lessons.watches_locks = true;
            run_learned();
        }
    }
    memory_access(address, 1, ACCESS_WRITE, false, caller);
}

/* A lock's first word is set while it is held, so that a new one at the same address is told from the old. */
Object *locks_object(const volatile void *lock)
{
    Object *object = object_at((uintptr_t)lock);
    if (UNLIKELY((object->closed != 0) & (*(const volatile int *)lock == 0)))
        object->closed = object->count = 0;
    return object;
}

static ALWAYS_INLINE void note_hold(Thread *thread, Object *lock)
{
    *(volatile int *)lock->address = 1;
    lock->acquisition = ++thread->acquisitions;
    lock->label = thread->op_label;
    thread->held += lock->address;
    clock_join(thread->clock, lock->clock);
    if (UNLIKELY(runtime->tracing))
        trace_hold();
}

static ALWAYS_INLINE void note_release(Thread *thread, const Object *lock, uint32_t acquisition)
{
    *(volatile int *)lock->address = lock->closed != 0;
    thread->held -= lock->address;
    spin_note_release(thread, acquisition);
    if (UNLIKELY(runtime->tracing))
        trace_release((void *)lock->address);
}

ALWAYS_INLINE void locks_take(Object *lock)
{
    lock->closed = CLOSED_TO_ALL;
    lock->owner = self->id;
    lock->count = 1;
    note_hold(self, lock);
}

ALWAYS_INLINE void locks_give_up(Object *lock)
{
    lock->closed = lock->count = 0;
    clock_release(self, lock->clock);
    note_release(self, lock, lock->acquisition);
}

static bool is_ours(const Object *lock)
{
    return (lock->closed == CLOSED_TO_ALL) & (lock->owner == self->id);
}

static int mutex_type(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind & 3;
}

static ALWAYS_INLINE int step_to_acquire(Object *lock, bool shared, int64_t deadline_ns, Caller caller)
{
    bool tries = deadline_ns == WAIT_NOT_AT_ALL;
    uint8_t needs = shared ? CLOSED_TO_READERS : CLOSED_TO_WRITERS;
    Op *op = op_begin_on(shared  ? (tries ? OP_TRY_READ_LOCK : OP_READ_LOCK)
                         : tries ? OP_TRYLOCK
                                 : OP_LOCK,
                         lock, caller);
    op->writes = !shared;
    op_set_deadline(op, needs, deadline_ns);
    run_step(caller);
    op_check_allocated(op->address, caller);
    int outcome = op_outcome(needs, deadline_ns);
    if (outcome)
        spin_note_refusal(op->pc);
    return outcome;
}

static ALWAYS_INLINE int lock_alone(Object *lock, int64_t deadline_ns, Caller caller)
{
    int outcome = step_to_acquire(lock, false, deadline_ns, caller);
    if (!outcome)
        locks_take(lock);
    return outcome;
}

/* No other thread can tell how often a mutex is held, so only the outermost lock and unlock are steps. */
ALWAYS_INLINE int locks_lock_mutex(pthread_mutex_t *mutex, int64_t deadline_ns, Caller caller)
{
    Object *lock = locks_object(mutex);
    if (UNLIKELY(is_ours(lock)) && mutex_type(mutex) == PTHREAD_MUTEX_RECURSIVE) {
        lock->count++;
        self->label = 0;
        self->impurities++;
        return 0;
    }
    if (UNLIKELY(is_ours(lock)) && mutex_type(mutex) == PTHREAD_MUTEX_ERRORCHECK && deadline_ns != WAIT_NOT_AT_ALL)
        return EDEADLK;
    int outcome = lock_alone(lock, deadline_ns, caller);
    if (UNLIKELY(mutex->__data.__kind == -1))
        run_end(VERDICT_CRASH, caller_pc(caller), "use of a mutex that was destroyed");
    return outcome;
}

static _Noreturn void report_stray_unlock(Caller caller)
{
    run_end(VERDICT_CRASH, caller_pc(caller), "release of a lock that the thread does not hold");
}

int locks_check_held(pthread_mutex_t *mutex, Caller caller)
{
    if (is_ours(locks_object(mutex)))
        return 0;
    if (mutex_type(mutex) != PTHREAD_MUTEX_RECURSIVE && mutex_type(mutex) != PTHREAD_MUTEX_ERRORCHECK)
        report_stray_unlock(caller);
    return EPERM;
}

static ALWAYS_INLINE int unlock_alone(volatile void *address, Caller caller)
{
    Object *lock = op_begin(OP_UNLOCK, address, caller)->object;
    if (!is_ours(lock))
        report_stray_unlock(caller);
    run_step(caller);
    op_check_allocated(address, caller);
    locks_give_up(lock);
    return 0;
}

ALWAYS_INLINE int locks_unlock_mutex(pthread_mutex_t *mutex, Caller caller)
{
    if (mutex_type(mutex) == PTHREAD_MUTEX_NORMAL)
        return unlock_alone(mutex, caller);
    int outcome = locks_check_held(mutex, caller);
    Object *lock = locks_object(mutex);
    if (outcome || lock->count == 1)
        return outcome ? outcome : unlock_alone(mutex, caller);
    lock->count--;
    self->impurities--;
    return 0;
}

static int lock_to_write(pthread_rwlock_t *rwlock, int64_t deadline_ns, Caller caller)
{
    Object *lock = locks_object(rwlock);
    if (is_ours(lock) && deadline_ns != WAIT_NOT_AT_ALL)
        return EDEADLK;
    int outcome = lock_alone(lock, deadline_ns, caller);
    if (!outcome)
        clock_join(self->clock, lock->readers_clock);
    return outcome;
}

static int lock_to_read(pthread_rwlock_t *rwlock, int64_t deadline_ns, Caller caller)
{
    Object *lock = locks_object(rwlock);
    if (is_ours(lock) && deadline_ns != WAIT_NOT_AT_ALL)
        return EDEADLK;
    if (rwlock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP)
        run_note_gap(GAP_WRITERS_FIRST);
    int outcome = step_to_acquire(lock, true, deadline_ns, caller);
    if (outcome)
        return outcome;
    lock->closed = CLOSED_TO_WRITERS;
    lock->count++;
    note_hold(self, lock);
    return 0;
}

static int unlock_rwlock(pthread_rwlock_t *rwlock, Caller caller)
{
    Object *lock = locks_object(rwlock);
    if (lock->closed != CLOSED_TO_WRITERS || !self->held)
        return unlock_alone(rwlock, caller);
    op_begin(OP_READ_UNLOCK, rwlock, caller)->writes = false;
    run_step(caller);
    op_check_allocated(rwlock, caller);
    if (--lock->count == 0)
        lock->closed = 0;
    clock_release(self, lock->readers_clock);
    note_release(self, lock, 0);
    return 0;
}

/* The four ways to wait for a lock. */
#define LOCK_HOOKS(Lock, acquire, plain, try, timed, clocked)                                                          \
    HOOK int plain(Lock *lock)                                                                                         \
    {                                                                                                                  \
        UNLESS_EXPLORED(plain, lock);                                                                                  \
        return acquire(lock, WAIT_FOR_EVER, CALLER);                                                                   \
    }                                                                                                                  \
    HOOK int try(Lock *lock)                                                                                           \
    {                                                                                                                  \
        UNLESS_EXPLORED(try, lock);                                                                                    \
        return acquire(lock, WAIT_NOT_AT_ALL, CALLER);                                                                 \
    }                                                                                                                  \
    HOOK int timed(Lock *lock, const struct timespec *deadline)                                                        \
    {                                                                                                                  \
        UNLESS_EXPLORED(timed, lock, deadline);                                                                        \
        return acquire(lock, waits_timespec_ns(deadline), CALLER);                                                     \
    }                                                                                                                  \
    HOOK int clocked(Lock *lock, clockid_t clock, const struct timespec *deadline)                                     \
    {                                                                                                                  \
        UNLESS_EXPLORED(clocked, lock, clock, deadline);                                                               \
        return acquire(lock, waits_timespec_ns(deadline), CALLER);                                                     \
    }

LOCK_HOOKS(pthread_mutex_t, locks_lock_mutex, pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_timedlock,
           pthread_mutex_clocklock)
LOCK_HOOKS(pthread_rwlock_t, lock_to_read, pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_timedrdlock,
           pthread_rwlock_clockrdlock)
LOCK_HOOKS(pthread_rwlock_t, lock_to_write, pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_timedwrlock,
           pthread_rwlock_clockwrlock)

HOOK int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    UNLESS_EXPLORED(pthread_mutex_unlock, mutex);
    return locks_unlock_mutex(mutex, CALLER);
}

HOOK int pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
    UNLESS_EXPLORED(pthread_rwlock_unlock, rwlock);
    return unlock_rwlock(rwlock, CALLER);
}

HOOK int pthread_spin_init(pthread_spinlock_t *lock, int shared)
{
    UNLESS_EXPLORED(pthread_spin_init, lock, shared);
    op_renew(lock, CALLER);
    return *lock = 0;
}

HOOK int pthread_spin_lock(pthread_spinlock_t *lock)
{
    UNLESS_EXPLORED(pthread_spin_lock, lock);
    return lock_alone(locks_object(lock), WAIT_FOR_EVER, CALLER);
}

HOOK int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    UNLESS_EXPLORED(pthread_spin_trylock, lock);
    return lock_alone(locks_object(lock), WAIT_NOT_AT_ALL, CALLER);
}

HOOK int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    UNLESS_EXPLORED(pthread_spin_unlock, lock);
    return unlock_alone(lock, CALLER);
}
