/* How the program and its threads begin and end. A run goes through the program's constructors, `main` and its exit
 * handlers. The process then waits until no other thread can run: ending it sooner could only hide a failure. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

Thread *lifetime_add_main(void);
Thread *lifetime_add_thread(void *(*start)(void *), void *argument);
/* Calls `body`, which never returns. A pthread_exit with this real thread's thread-local storage comes back here. */
_Noreturn void lifetime_catch_exit(Thread *thread, void (*body)(Thread *));
/* The whole life of a thread, on its own stack. */
_Noreturn void lifetime_run(Thread *thread);
/* The thread with that handle, or NULL. */
Thread *lifetime_find(pthread_t handle);
/* As pthread_join. */
int lifetime_join(pthread_t handle, void **out_result, Caller caller);

/* As exit, and as _exit. */
_Noreturn void lifetime_exit(int status, Caller caller);
_Noreturn void lifetime_end_process(int status, Caller caller);
