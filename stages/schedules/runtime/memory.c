#include "stages/schedules/runtime/memory.h"

#include "stages/schedules/runtime/hooks.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/trace.h"

#define BLOCK_TAG (UINT64_C(1) << 62)

enum {
    BLOCK_BYTES = 16,
    ACCESSES_TO_TIRE = 1 << 24,
    LONGEST_PROBE = 4096,
};

static bool lessons_have(const Lessons *lessons, uint64_t site)
{
    for (uint32_t i = 0; i < lessons->site_count; i++)
        if (lessons->sites[i] == site)
            return true;
    return false;
}

/* Modules are loaded on page boundaries, so the offset in the page rules most places out at once. */
static bool is_racy(uintptr_t pc)
{
    return runtime->racy_offsets[pc % PAGE_BYTES] && lessons_have(&runtime->job->lessons, trace_site(pc));
}

void memory_load_lessons(void)
{
    const Lessons *lessons = &runtime->job->lessons;
    for (uint32_t i = 0; i < lessons->site_count; i++)
        runtime->racy_offsets[lessons->sites[i] % PAGE_BYTES] = true;
}

void memory_learn_race(uintptr_t pc, uintptr_t other_pc)
{
    Lessons *lessons = &runtime->report->lessons;
    const uintptr_t pcs[] = { pc, other_pc };
    for (int i = 0; i < 2 && runtime->job->task == TASK_SEARCH; i++) {
        if (!pcs[i] || lessons_have(lessons, trace_site(pcs[i])))
            continue;
        if (lessons->site_count == MAX_RACY_SITES)
            run_end(VERDICT_UNSUPPORTED, pcs[i], "has data races in more than %d places", MAX_RACY_SITES);
        lessons->sites[lessons->site_count++] = trace_site(pcs[i]);
        runtime->run.learned = true;
    }
}

static void need_grain(Grain grain)
{
    if (runtime->job->lessons.grain < grain) {
        runtime->report->lessons.grain = grain;
        run_learned();
    }
}

static void check_overlap(Object *object, size_t size)
{
    unsigned offset = object->address % BLOCK_BYTES;
    uint16_t added = ((1U << size) - 1) << offset & ~object->bytes;
    if (!added)
        return;
    Object *block = object_at((object->address - offset) | BLOCK_TAG);
    if (block->count & added)
        need_grain(GRAIN_BLOCK);
    block->count |= added;
    object->bytes |= added;
}

Op *memory_op_begin(OpKind kind, const volatile void *address, size_t size, Caller caller)
{
    Op *op = op_begin(kind, address, caller);
    if (!runtime->tree.reduces)
        return op;
    uintptr_t offset = (uintptr_t)address % BLOCK_BYTES;
    bool is_wide = size > BLOCK_BYTES || offset + size > BLOCK_BYTES;
    if (is_wide)
        need_grain(GRAIN_MEMORY);
    Grain grain = runtime->job->lessons.grain;
    if (grain == GRAIN_ADDRESS && !is_wide)
        check_overlap(op->object, size);
    else
        op->other = object_at(grain == GRAIN_BLOCK ? ((uintptr_t)address - offset) | BLOCK_TAG : MEMORY_ADDRESS);
    return op;
}

/* A loop over plain memory has no step at which it could be stopped, so it gets a few, at ever longer intervals, and
 * more for as long as it keeps to the same addresses. */
static COLD void probe_for_loop(Thread *thread, const volatile void *address, Caller caller)
{
    uint64_t done = thread->accesses - thread->next_probe;
    if (done == 0)
        spin_note_effect(thread);
    if (done < PROBE_LENGTH)
        thread->probed[done] = address;
    bool repeats = false;
    for (size_t i = 0; i < PROBE_LENGTH && done < LONGEST_PROBE; i++)
        repeats |= thread->probed[i] == address;
    if (!repeats)
        thread->next_probe = 2 * thread->accesses;
    if (!repeats && (done == LONGEST_PROBE || thread->accesses > ACCESSES_TO_TIRE))
        runtime->run.tired |= thread->set;
    run_begin_pause(caller)->address = address;
    run_step(caller);
}

static COLD void step_to_access(const volatile void *address, size_t size, unsigned kind, bool piecemeal, Caller caller)
{
    OpKind op_kind = kind & ACCESS_FREE ? OP_FREE : kind & ACCESS_WRITE ? OP_WRITE : OP_READ;
    memory_op_begin(op_kind, address, piecemeal ? SIZE_MAX : size, caller)->writes = piecemeal || kind & ACCESS_WRITE;
    run_step(caller);
}

static ALWAYS_INLINE void record_access(const volatile void *address, size_t size, unsigned kind, Caller caller)
{
    bool shared = shadow_check_inline((uintptr_t)address, size, kind, caller_pc(caller));
    /* The test for spinning sees the thread's own stack for itself. */
    bool on_stack = (uintptr_t)address > (uintptr_t)caller && (uintptr_t)address < (uintptr_t)self->stack_top;
    if (kind & ACCESS_WRITE && (shared || !on_stack))
        spin_note_effect(self);
}

static ALWAYS_INLINE void access_memory(const volatile void *address, size_t size, unsigned kind, bool piecemeal,
                                        Caller caller)
{
    Thread *thread = self;
    uintptr_t pc = caller_pc(caller);
    thread->path = thread->path * 31 + pc;
    if (UNLIKELY(++thread->accesses >= thread->next_probe))
        probe_for_loop(thread, address, caller);
    if (UNLIKELY(runtime->allow_races) && is_racy(pc))
        step_to_access(address, size, kind, piecemeal, caller);
    record_access(address, size, kind, caller);
}

void memory_access(const volatile void *address, size_t size, unsigned kind, bool piecemeal, Caller caller)
{
    access_memory(address, size, kind, piecemeal, caller);
}

void memory_accessed(const volatile void *address, size_t size, unsigned kind, Caller caller)
{
    record_access(address, size, kind, caller);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): what -fsanitize=thread makes the compiler call. */

#define ACCESS_HOOK(name, size, kind)                                                                                  \
    HOOK void name(const void *address)                                                                                \
    {                                                                                                                  \
        if (self)                                                                                                      \
            access_memory(address, size, kind, false, CALLER);                                                         \
    }

#define ACCESS_HOOKS(size)                                                                                             \
    ACCESS_HOOK(__tsan_read##size, size, ACCESS_READ)                                                                  \
    ACCESS_HOOK(__tsan_write##size, size, ACCESS_WRITE)                                                                \
    HOOK void __tsan_unaligned_read##size(const void *) __attribute__((alias("__tsan_read" #size)));                   \
    HOOK void __tsan_unaligned_write##size(const void *) __attribute__((alias("__tsan_write" #size)));

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)
ACCESS_HOOK(__tsan_vptr_read, sizeof(void *), ACCESS_READ)

HOOK void __tsan_read_range(const void *address, size_t size)
{
    if (self && size)
        memory_access(address, size, ACCESS_READ, true, CALLER);
}

HOOK void __tsan_write_range(const void *address, size_t size)
{
    if (self && size)
        memory_access(address, size, ACCESS_WRITE, true, CALLER);
}

HOOK void __tsan_vptr_update(void **address, void *value)
{
    if (self && *address != value)
        memory_access(address, sizeof value, ACCESS_WRITE, false, CALLER);
}

/* NOLINTEND(bugprone-reserved-identifier) */
