/* Each fiber borrows the stack and the thread-local storage of a real thread that is parked for good, so it has its own
 * errno, pthread_self and exception in flight. */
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

static _Noreturn void *lend(void *data)
{
    Thread *thread = data;
    thread->fiber.tls = (uintptr_t)__builtin_thread_pointer();
    thread->fiber_stack = (char *)__builtin_frame_address(0) - LENDER_BYTES - thread->id % 8 * STAGGER_BYTES;
    threads_give_turn(thread);
    for (;;)
        kernel_call(SYS_pause, 0, 0, 0, 0, 0, 0);
}

static char *tls_start(const Thread *thread)
{
    return (char *)thread->fiber.tls - runtime->tls_bytes;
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
    lifetime_run(runtime->run.current);
}

void fibers_create(Thread *thread)
{
    thread->fiber.context = make_fcontext(thread->fiber_stack, STACK_BYTES, enter_fiber);
}

/* jump_fcontext leaves by a jump. Entering it by one too keeps the processor's stack of return addresses in step. */
Transfer fibers_jump(void *to, void *data) __attribute__((visibility("hidden")));
__asm__(".pushsection .text; fibers_jump: lea 1f(%rip), %rax; push %rax; jmp jump_fcontext; 1: ret; .popsection");

inline void fibers_switch(Fiber *from, const Fiber *to)
{
    __asm__ volatile("wrfsbase %0" : : "r"(to->tls) : "memory");
    Transfer transfer = fibers_jump(to->context, from);
    ((Fiber *)transfer.data)->context = transfer.context;
}

void fibers_run(void)
{
    Thread *main_thread = &runtime->threads[0];
    fibers_create(main_thread);
    *kernel_selector(main_thread) = SYSCALL_DISPATCH_FILTER_BLOCK;
    fibers_switch(&runtime->driver, &main_thread->fiber);
    *kernel_selector(main_thread) = SYSCALL_DISPATCH_FILTER_ALLOW;
    restore_memory();
    for (const Thread *thread = main_thread; thread < main_thread + runtime->run.thread_count; thread++)
        memcpy(tls_start(thread), thread->fresh_tls, thread->used_keys ? whole_tls_bytes(thread) : runtime->tls_bytes);
}
