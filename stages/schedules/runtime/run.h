/* One run of the program: its threads, their steps, and how it ends. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

/* Runs the program once under the picker as it is set up, and leaves the result in runtime->ending. */
RunVerdict run_once(void);

/* Makes `self->op` the thread's next step, and returns when its turn has come. */
void run_step(Caller caller);
/* The same for a thread that must first be woken with run_wake. Unless it must relock, that is all it needs. */
void run_wait(Caller caller);
void run_wake(Thread *thread);
/* Lets the others go on while the caller is neither ready nor pending. */
void run_switch(void);
/* Which of several waiters a signal wakes. */
Thread *run_choose(ThreadSet waiters);
/* Begins a step that conflicts with nothing, and at which a loop can be stopped. */
Op *run_begin_pause(Caller caller);
/* Takes one that lasts so long. */
void run_pause(Caller caller, int64_t duration_ns);

/* The object at an address, made on first use. */
Object *object_at(uintptr_t address);

/* Objects that stand for no address. */
enum {
    NOTHING_ADDRESS = 1,
    YIELD_ADDRESS,
    OUTSIDE_ADDRESS,
    LIBC_ADDRESS,
    MEMORY_ADDRESS,
};

/* An operation is often on the same object as the thread's last. */
static inline Object *object_for_op(const volatile void *address)
{
    Object *last = self->op.object;
    return last->address == (uintptr_t)address && address ? last : object_at((uintptr_t)address);
}

static inline Op *op_begin_on(OpKind kind, Object *object, Caller caller)
{
    Op *op = &self->op;
    op->kind = kind;
    op->needs = op->timed = op->unwoken = 0;
    op->writes = true;
    op->object = object;
    op->other = NULL;
    op->address = (void *)object->address;
    op->compared = NULL;
    op->pc = caller_pc(caller);
    return op;
}

static inline Op *op_begin(OpKind kind, const volatile void *address, Caller caller)
{
    return op_begin_on(kind, object_for_op(address), caller);
}

/* `pc` (or 0) is where the program is, and tells failures apart. */
_Noreturn void run_end(RunVerdict verdict, uintptr_t pc, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Ends the run after a change to the report's lessons. */
_Noreturn void run_learned(void);
void run_note_gap(Gap gap);
