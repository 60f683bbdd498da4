/* Each fiber borrows the stack and the thread-local storage of a real thread that is parked for good, so it has its own
 * errno, pthread_self and exception in flight. Changing the thread pointer takes a third of a step, so a fiber has one
 * that leads nowhere until it faults on it. */
#include "stages/schedules/runtime/backend.h"

#include "stages/schedules/runtime/kernel.h"
#include "stages/schedules/runtime/lifetime.h"
#include "stages/schedules/runtime/restore.h"

#include <link.h>

enum {
    LENDER_BYTES = 32 << 10, /* of its stack that a parked thread keeps */
    STAGGER_BYTES = 576,     /* so that the stacks do not share cache sets */
};

/* Boost.Context's. Its jump_fcontext(to, data) returns one. */
typedef struct {
    void *context, *data;
} Transfer;
void *make_fcontext(void *top, size_t size, void (*entry)(Transfer));

static int measure_tls(struct dl_phdr_info *info, size_t size, void *data)
{
    size_t below = (char *)__builtin_thread_pointer() - (char *)info->dlpi_tls_data;
    if (info->dlpi_tls_data && below < STACK_BYTES && below > runtime->tls_bytes)
        runtime->tls_bytes = below;
    return 0;
}

static _Noreturn void park(Thread *thread)
{
    thread->lent_tls = (uintptr_t)__builtin_thread_pointer();
    thread->fiber.tls = NO_TLS_ADDRESS;
    thread->fiber_stack = (char *)__builtin_frame_address(0) - LENDER_BYTES - thread->id % 8 * STAGGER_BYTES;
    threads_give_turn(thread);
    for (;;)
        kernel_call(SYS_pause, 0, 0, 0, 0, 0, 0);
}

static _Noreturn void *lend(void *thread)
{
    lifetime_catch_exit(thread, park);
}

static bool uses_tls(const Thread *thread)
{
    return thread->fiber.tls != NO_TLS_ADDRESS;
}

static char *tls_start(const Thread *thread)
{
    return (char *)thread->lent_tls - runtime->tls_bytes;
}

/* Up to the end of the control block, which holds the values of keys. */
static size_t whole_tls_bytes(const Thread *thread)
{
    return stack_base(thread->id) + STACK_BYTES - tls_start(thread);
}

void fibers_start(void)
{
    dl_iterate_phdr(measure_tls, NULL);
    restore_find_regions();
    runtime->driver.tls = (uintptr_t)__builtin_thread_pointer();
    for (uint32_t id = 0; id < runtime->width; id++)
        threads_launch(&runtime->threads[id], lend);
    for (uint32_t id = 0; id < runtime->width; id++) {
        Thread *thread = &runtime->threads[id];
        threads_await_turn(thread);
        if (id == 0)
            memcpy(tls_start(thread), (char *)runtime->driver.tls - runtime->tls_bytes, runtime->tls_bytes);
        thread->fresh_tls =
            memcpy(kernel_map(0, whole_tls_bytes(thread), false), tls_start(thread), whole_tls_bytes(thread));
    }
    kernel_watch_thread(&runtime->threads[0]);
    kernel_watch_processor_time();
    restore_take_snapshot();
}

static void enter_fiber(Transfer transfer)
{
    ((Fiber *)transfer.data)->context = transfer.context;
    Thread *thread = self;
    /* The last run may have ended with a cleanup handler pushed. */
    if (uses_tls(thread))
        __pthread_register_cancel(&thread->exit_buffer);
    lifetime_run(thread);
}

void fibers_create(Thread *thread)
{
    thread->fiber.context = make_fcontext(thread->fiber_stack, STACK_BYTES, enter_fiber);
}

/* jump_fcontext leaves by a jump. Entering it by one too keeps the processor's stack of return addresses in step. */
Transfer fibers_jump(void *to, void *data) __attribute__((visibility("hidden")));
__asm__(".pushsection .text; fibers_jump: lea 1f(%rip), %rax; push %rax; jmp jump_fcontext; 1: ret; .popsection");

static void set_thread_pointer(uintptr_t pointer)
{
    __asm__ volatile("wrfsbase %0" : : "r"(pointer) : "memory");
}

bool fibers_note_tls_use(const void *address)
{
    Thread *thread = runtime->run.current;
    if (runtime->real_threads || (uintptr_t)address - (NO_TLS_ADDRESS - STACK_BYTES) >= 2 * STACK_BYTES ||
        uses_tls(thread))
        return false;
    set_thread_pointer(thread->fiber.tls = thread->lent_tls);
    return true;
}

static ALWAYS_INLINE void jump(Fiber *from, const Fiber *to)
{
    if (to->tls != from->tls)
        set_thread_pointer(to->tls);
    Transfer transfer = fibers_jump(to->context, from);
    ((Fiber *)transfer.data)->context = transfer.context;
}

ALWAYS_INLINE void fibers_switch(Thread *from, Thread *to)
{
    self_as_fiber = to;
    jump(&from->fiber, &to->fiber);
}

void fibers_leave(void)
{
    jump(&self->fiber, &runtime->driver);
    __builtin_unreachable();
}

void fibers_run(void)
{
    Thread *main_thread = self_as_fiber = &runtime->threads[0];
    fibers_create(main_thread);
    *kernel_selector(main_thread) = SYSCALL_DISPATCH_FILTER_BLOCK;
    jump(&runtime->driver, &main_thread->fiber);
    *kernel_selector(main_thread) = SYSCALL_DISPATCH_FILTER_ALLOW;
    self_as_fiber = NULL;
    restore_memory();
    for (const Thread *thread = main_thread; thread < main_thread + runtime->run.thread_count; thread++)
        if (uses_tls(thread))
            memcpy(tls_start(thread), thread->fresh_tls,
                   thread->used_keys ? whole_tls_bytes(thread) : runtime->tls_bytes);
}
