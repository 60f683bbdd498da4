/* What -fsanitize=thread makes the compiler call for atomics. An atomic operation is always sequentially consistent;
 * its memory order decides only which plain accesses it keeps from racing. */
#include "stages/schedules/runtime/hooks.h"

#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/trace.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the compilers' names. */

static bool acquires(int order)
{
    return (order & 7) != __ATOMIC_RELAXED && (order & 7) != __ATOMIC_RELEASE;
}

static bool releases(int order)
{
    return (order & 7) >= __ATOMIC_RELEASE;
}

static void start_fencing(Thread *thread)
{
    if (thread->fenced)
        return;
    clock_clear(thread->fence_clock);
    clock_clear(thread->unfenced_clock);
    thread->fenced = true;
}

static void synchronise_read(Thread *thread, const Object *variable, int order)
{
    if (!acquires(order))
        start_fencing(thread);
    clock_join(acquires(order) ? thread->clock : thread->unfenced_clock, variable->clock);
}

static void synchronise_write(Thread *thread, Object *variable, int order)
{
    /* Another thread's store ends a release sequence; an update continues it. */
    if (thread->op.kind == OP_STORE) {
        if (variable->owner != thread->id || variable->count)
            clock_clear(variable->clock);
        variable->owner = thread->id;
        variable->count = 0;
    } else {
        variable->count = 1;
    }
    if (releases(order))
        clock_release(thread, variable->clock);
    else if (thread->fenced)
        clock_join(variable->clock, thread->fence_clock);
}

/* With `expected`, it writes only if it finds that. */
static void begin_atomic(OpKind kind, const volatile void *address, size_t size, const void *expected, Caller caller)
{
    /* A bad address must fault on this thread's turn. */
    (void)*(const volatile char *)address;
    Op *op = memory_op_begin(kind, address, size, caller);
    op->writes = kind != OP_LOAD;
    op->compared = expected;
    op->compared_size = size;
    run_step(caller);
}

static void end_atomic(size_t size, bool wrote, bool changed, int order)
{
    Thread *thread = self;
    const Op *op = &thread->op;
    if (op->kind != OP_STORE)
        synchronise_read(thread, op->object, order);
    shadow_check((uintptr_t)op->address, size, ACCESS_ATOMIC | (wrote ? ACCESS_WRITE : 0), op->pc);
    if (wrote)
        synchronise_write(thread, op->object, order);
    else if (op->kind == OP_UPDATE)
        trace_refusal();
    if (changed)
        spin_note_effect(thread);
}

/* `value` may name `old` and `operand`. Outside the explorer, other threads run at the same time. */
#define UPDATE_HOOK(bits, name, Result, kind, value)                                                                   \
    HOOK Result __tsan_atomic##bits##_##name(volatile Atom##bits *address, Atom##bits operand, int order)              \
    {                                                                                                                  \
        if (self)                                                                                                      \
            begin_atomic(kind, address, sizeof operand, NULL, CALLER);                                                 \
        Atom##bits old = *address;                                                                                     \
        for (Atom##bits found; (found = __sync_val_compare_and_swap(address, old, (Atom##bits)(value))) != old;)       \
            old = found;                                                                                               \
        if (self)                                                                                                      \
            end_atomic(sizeof old, true, old != (Atom##bits)(value), order);                                           \
        return (Result)old;                                                                                            \
    }

#define EXCHANGE_HOOK(bits, name)                                                                                      \
    HOOK int __tsan_atomic##bits##_compare_exchange_##name(volatile Atom##bits *address, Atom##bits *expected,         \
                                                           Atom##bits value, int order, int failure_order)             \
    {                                                                                                                  \
        Atom##bits wanted = *expected, old = exchange##bits(address, wanted, value, order, failure_order, CALLER);     \
        if (old != wanted)                                                                                             \
            *expected = old;                                                                                           \
        if (old != wanted && self)                                                                                     \
            memory_access(expected, sizeof old, ACCESS_WRITE, false, CALLER);                                          \
        return old == wanted;                                                                                          \
    }

#define ATOMIC_HOOKS(bits, Type)                                                                                       \
    typedef Type Atom##bits;                                                                                           \
    HOOK Type __tsan_atomic##bits##_load(volatile Type *address, int order)                                            \
    {                                                                                                                  \
        if (self) {                                                                                                    \
            begin_atomic(OP_LOAD, address, sizeof(Type), NULL, CALLER);                                                \
            end_atomic(sizeof(Type), false, false, order);                                                             \
        }                                                                                                              \
        Type value = self || sizeof(Type) <= sizeof(long) ? *address : __sync_val_compare_and_swap(address, 0, 0);     \
        __atomic_signal_fence(__ATOMIC_SEQ_CST);                                                                       \
        return value;                                                                                                  \
    }                                                                                                                  \
    static Type exchange##bits(volatile Type *address, Type expected, Type value, int order, int failure_order,        \
                               Caller caller)                                                                          \
    {                                                                                                                  \
        if (self)                                                                                                      \
            begin_atomic(OP_UPDATE, address, sizeof(Type), &expected, caller);                                         \
        Type old = __sync_val_compare_and_swap(address, expected, value);                                              \
        if (self)                                                                                                      \
            end_atomic(sizeof(Type), old == expected, old == expected && old != value,                                 \
                       old == expected ? order : failure_order);                                                       \
        return old;                                                                                                    \
    }                                                                                                                  \
    HOOK Type __tsan_atomic##bits##_compare_exchange_val(volatile Type *address, Type expected, Type value, int order, \
                                                         int failure_order)                                            \
    {                                                                                                                  \
        return exchange##bits(address, expected, value, order, failure_order, CALLER);                                 \
    }                                                                                                                  \
    EXCHANGE_HOOK(bits, strong)                                                                                        \
    EXCHANGE_HOOK(bits, weak)                                                                                          \
    UPDATE_HOOK(bits, store, void, OP_STORE, operand)                                                                  \
    UPDATE_HOOK(bits, exchange, Type, OP_UPDATE, operand)                                                              \
    UPDATE_HOOK(bits, fetch_add, Type, OP_UPDATE, old + operand)                                                       \
    UPDATE_HOOK(bits, fetch_sub, Type, OP_UPDATE, old - operand)                                                       \
    UPDATE_HOOK(bits, fetch_and, Type, OP_UPDATE, old &operand)                                                        \
    UPDATE_HOOK(bits, fetch_or, Type, OP_UPDATE, old | operand)                                                        \
    UPDATE_HOOK(bits, fetch_xor, Type, OP_UPDATE, old ^ operand)                                                       \
    UPDATE_HOOK(bits, fetch_nand, Type, OP_UPDATE, ~(old & operand))

ATOMIC_HOOKS(8, uint8_t)
ATOMIC_HOOKS(16, uint16_t)
ATOMIC_HOOKS(32, uint32_t)
ATOMIC_HOOKS(64, uint64_t)
ATOMIC_HOOKS(128, unsigned __int128)

HOOK void __tsan_atomic_thread_fence(int order)
{
    Thread *thread = self;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!thread)
        return;
    start_fencing(thread);
    if (acquires(order))
        clock_join(thread->clock, thread->unfenced_clock);
    if (releases(order))
        clock_release(thread, thread->fence_clock);
}

/* ThreadSanitizer's annotations, which libraries use when they see that it is on. */

HOOK void __tsan_acquire(void *address)
{
    if (self)
        clock_join(self->clock, object_at((uintptr_t)address)->readers_clock);
}

HOOK void __tsan_release(void *address)
{
    if (self)
        clock_release(self, object_at((uintptr_t)address)->readers_clock);
}

/* Each instrumented file has a constructor that calls this. */
HOOK void __tsan_init(void)
{
    if (self)
        runtime->instrumented = true;
}

#define IDLE_HOOK(name)                                                                                                \
    HOOK void name(void)                                                                                               \
    {                                                                                                                  \
    }

IDLE_HOOK(__tsan_init_in_part) /* see link_audit.h */
IDLE_HOOK(__tsan_func_entry)
IDLE_HOOK(__tsan_func_exit)
IDLE_HOOK(__tsan_atomic_signal_fence)
IDLE_HOOK(__tsan_mutex_create)
IDLE_HOOK(__tsan_mutex_destroy)
IDLE_HOOK(__tsan_mutex_pre_lock)
IDLE_HOOK(__tsan_mutex_post_lock)
IDLE_HOOK(__tsan_mutex_pre_unlock)
IDLE_HOOK(__tsan_mutex_post_unlock)
IDLE_HOOK(__tsan_mutex_pre_signal)
IDLE_HOOK(__tsan_mutex_post_signal)

/* NOLINTEND(bugprone-reserved-identifier) */
