#include "stages/schedules/runtime/once.h"

#include "stages/schedules/runtime/hooks.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/trace.h"

enum {
    ONCE_DONE = 2, /* as libc writes it */
    GUARD_DONE = 1,
};

/* Waits while another thread is at it. Returns whether the work is the caller's to do. */
static bool begin(volatile char *flag, Caller caller)
{
    static const char not_done = 0;
    Op *op = memory_op_begin(OP_ONCE, flag, 1, caller);
    Object *object = op->object;
    /* Done before the run began, or by a thread whose work this one has seen. */
    if (*flag && object->clock[object->owner] <= self->clock[object->owner])
        return false;
    op->needs = CLOSED_TO_ALL;
    op->writes = false;
    op->compared = &not_done;
    op->compared_size = 1;
    run_step(caller);
    clock_join(self->clock, object->clock);
    if (*flag)
        return false;
    object->closed = CLOSED_TO_ALL;
    spin_note_effect(self);
    trace_hold();
    return true;
}

static void end(volatile char *flag, char value, Caller caller)
{
    Object *object = memory_op_begin(OP_ONCE_DONE, flag, 1, caller)->object;
    run_step(caller);
    *flag = value;
    object->closed = 0;
    object->owner = self->id;
    clock_release(self, object->clock);
    spin_note_effect(self);
    trace_release(flag);
}

typedef struct {
    pthread_once_t *control;
    Caller caller;
    char value;
} Attempt;

static void end_attempt(const Attempt *attempt)
{
    end((char *)attempt->control, attempt->value, attempt->caller);
}

/* An exception from the function lets the next thread try. */
void once_call(pthread_once_t *control, void (*function)(void), Caller caller)
{
    if (!begin((char *)control, caller))
        return;
    __attribute__((cleanup(end_attempt))) Attempt attempt = { control, caller };
    function();
    attempt.value = ONCE_DONE;
}

HOOK int pthread_once(pthread_once_t *control, void (*function)(void))
{
    UNLESS_EXPLORED(pthread_once, control, function);
    once_call(control, function, CALLER);
    return 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the C++ ABI's names. */

/* Outside the explorer; the C++ library may be linked statically, and then has no guards left to pass on to. */
static int acquire_for_real(char *guard)
{
    while (__atomic_exchange_n(&guard[1], 1, __ATOMIC_ACQUIRE))
        sched_yield();
    if (!guard[0])
        return 1;
    __atomic_store_n(&guard[1], 0, __ATOMIC_RELEASE);
    return 0;
}

static void release_guard(char *guard, char value, Caller caller)
{
    if (self) {
        end(guard, value, caller);
        return;
    }
    __atomic_store_n(&guard[0], value, __ATOMIC_RELEASE);
    __atomic_store_n(&guard[1], 0, __ATOMIC_RELEASE);
}

HOOK int __cxa_guard_acquire(char *guard)
{
    return self ? begin(guard, CALLER) : acquire_for_real(guard);
}

HOOK void __cxa_guard_release(char *guard)
{
    release_guard(guard, GUARD_DONE, CALLER);
}

HOOK void __cxa_guard_abort(char *guard)
{
    release_guard(guard, 0, CALLER);
}

/* NOLINTEND(bugprone-reserved-identifier) */
