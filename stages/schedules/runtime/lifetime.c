#include "stages/schedules/runtime/lifetime.h"

#include "stages/schedules/runtime/backend.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"

#include <errno.h>
#include <limits.h>
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
extern void (*const __init_array_end[])(int, char **, char **);
extern void (*const __fini_array_start[])(void), (*const __fini_array_end[])(void);
/* NOLINTEND(bugprone-reserved-identifier) */
int main(int count, char **arguments, char **environment);

static const uintptr_t nowhere[2];

static Thread *new_thread(void *(*start)(void *), void *argument)
{
    Run *run = &runtime->run;
    if (run->thread_count == MAX_THREADS)
        run_end(VERDICT_UNSUPPORTED, 0, "starts more than %d threads", MAX_THREADS - 1);
    if (run->thread_count == runtime->width) {
        runtime->report->lessons.threads = 4 * runtime->width;
        run_learned();
    }
    Thread *thread = &runtime->threads[run->thread_count++];
    memset(&thread->steps, 0, offsetof(Thread, clock) - offsetof(Thread, steps));
    thread->op.object = &runtime->no_object;
    thread->op.timed = false;
    thread->start = start;
    thread->argument = argument;
    thread->next_probe = FIRST_PROBE;
    clock_clear(thread->clock);
    clock_clear(thread->order);
    thread->clock[thread->id] = 1;
    run->live |= thread->set;
    return thread;
}

static void *run_main(void *unused)
{
    for (void (*const *constructor)(int, char **, char **) = runtime->constructors; constructor < __init_array_end;
         constructor++)
        (*constructor)(runtime->argument_count, runtime->arguments, environ);
    lifetime_exit(main(runtime->argument_count, runtime->arguments, environ), nowhere);
}

Thread *lifetime_add_main(void)
{
    Thread *thread = new_thread(run_main, NULL);
    thread->time_ns = START_OF_TIME_NS;
    return thread;
}

Thread *lifetime_add_thread(void *(*start)(void *), void *argument)
{
    Thread *parent = self, *thread = new_thread(start, argument);
    clock_release(parent, thread->clock);
    clock_join(thread->order, parent->order);
    thread->time_ns = parent->time_ns;
    spin_note_effect(parent);
    runtime->run.ready |= thread->set;
    backend_create(thread);
    return thread;
}

static void destroy_thread_locals(Thread *thread)
{
    while (thread->destructors) {
        Destructor *destructor = thread->destructors;
        thread->destructors = destructor->next;
        destructor->function(destructor->argument);
    }
}

static bool destroy_keys(void)
{
    bool any = false;
    for (pthread_key_t key = 0; key < MAX_KEYS; key++) {
        void *value = runtime->key_destructors[key] ? pthread_getspecific(key) : NULL;
        if (!value)
            continue;
        runtime->libc.set_specific(key, NULL);
        runtime->key_destructors[key](value);
        any = true;
    }
    return any;
}

static _Noreturn void finish(Thread *thread)
{
    Run *run = &runtime->run;
    destroy_thread_locals(thread);
    for (int round = 0; thread->used_keys && round < PTHREAD_DESTRUCTOR_ITERATIONS && destroy_keys(); round++)
        continue;
    if (run->live == thread->set && !run->exiting) {
        for (const Thread *other = runtime->threads; other < runtime->threads + run->thread_count; other++) {
            if (other != thread) {
                clock_join(thread->clock, other->clock);
                clock_join(thread->order, other->order);
            }
        }
        lifetime_exit(0, nowhere);
    }
    run->live &= ~thread->set;
    run->path = hash_mix(run->path, thread->path);
    if (thread->joiner)
        run_wake(thread->joiner);
    run_switch();
    __builtin_unreachable();
}

/* pthread_exit unwinds the stack up to the oldest cleanup buffer, which is this one. */
void lifetime_catch_exit(Thread *thread, void (*body)(Thread *))
{
    if (!__sigsetjmp_cancel(thread->exit_buffer.__cancel_jmp_buf, 0)) {
        __pthread_register_cancel(&thread->exit_buffer);
        body(thread);
    }
    self->stack_top = __builtin_frame_address(0);
    finish(self);
}

void lifetime_run(Thread *thread)
{
    self_set(thread);
    thread->stack_top = __builtin_frame_address(0);
    thread->result = thread->start(thread->argument);
    finish(thread);
}

Thread *lifetime_find(pthread_t handle)
{
    uintptr_t id = (handle - STACKS_ADDRESS) / (2 * STACK_BYTES);
    return id < runtime->run.thread_count && runtime->threads[id].handle == handle ? &runtime->threads[id] : NULL;
}

int lifetime_join(pthread_t handle, void **out_result, Caller caller)
{
    Thread *thread = self, *target = lifetime_find(handle);
    if (!target || target == thread)
        return target ? EDEADLK : ESRCH;
    if (target->detached || target->joiner)
        return EINVAL;
    target->joiner = thread;
    if (set_has(runtime->run.live, target->id)) {
        op_begin(OP_JOIN, (void *)NOTHING_ADDRESS, caller)->address = (void *)(uintptr_t)target->id;
        run_wait(caller);
    }
    clock_join(thread->clock, target->clock);
    clock_join(thread->order, target->order);
    if (target->time_ns > thread->time_ns)
        thread->time_ns = target->time_ns;
    spin_note_effect(thread);
    if (out_result)
        *out_result = target->result;
    return 0;
}

void lifetime_exit(int status, Caller caller)
{
    Run *run = &runtime->run;
    destroy_thread_locals(self);
    while (run->handler_count) {
        Destructor handler = runtime->exit_handlers[--run->handler_count];
        handler.function(handler.argument);
    }
    for (void (*const *destructor)(void) = __fini_array_end; destructor > __fini_array_start;)
        (*--destructor)();
    if (runtime->real_threads)
        fflush(NULL);
    lifetime_end_process(status, caller);
}

void lifetime_end_process(int status, Caller caller)
{
    Run *run = &runtime->run;
    if (status & 0xff)
        run_end(VERDICT_ASSERTION, caller_pc(caller), "the program exits with status %d", status & 0xff);
    run->exiting = true;
    op_begin(OP_EXIT, (void *)NOTHING_ADDRESS, caller);
    run_wait(caller);
    __builtin_unreachable();
}
