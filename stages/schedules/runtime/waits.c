#include "stages/schedules/runtime/waits.h"

#include "stages/schedules/runtime/hooks.h"
#include "stages/schedules/runtime/locks.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <semaphore.h>

/* With a deadline, waking up is a step of its own, which finds the thread either signalled or timed out. */
static int wake_or_time_out(Object *queue, int64_t deadline_ns, Caller caller)
{
    Op *op = op_begin(OP_WAKE, (void *)queue->address, caller);
    op->timed = op->unwoken = true;
    op->deadline_ns = deadline_ns;
    run_step(caller);
    if (!op->unwoken)
        return 0;
    queue->waiters &= ~self->set;
    waits_time_out(deadline_ns);
    return ETIMEDOUT;
}

static void enqueue(Object *queue)
{
    queue->waiters |= self->set;
    self->impurities += UINT64_C(1) << 32;
}

static int wake_waiters(Object *queue, unsigned most)
{
    int woken = 0;
    bool everyone = most >= set_size(queue->waiters);
    for (; queue->waiters && (unsigned)woken < most; woken++) {
        Thread *waiter = everyone ? &runtime->threads[set_first(queue->waiters)] : run_choose(queue->waiters);
        queue->waiters &= ~waiter->set;
        waiter->awaited = NULL;
        spin_note_effect(waiter);
        if (waiter->op.kind == OP_WAKE)
            waiter->op.unwoken = false;
        else
            run_wake(waiter);
    }
    if (woken)
        spin_note_effect(self);
    else
        self->impurities += UINT64_C(1) << 32;
    return woken;
}

int waits_await(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns, Caller caller)
{
    int outcome = locks_check_held(mutex, caller);
    if (outcome)
        return outcome;
    Object *lock = locks_object(mutex), *queue = op_begin(OP_WAIT, condition, caller)->object;
    uint32_t holds = lock->count;
    self->op.object = lock;
    self->op.other = queue;
    run_step(caller);
    op_check_allocated(condition, caller);
    locks_give_up(lock);
    enqueue(queue);
    if (deadline_ns != WAIT_FOR_EVER)
        outcome = wake_or_time_out(queue, deadline_ns, caller);
    op_begin(OP_RELOCK, mutex, caller)->needs = CLOSED_TO_WRITERS;
    if (deadline_ns != WAIT_FOR_EVER) {
        run_step(caller);
    } else {
        self->awaited = queue;
        run_wait(caller);
    }
    op_check_allocated(mutex, caller);
    locks_take(lock);
    lock->count = holds;
    return outcome;
}

int waits_signal(pthread_cond_t *condition, bool everyone, Caller caller)
{
    Object *queue = op_begin(everyone ? OP_BROADCAST : OP_SIGNAL, condition, caller)->object;
    run_step(caller);
    op_check_allocated(condition, caller);
    wake_waiters(queue, everyone ? UINT_MAX : 1);
    return 0;
}

static long wait_on_futex(const volatile int *word, int expected, int64_t deadline_ns, Caller caller)
{
    Object *queue = memory_op_begin(OP_WAIT, word, sizeof *word, caller)->object;
    run_step(caller);
    if (*word != expected)
        return -EAGAIN;
    enqueue(queue);
    if (deadline_ns != WAIT_FOR_EVER)
        return -wake_or_time_out(queue, deadline_ns, caller);
    run_wait(caller);
    return 0;
}

long waits_futex(const long arguments[6], Caller caller)
{
    const volatile int *word = (const int *)arguments[0];
    const struct timespec *time = (const struct timespec *)arguments[3];
    int command = (int)arguments[1] & FUTEX_CMD_MASK;
    bool has_bits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET;
    if (has_bits && (unsigned)arguments[5] != FUTEX_BITSET_MATCH_ANY)
        command = -1;
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
        int64_t deadline_ns = !time ? WAIT_FOR_EVER : waits_timespec_ns(time) + (has_bits ? 0 : self->time_ns);
        return wait_on_futex(word, (int)arguments[2], deadline_ns, caller);
    }
    if (command != FUTEX_WAKE && command != FUTEX_WAKE_BITSET)
        run_end(VERDICT_UNSUPPORTED, caller_pc(caller), "uses a futex operation other than waiting and waking");
    Object *queue = memory_op_begin(OP_SIGNAL, word, sizeof *word, caller)->object;
    run_step(caller);
    return wake_waiters(queue, (unsigned)arguments[2]);
}

HOOK int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    UNLESS_EXPLORED(pthread_cond_wait, condition, mutex);
    return waits_await(condition, mutex, WAIT_FOR_EVER, CALLER);
}

static int await_until(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline,
                       Caller caller)
{
    if (deadline->tv_nsec < 0 || deadline->tv_nsec >= NS_PER_SECOND)
        return EINVAL;
    return waits_await(condition, mutex, waits_timespec_ns(deadline), caller);
}

HOOK int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline)
{
    UNLESS_EXPLORED(pthread_cond_timedwait, condition, mutex, deadline);
    return await_until(condition, mutex, deadline, CALLER);
}

HOOK int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *deadline)
{
    UNLESS_EXPLORED(pthread_cond_clockwait, condition, mutex, clock, deadline);
    return await_until(condition, mutex, deadline, CALLER);
}

HOOK int pthread_cond_signal(pthread_cond_t *condition)
{
    UNLESS_EXPLORED(pthread_cond_signal, condition);
    return waits_signal(condition, false, CALLER);
}

HOOK int pthread_cond_broadcast(pthread_cond_t *condition)
{
    UNLESS_EXPLORED(pthread_cond_broadcast, condition);
    return waits_signal(condition, true, CALLER);
}

/* A semaphore's value stays in its first word, where libc's sem_init puts it. */
static Op *begin_on_semaphore(OpKind kind, sem_t *semaphore, Caller caller)
{
    Op *op = op_begin(kind, semaphore, caller);
    op->object->closed = *(unsigned *)semaphore ? 0 : CLOSED_TO_ALL;
    return op;
}

static void add_to_semaphore(sem_t *semaphore, int change)
{
    self->op.object->closed = (*(unsigned *)semaphore += change) ? 0 : CLOSED_TO_ALL;
    spin_note_effect(self);
}

static int take_semaphore(sem_t *semaphore, int64_t deadline_ns, Caller caller)
{
    Op *op = begin_on_semaphore(deadline_ns == WAIT_NOT_AT_ALL ? OP_TRY_TAKE : OP_TAKE, semaphore, caller);
    op_set_deadline(op, CLOSED_TO_ALL, deadline_ns);
    run_step(caller);
    op_check_allocated(semaphore, caller);
    int outcome = op_outcome(CLOSED_TO_ALL, deadline_ns);
    if (outcome) {
        errno = outcome == EBUSY ? EAGAIN : outcome;
        return -1;
    }
    add_to_semaphore(semaphore, -1);
    clock_join(self->clock, op->object->clock);
    return 0;
}

HOOK int sem_wait(sem_t *semaphore)
{
    UNLESS_EXPLORED(sem_wait, semaphore);
    return take_semaphore(semaphore, WAIT_FOR_EVER, CALLER);
}

HOOK int sem_trywait(sem_t *semaphore)
{
    UNLESS_EXPLORED(sem_trywait, semaphore);
    return take_semaphore(semaphore, WAIT_NOT_AT_ALL, CALLER);
}

HOOK int sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
    UNLESS_EXPLORED(sem_timedwait, semaphore, deadline);
    return take_semaphore(semaphore, waits_timespec_ns(deadline), CALLER);
}

HOOK int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
    UNLESS_EXPLORED(sem_clockwait, semaphore, clock, deadline);
    return take_semaphore(semaphore, waits_timespec_ns(deadline), CALLER);
}

HOOK int sem_post(sem_t *semaphore)
{
    UNLESS_EXPLORED(sem_post, semaphore);
    Caller caller = CALLER;
    Object *object = begin_on_semaphore(OP_POST, semaphore, caller)->object;
    run_step(caller);
    op_check_allocated(semaphore, caller);
    add_to_semaphore(semaphore, 1);
    clock_release(self, object->clock);
    return 0;
}

HOOK int sem_getvalue(sem_t *semaphore, int *out_value)
{
    UNLESS_EXPLORED(sem_getvalue, semaphore, out_value);
    Caller caller = CALLER;
    begin_on_semaphore(OP_LOAD, semaphore, caller)->writes = false;
    run_step(caller);
    *out_value = *(int *)semaphore;
    return 0;
}

/* A barrier's first word holds the number of threads that it takes. */
HOOK int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes, unsigned count)
{
    UNLESS_EXPLORED(pthread_barrier_init, barrier, attributes, count);
    op_renew(barrier, CALLER);
    *(unsigned *)barrier = count;
    return count ? 0 : EINVAL;
}

HOOK int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    UNLESS_EXPLORED(pthread_barrier_destroy, barrier);
    op_renew(barrier, CALLER);
    return 0;
}

HOOK int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    UNLESS_EXPLORED(pthread_barrier_wait, barrier);
    Caller caller = CALLER;
    Object *queue = op_begin(OP_BARRIER, barrier, caller)->object;
    run_step(caller);
    op_check_allocated(barrier, caller);
    spin_note_effect(self);
    clock_release(self, queue->clock);
    if (set_size(queue->waiters) + 1 < *(unsigned *)barrier) {
        enqueue(queue);
        run_wait(caller);
        return 0;
    }
    set_each(id, queue->waiters | self->set) clock_join(runtime->threads[id].clock, queue->clock);
    clock_clear(queue->clock);
    wake_waiters(queue, UINT_MAX);
    return PTHREAD_BARRIER_SERIAL_THREAD;
}
