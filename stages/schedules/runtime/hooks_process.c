/* Threads, exits, allocation and the header of labels. */
#include "stages/schedules/runtime/hooks.h"

#include "stages/schedules/include/engine/explore.h"
#include "stages/schedules/runtime/heap.h"
#include "stages/schedules/runtime/kernel.h"
#include "stages/schedules/runtime/lifetime.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/trace.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names of libc, the C++ ABI and the sanitizers. */
extern typeof(pthread_create) __interceptor_pthread_create __attribute__((weak));

HOOK int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    if (!self)
        return (__interceptor_pthread_create ? __interceptor_pthread_create : REAL(pthread_create))(handle, attributes,
                                                                                                    start, argument);
    int state = PTHREAD_CREATE_JOINABLE;
    size_t stack_bytes = 0;
    if (attributes) {
        pthread_attr_getdetachstate(attributes, &state);
        pthread_attr_getstacksize(attributes, &stack_bytes);
    }
    Thread *thread = lifetime_add_thread(start, argument);
    thread->detached = state == PTHREAD_CREATE_DETACHED;
    thread->wants_more_stack = stack_bytes > STACK_BYTES;
    *handle = thread->handle;
    return 0;
}

HOOK int pthread_join(pthread_t handle, void **out_result)
{
    UNLESS_EXPLORED(pthread_join, handle, out_result);
    return lifetime_join(handle, out_result, CALLER);
}

HOOK int pthread_detach(pthread_t handle)
{
    UNLESS_EXPLORED(pthread_detach, handle);
    Thread *thread = lifetime_find(handle);
    if (!thread || thread->detached)
        return thread ? EINVAL : ESRCH;
    thread->detached = true;
    return 0;
}

HOOK void pthread_exit(void *result)
{
    if (self)
        self->result = result;
    (self ? runtime->libc.exit : REAL(pthread_exit))(result);
    __builtin_unreachable();
}

#define UNSUPPORTED_HOOK(name, parameters, ...)                                                                        \
    HOOK int name parameters                                                                                           \
    {                                                                                                                  \
        UNLESS_EXPLORED(name, __VA_ARGS__);                                                                            \
        run_end(VERDICT_UNSUPPORTED, caller_pc(CALLER), "calls " #name ", which is not scheduled");                    \
    }

UNSUPPORTED_HOOK(pthread_cancel, (pthread_t handle), handle)
UNSUPPORTED_HOOK(pthread_tryjoin_np, (pthread_t handle, void **result), handle, result)
UNSUPPORTED_HOOK(pthread_timedjoin_np, (pthread_t handle, void **result, const struct timespec *time), handle, result,
                 time)
UNSUPPORTED_HOOK(pthread_clockjoin_np, (pthread_t handle, void **result, clockid_t clock, const struct timespec *time),
                 handle, result, clock, time)

HOOK int pthread_setname_np(pthread_t handle, const char *name)
{
    UNLESS_EXPLORED(pthread_setname_np, handle, name);
    if (lifetime_find(handle))
        trace_name_thread(lifetime_find(handle), name);
    return 0;
}

HOOK int pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    UNLESS_EXPLORED(pthread_key_create, key, destructor);
    int outcome = runtime->libc.key_create(key, NULL);
    if (!outcome)
        runtime->key_destructors[*key] = destructor;
    return outcome;
}

HOOK int pthread_setspecific(pthread_key_t key, const void *value)
{
    UNLESS_EXPLORED(pthread_setspecific, key, value);
    self->used_keys = true;
    spin_note_effect(self);
    return runtime->libc.set_specific(key, value);
}

HOOK int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *module)
{
    UNLESS_EXPLORED(__cxa_thread_atexit_impl, function, argument, module);
    Destructor *destructor = heap_allocate(sizeof *destructor, 0);
    *destructor = (Destructor){ function, argument, self->destructors };
    self->destructors = destructor;
    return 0;
}

HOOK int __cxa_atexit(void (*function)(void *), void *argument, void *module)
{
    UNLESS_EXPLORED(__cxa_atexit, function, argument, module);
    if (runtime->run.handler_count == MAX_EXIT_HANDLERS)
        run_end(VERDICT_UNSUPPORTED, 0, "has more than %d exit handlers", MAX_EXIT_HANDLERS);
    runtime->exit_handlers[runtime->run.handler_count++] = (Destructor){ function, argument };
    return 0;
}

HOOK void __cxa_finalize(void *module)
{
    UNLESS_EXPLORED(__cxa_finalize, module);
}

/* A library's exit handlers run when the run ends, so it has to stay. */
HOOK int dlclose(void *module)
{
    UNLESS_EXPLORED(dlclose, module);
    return 0;
}

HOOK void exit(int status)
{
    if (self)
        lifetime_exit(status, CALLER);
    REAL(exit)(status);
    __builtin_unreachable();
}

HOOK void _exit(int status)
{
    if (self)
        lifetime_end_process(status, CALLER);
    kernel_exit(status);
}

HOOK void abort(void)
{
    if (self)
        run_end(VERDICT_CRASH, caller_pc(CALLER), "abort() was called");
    REAL(abort)();
    __builtin_unreachable();
}

HOOK void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    if (!self) {
        REAL(__assert_fail)(assertion, file, line, function);
        __builtin_unreachable();
    }
    /* The compiler may merge the calls of several assertions. */
    runtime->ending.signature = line;
    const char *slash = strrchr(file, '/');
    run_end(VERDICT_ASSERTION, caller_pc(CALLER), "%s:%u: `%s` is false", slash ? slash + 1 : file, line, assertion);
}

/* NOLINTEND(bugprone-reserved-identifier) */

/* The C++ library waits on futexes through this. */
HOOK long syscall(long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < LENGTH(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    long result = self && number == SYS_futex ? syscalls_perform(number, arguments, NULL, CALLER)
                                              : kernel_call(number, arguments[0], arguments[1], arguments[2],
                                                            arguments[3], arguments[4], arguments[5]);
    if (result >= 0 || result < -PAGE_BYTES)
        return result;
    errno = (int)-result;
    return -1;
}

HOOK void explore_thread(const char *name)
{
    if (self)
        trace_name_thread(self, name);
}

HOOK void explore_name(const volatile void *object, const char *name)
{
    if (self && runtime->keeps_texts)
        object_at((uintptr_t)object)->name = trace_text(name);
}

HOOK void explore_label(const char *label)
{
    if (self && runtime->keeps_texts)
        self->label = trace_text(label);
}

HOOK void explore_yield(const char *label)
{
    if (!self)
        return;
    Caller caller = CALLER;
    if (label)
        explore_label(label);
    op_begin(OP_YIELD, (void *)YIELD_ADDRESS, caller);
    run_step(caller);
    self->impurities += UINT64_C(1) << 32;
}
