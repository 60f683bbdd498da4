#include "stages/schedules/runtime/heap.h"

#include "stages/schedules/runtime/kernel.h"
#include "stages/schedules/runtime/memory.h"
#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/trace.h"

#include <sys/mman.h>

#define IN_USE UINT64_C(0x6b636f6c62207375)

enum {
    ALIGNMENT = 16,
    REUSE_FROM_BYTES = 16 << 20,
    UNMAP_FROM_BYTES = 256 << 10,
    OVERRUN_BYTES = 256,
};

typedef struct {
    uint64_t state; /* IN_USE, or the next free block of its class */
    size_t size;
} Header;

static char *arena_of(const Thread *thread)
{
    return (char *)(HEAP_ADDRESS + ARENA_BYTES * thread->id);
}

void heap_reset(void)
{
    for (Thread *thread = runtime->threads; thread < runtime->threads + runtime->run.thread_count; thread++) {
        if (!thread->arena_bytes)
            continue;
        size_t size = thread->arena_bytes + OVERRUN_BYTES;
        if (size < UNMAP_FROM_BYTES && !runtime->real_threads)
            memset(arena_of(thread), 0, size);
        else if (!runtime->real_threads)
            kernel_call(SYS_madvise, (long)arena_of(thread), size, MADV_DONTNEED, 0, 0, 0);
        thread->arena_bytes = 0;
        memset(thread->free_blocks, 0, sizeof thread->free_blocks);
    }
}

static unsigned size_class(size_t size)
{
    return size <= ALIGNMENT ? 4 : 64 - __builtin_clzl(size - 1);
}

static Header *header_of(const void *memory)
{
    return (Header *)memory - 1;
}

static void *reuse(Thread *thread, size_t size, size_t alignment)
{
    void *memory = thread->free_blocks[size_class(size)];
    if (!memory || (uintptr_t)memory % alignment)
        return NULL;
    thread->free_blocks[size_class(size)] = (void *)header_of(memory)->state;
    header_of(memory)->state = IN_USE;
    shadow_forget((uintptr_t)memory, header_of(memory)->size);
    return memset(memory, 0, size);
}

void *heap_allocate(size_t size, size_t alignment)
{
    Thread *thread = self;
    if (size > ARENA_BYTES || alignment > ARENA_BYTES)
        return NULL;
    alignment = alignment < ALIGNMENT ? ALIGNMENT : alignment;
    spin_note_effect(thread);
    if (thread->arena_bytes >= REUSE_FROM_BYTES) {
        void *memory = reuse(thread, size, alignment);
        if (memory)
            return memory;
        size = (size_t)1 << size_class(size);
    }
    size = (size + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    size_t start = (thread->arena_bytes + sizeof(Header) + alignment - 1) & -alignment;
    if (start + size + PAGE_BYTES > ARENA_BYTES)
        run_end(VERDICT_UNSUPPORTED, 0, "allocates more than 4 GiB on one thread");
    thread->arena_bytes = start + size;
    *header_of(arena_of(thread) + start) = (Header){ IN_USE, size };
    return arena_of(thread) + start;
}

size_t heap_block_bytes(const void *memory)
{
    return header_of(memory)->size;
}

void heap_free(void *memory, Caller caller)
{
    Header *header = header_of(memory);
    if (header->state == IN_USE && !trace_is_system_code(caller_pc(caller)))
        memory_access(memory, header->size, ACCESS_WRITE | ACCESS_FREE, false, caller);
    if (header->state != IN_USE)
        run_end(VERDICT_CRASH, caller_pc(caller),
                "free of a block that is not allocated, or whose start was overwritten");
    header->state = 0;
    if (header->size >= ALIGNMENT) {
        void **first = &self->free_blocks[63 - __builtin_clzl(header->size)];
        header->state = (uintptr_t)*first;
        *first = memory;
    }
}
