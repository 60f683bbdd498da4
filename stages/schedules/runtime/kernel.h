/* The program's dealings with the kernel. While its code runs, every system call is turned into a signal (syscall user
 * dispatch), so that none can change the world outside memory, or block, unnoticed. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Gives -errno on failure, and touches no memory of libc's. */
static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline _Noreturn void kernel_exit(int status)
{
    for (;;)
        kernel_call(SYS_exit_group, status, 0, 0, 0, 0, 0);
}

/* The byte that tells the kernel whether to intercept the calling thread's calls. */
static inline volatile char *kernel_selector(const Thread *thread)
{
    return &runtime->selectors[!runtime->real_threads ? 0 : thread ? thread->id : MAX_THREADS];
}

typedef struct {
    Thread *thread;
    char selector;
} Aside;

/* Between these two, the caller is not the program: hooks pass on to libc, and system calls go through. */
static inline Aside kernel_step_aside(void)
{
    Aside aside = { self, *kernel_selector(self) };
    *kernel_selector(self) = SYSCALL_DISPATCH_FILTER_ALLOW;
    self_set(NULL);
    return aside;
}

static inline void kernel_come_back(Aside aside)
{
    self_set(aside.thread);
    *kernel_selector(self) = aside.selector;
}

/* Ends the worker with the text of errno. */
_Noreturn void kernel_fail(const char *action);
/* Zeroed memory that costs nothing until it is used; at `address` unless that is 0. */
void *kernel_map(uintptr_t address, size_t size, bool shared);

/* Once for the process. */
void kernel_handle_signals(void);
/* Once for each real thread that runs the program's code. */
void kernel_watch_thread(const Thread *thread);
/* Once for each process that does. */
void kernel_watch_processor_time(void);

/* Carries out a call of the running thread, and gives its result. */
long syscalls_perform(long number, const long arguments[6], sigset_t *mask, Caller caller);
