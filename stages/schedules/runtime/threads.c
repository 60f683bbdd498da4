#include "stages/schedules/runtime/backend.h"

#include "stages/schedules/runtime/kernel.h"
#include "stages/schedules/runtime/lifetime.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOKS_UNTIL_BLOCKED = 4,
    LOOK_INTERVAL_NS = 500000000,
};

void threads_await_turn(Thread *thread)
{
    while (!atomic_exchange(&thread->turn, 0))
        kernel_call(SYS_futex, (long)&thread->turn, FUTEX_WAIT_PRIVATE, 0, 0, 0, 0);
}

void threads_give_turn(Thread *thread)
{
    atomic_store(&thread->turn, 1);
    kernel_call(SYS_futex, (long)&thread->turn, FUTEX_WAKE_PRIVATE, 1, 0, 0, 0);
}

void threads_launch(Thread *thread, void *(*start)(void *))
{
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack_base(thread->id), STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);
    thread->turn = 0;
    if ((errno = runtime->libc.create(&thread->handle, &attributes, start, thread)))
        kernel_fail("starting a thread");
    pthread_attr_destroy(&attributes);
}

static void *enter(void *data)
{
    Thread *thread = data;
    thread->kernel_id = gettid();
    threads_await_turn(thread);
    kernel_watch_thread(thread);
    *kernel_selector(thread) = SYSCALL_DISPATCH_FILTER_BLOCK;
    lifetime_catch_exit(thread, lifetime_run);
}

void threads_create(Thread *thread)
{
    Aside aside = kernel_step_aside();
    *kernel_selector(thread) = SYSCALL_DISPATCH_FILTER_ALLOW;
    threads_launch(thread, enter);
    kernel_come_back(aside);
}

void threads_switch(Thread *from, Thread *to)
{
    Aside aside = kernel_step_aside();
    threads_give_turn(to);
    threads_await_turn(from);
    kernel_come_back(aside);
}

void threads_leave(void)
{
    const Ending *ending = &runtime->ending;
    kernel_step_aside();
    if (runtime->job->task == TASK_DEBUG && ending->verdict != VERDICT_PASSED) {
        dprintf(STDERR_FILENO, "engine explore: after %u steps: %s\n", runtime->run.length, ending->text);
        __asm__ volatile("int3");
        kernel_exit(1);
    }
    kernel_exit(0);
}

static _Noreturn void host_threads(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    threads_create(&runtime->threads[0]);
    threads_give_turn(&runtime->threads[0]);
    for (;;)
        kernel_call(SYS_pause, 0, 0, 0, 0, 0, 0);
}

/* The number of the system call in which the running thread sleeps, or -1. */
static long blocking_call(pid_t child)
{
    char path[64], text[32] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", child, runtime->run.current->kernel_id);
    char line[512] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *name_end = read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(fd);
    if (!name_end || name_end[2] != 'S')
        return -1;
    snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", child, runtime->run.current->kernel_id);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    long number = read(fd, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : -1;
    close(fd);
    return number < 0 ? SYS_restart_syscall : number;
}

static void end_from_outside(RunVerdict verdict)
{
    Ending *ending = &runtime->ending;
    ending->verdict = verdict;
    ending->thread = runtime->run.current->id;
    ending->signature = verdict;
    ending->stack.frames[0] = 0;
}

static int await_child(pid_t child, const sigset_t *child_ended)
{
    int status = 0, looks = 0;
    for (uint32_t seen = 0; waitpid(child, &status, WNOHANG) == 0; seen = runtime->run.length) {
        if (sigtimedwait(child_ended, NULL, &(struct timespec){ 0, LOOK_INTERVAL_NS }) > 0)
            continue;
        long call = seen == runtime->run.length ? blocking_call(child) : -1;
        looks = call < 0 ? 0 : looks + 1;
        if (looks == LOOKS_UNTIL_BLOCKED) {
            kill(child, SIGKILL);
            end_from_outside(VERDICT_UNSUPPORTED);
            runtime->ending.blocked_call = call + 1;
            if (runtime->run.current->op.kind == OP_CALL)
                runtime->ending.stack = runtime->call_stack;
        }
    }
    return status;
}

void threads_run(void)
{
    if (runtime->job->task == TASK_DEBUG)
        host_threads();
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_ended, NULL);
    pid_t child = fork();
    if (child < 0)
        kernel_fail("forking");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        kernel_watch_processor_time();
        host_threads();
    }
    int status = await_child(child, &child_ended);
    if (runtime->ending.verdict != VERDICT_RUNNING)
        return;
    end_from_outside(VERDICT_CRASH);
    if (WIFSIGNALED(status))
        snprintf(runtime->ending.text, sizeof runtime->ending.text, "SIG%s", sigabbrev_np(WTERMSIG(status)));
    else
        snprintf(runtime->ending.text, sizeof runtime->ending.text,
                 "the process was ended, as by a sanitizer, with status %d", WEXITSTATUS(status));
}
