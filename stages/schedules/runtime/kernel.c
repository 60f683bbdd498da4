#include "stages/schedules/runtime/kernel.h"

#include "stages/schedules/runtime/backend.h"
#include "stages/schedules/runtime/restore.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/trace.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

enum {
    SIGNAL_STACK_BYTES = 256 << 10,
    RESTORER_BYTES = 16,
    TICK_US = 250000,
};

void kernel_fail(const char *action)
{
    dprintf(2, "engine explore: %s: %s\n", action, strerror(errno));
    kernel_exit(1);
}

void *kernel_map(uintptr_t address, size_t size, bool shared)
{
    int flags =
        MAP_ANONYMOUS | MAP_NORESERVE | (shared ? MAP_SHARED : MAP_PRIVATE) | (address ? MAP_FIXED_NOREPLACE : 0);
    void *memory = mmap((void *)address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED)
        kernel_fail("reserving address space");
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static uintptr_t interrupted_pc(const void *context)
{
    return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    if (number == SIGSEGV && (fibers_note_tls_use(info->si_addr) || restore_note_write(info->si_addr)))
        return;
    if (!self) {
        signal(number, SIG_DFL);
        return;
    }
    uintptr_t pc = interrupted_pc(context) + 1, below = (uintptr_t)stack_base(self->id) - (uintptr_t)info->si_addr;
    if (number == SIGSEGV && below < STACK_BYTES)
        run_end(self->wants_more_stack ? VERDICT_UNSUPPORTED : VERDICT_CRASH, pc, "overflows a stack of 16 MiB");
    if (number == SIGSEGV || number == SIGBUS)
        run_end(VERDICT_CRASH, pc, "SIG%s at address %p", sigabbrev_np(number), info->si_addr);
    run_end(VERDICT_CRASH, pc, "SIG%s", sigabbrev_np(number));
}

/* Processor time, not the clock, so that a busy host cannot make a program look stuck. */
static void on_tick(int number, siginfo_t *info, void *context)
{
    uint64_t progress = (uint64_t)runtime->generation << 32 | runtime->run.last_progress;
    runtime->stalled_ns = progress == runtime->seen_progress ? runtime->stalled_ns + TICK_US * 1000L : 0;
    runtime->seen_progress = progress;
    if (runtime->stalled_ns < runtime->job->stall_ns || !self || runtime->ending.verdict != VERDICT_RUNNING)
        return;
    runtime->ending.stalled = true;
    trace_stack(&runtime->ending.stack, interrupted_pc(context) + 1, runtime->tracing);
    run_end(VERDICT_LIVELOCK, 0,
            "a thread computes without ever reaching another operation; if it needs longer, raise stall");
}

static void on_system_call(int number, siginfo_t *info, void *context)
{
    ucontext_t *interrupted = context;
    greg_t *registers = interrupted->uc_mcontext.gregs;
    const long arguments[] = { registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                               registers[REG_R10], registers[REG_R8],  registers[REG_R9] };
    /* Not on the stack, so that the test for spinning leaves it alone. */
    runtime->trapped_frame[1] = registers[REG_RIP];
    registers[REG_RAX] =
        syscalls_perform(info->si_syscall, arguments, &interrupted->uc_sigmask, runtime->trapped_frame);
}

/* A handler that ends a run never returns, so it must leave no signal blocked. */
static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART | flags };
    sigaction(number, &action, NULL);
}

void kernel_handle_signals(void)
{
    const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP };
    for (size_t i = 0; i < LENGTH(faults) && runtime->job->task != TASK_DEBUG; i++)
        handle(faults[i], on_fault, SA_ONSTACK);
    handle(SIGVTALRM, on_tick, 0);
    handle(SIGSYS, on_system_call, 0);
}

void kernel_watch_thread(const Thread *thread)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    /* Far below the thread's own stack, across the gap that catches an overflow. */
    stack_t stack = { stack_base(thread->id) - STACK_BYTES, .ss_size = SIGNAL_STACK_BYTES };
    if (mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE) < 0)
        kernel_fail("making a signal stack");
    /* A sanitizer has its own, and frees it. */
    if (!runtime->sanitized)
        sigaltstack(&stack, NULL);
    struct sigaction action;
    sigaction(SIGSYS, NULL, &action);
    if (runtime->watches_calls && prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, action.sa_restorer,
                                        RESTORER_BYTES, kernel_selector(thread)) < 0)
        kernel_fail("watching system calls");
}

void kernel_watch_processor_time(void)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){ { 0, TICK_US }, { 0, TICK_US } }, NULL);
}
