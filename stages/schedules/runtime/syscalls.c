/* What becomes of each system call that the program makes. */
#include "stages/schedules/runtime/kernel.h"

#include "stages/schedules/runtime/lifetime.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/trace.h"
#include "stages/schedules/runtime/waits.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* Copying memory back would not undo the call, so each run needs a process of its own. */
static void need_process(bool outside)
{
    const Lessons *known = &runtime->job->lessons;
    if (runtime->real_threads && (known->uses_outside || !outside || runtime->job->task != TASK_SEARCH))
        return;
    runtime->report->lessons.real_threads = true;
    runtime->report->lessons.uses_outside |= outside;
    run_learned();
}

static long pass_on(long number, const long *arguments)
{
    Aside aside = kernel_step_aside();
    long result =
        kernel_call(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    kernel_come_back(aside);
    /* The kernel cannot write to memory that is protected for restoring. */
    if (result == -EFAULT)
        need_process(false);
    return result;
}

/* Nothing tells which calls affect each other, so all do. */
static long call_outside(long number, const long *arguments, Caller caller)
{
    need_process(true);
    Object *outside = op_begin(OP_CALL, (void *)OUTSIDE_ADDRESS, caller)->object;
    uintptr_t pc = self->op.pc;
    run_step(caller);
    clock_join(self->clock, outside->clock);
    trace_stack(&runtime->call_stack, pc, true);
    long result = pass_on(number, arguments);
    if ((number == SYS_write || number == SYS_pwrite64 || number == SYS_sendto) && result > 0)
        shadow_check(arguments[1], result, ACCESS_READ, pc);
    if ((number == SYS_read || number == SYS_pread64 || number == SYS_recvfrom) && result > 0)
        shadow_check(arguments[1], result, ACCESS_WRITE, pc);
    clock_release(self, outside->clock);
    if (result >= 0)
        spin_note_effect(self);
    return result;
}

static long discard_output(long number, const long *arguments)
{
    if (number == SYS_write)
        return arguments[2];
    long total = 0;
    for (long i = 0; i < arguments[2]; i++)
        total += ((const struct iovec *)arguments[1])[i].iov_len;
    return total;
}

/* The mask is the interrupted code's, which the kernel restores. Our own signals are never blocked. */
static long change_mask(const long *arguments, uint64_t *mask)
{
    const uint64_t ours = 1L << (SIGSYS - 1) | 1L << (SIGSEGV - 1) | 1L << (SIGVTALRM - 1);
    uint64_t before = *mask, given = arguments[1] ? *(const uint64_t *)arguments[1] & ~ours : 0;
    if (arguments[1])
        *mask = arguments[0] == SIG_BLOCK ? before | given : arguments[0] == SIG_UNBLOCK ? before & ~given : given;
    if (arguments[2])
        *(uint64_t *)arguments[2] = before;
    return 0;
}

/* No signal is ever delivered to the program, so its handlers need not be installed. */
static long ignore_handler(const long *arguments)
{
    enum {
        KERNEL_ACTION_BYTES = 32
    };
    if (arguments[0] == SIGPIPE) {
        need_process(false);
        return pass_on(SYS_rt_sigaction, arguments);
    }
    if (arguments[2])
        memset((void *)arguments[2], 0, KERNEL_ACTION_BYTES);
    return 0;
}

static _Noreturn void send_signal(long number, uintptr_t pc)
{
    if (number == SIGABRT || number == SIGSEGV || number == SIGTRAP || number == SIGKILL)
        run_end(VERDICT_CRASH, pc, "SIG%s", sigabbrev_np((int)number));
    run_end(VERDICT_UNSUPPORTED, pc, "sends a signal, and signals are not scheduled");
}

static int64_t sleep_of_poll(long number, const long *arguments)
{
    if (number == SYS_poll && arguments[1] == 0 && (int)arguments[2] >= 0)
        return (int)arguments[2] * INT64_C(1000000);
    if (number == SYS_pselect6 && arguments[0] == 0 && arguments[4])
        return waits_timespec_ns((const struct timespec *)arguments[4]);
    return -1;
}

static bool opens_randomness(long number, const long *arguments)
{
    const char *path = number == SYS_openat ? (const char *)arguments[1] : NULL;
    return path && (!strcmp(path, "/dev/urandom") || !strcmp(path, "/dev/random"));
}

/* Whether it concerns a standard stream, which is /dev/null or a log, and so needs neither a step nor a process. */
static bool is_on_standard_stream(long number, const long *arguments)
{
    bool about_a_file = number == SYS_read || number == SYS_write || number == SYS_writev || number == SYS_fstat ||
                        number == SYS_newfstatat || number == SYS_ioctl || number == SYS_lseek;
    return about_a_file && (unsigned)arguments[0] <= STDERR_FILENO && !runtime->run.moved_streams;
}

/* The engine must know whether `engine cc` built each library, also one that the program loads. */
static void note_library(int fd)
{
    WorkerReport *report = runtime->report;
    char link[32], path[sizeof report->late_modules->path] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    pass_on(SYS_readlink, (const long[6]){ (long)link, (long)path, sizeof path - 1 });
    for (uint32_t i = 0; i < report->late_count; i++)
        if (!strcmp(report->late_modules[i].path, path))
            return;
    if (report->late_count == MAX_MODULES)
        run_end(VERDICT_UNSUPPORTED, 0, "loads more than %d libraries", MAX_MODULES);
    memcpy(report->late_modules[report->late_count++].path, path, sizeof path);
}

static long map_or_unmap(long number, const long *arguments, Caller caller)
{
    need_process(false);
    if (number == SYS_mmap && arguments[2] & PROT_EXEC && !(arguments[3] & MAP_ANONYMOUS))
        note_library((int)arguments[4]);
    if (number == SYS_munmap) {
        memory_access((void *)arguments[0], arguments[1], ACCESS_WRITE | ACCESS_FREE, false, caller);
        shadow_forget(arguments[0], arguments[1]);
    }
    return pass_on(number, arguments);
}

static long perform_other(long number, const long *arguments, Caller caller)
{
    if (is_on_standard_stream(number, arguments)) {
        bool writes = number == SYS_write || number == SYS_writev;
        bool shown = runtime->tracing || runtime->job->task == TASK_DEBUG;
        return writes && !shown ? discard_output(number, arguments) : pass_on(number, arguments);
    }
    if (number == SYS_prctl && arguments[0] == PR_SET_NAME) {
        trace_name_thread(self, (const char *)arguments[1]);
        return 0;
    }
    int64_t sleep_ns = sleep_of_poll(number, arguments);
    if (sleep_ns >= 0) {
        run_pause(caller, sleep_ns);
        return 0;
    }
    if (opens_randomness(number, arguments))
        run_note_gap(GAP_RANDOMNESS);
    if (number == SYS_close || number == SYS_dup2 || number == SYS_dup3)
        runtime->run.moved_streams |= (unsigned)arguments[number != SYS_close] <= STDERR_FILENO;
    return call_outside(number, arguments, caller);
}

long syscalls_perform(long number, const long arguments[6], sigset_t *mask, Caller caller)
{
    switch (number) {
    case SYS_futex:
        return waits_futex(arguments, caller);
    case SYS_exit_group:
        lifetime_end_process((int)arguments[0], caller);
    case SYS_sched_yield:
        run_pause(caller, 0);
        return 0;
    case SYS_gettid:
        return pass_on(SYS_getpid, arguments) + self->id;
    case SYS_getrandom:
        run_note_gap(GAP_RANDOMNESS);
        return pass_on(number, arguments);
    case SYS_getpid:
        /* With one process for all runs, a program that goes by its id would seem to repeat itself. */
        need_process(false);
        return pass_on(number, arguments);
    case SYS_getppid:
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_getgid:
    case SYS_getegid:
    case SYS_uname:
    case SYS_getrusage:
    case SYS_sched_getaffinity:
        return pass_on(number, arguments);
    case SYS_sched_setaffinity:
    case SYS_sigaltstack:
        return 0;
    case SYS_rt_sigprocmask:
        return mask ? change_mask(arguments, (uint64_t *)mask) : -ENOSYS;
    case SYS_rt_sigaction:
        return ignore_handler(arguments);
    case SYS_munmap:
    case SYS_mmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_brk:
        return map_or_unmap(number, arguments, caller);
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill:
        send_signal(arguments[number == SYS_tgkill ? 2 : 1], caller_pc(caller));
    case SYS_alarm:
    case SYS_setitimer:
    case SYS_timer_create:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        run_end(VERDICT_UNSUPPORTED, caller_pc(caller),
                "waits for a signal or asks for one, and signals are not scheduled");
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
    case SYS_execve:
    case SYS_execveat:
    case SYS_exit:
        run_end(VERDICT_UNSUPPORTED, caller_pc(caller), "starts a process, or a thread without pthread_create");
    default:
        return perform_other(number, arguments, caller);
    }
}
