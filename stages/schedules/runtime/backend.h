/* Where the program's threads run. Fibers share one real thread, and memory is restored between runs. Real threads
 * take turns in a child that is forked for each run. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

void fibers_start(void);
void fibers_run(void);
void fibers_create(Thread *thread);
void fibers_switch(Thread *from, Thread *to);
_Noreturn void fibers_leave(void);
/* For the fault handler: whether this was a fiber's first use of thread-local storage, which can now be repeated. */
bool fibers_note_tls_use(const void *address);

void threads_run(void);
void threads_create(Thread *thread);
void threads_switch(Thread *from, Thread *to);
_Noreturn void threads_leave(void);
/* Starts a real thread on the stack of `thread`, with every signal blocked. */
void threads_launch(Thread *thread, void *(*start)(void *));
void threads_await_turn(Thread *thread);
void threads_give_turn(Thread *thread);

/* Runs the main thread, and returns when the run has ended. */
static inline void backend_run(void)
{
    if (runtime->real_threads)
        threads_run();
    else
        fibers_run();
}

/* The thread will call lifetime_run when it is first switched to. */
static inline void backend_create(Thread *thread)
{
    if (runtime->real_threads)
        threads_create(thread);
    else
        fibers_create(thread);
}

static inline void backend_switch(Thread *from, Thread *to)
{
    if (runtime->real_threads)
        threads_switch(from, to);
    else
        fibers_switch(from, to);
}

static inline _Noreturn void backend_leave(void)
{
    if (runtime->real_threads)
        threads_leave();
    fibers_leave();
}
