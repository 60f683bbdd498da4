/* malloc and its family. A program that is built with AddressSanitizer keeps that one's instead. */
#include "stages/schedules/runtime/heap.h"
#include "stages/schedules/runtime/hooks.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): libc's names for its own, which need no look-up. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);
/* NOLINTEND(bugprone-reserved-identifier) */

static void *allocate(size_t size, size_t alignment)
{
    void *memory = heap_allocate(size, alignment);
    if (!memory)
        errno = ENOMEM;
    return memory;
}

HOOK void *malloc(size_t size)
{
    return self ? allocate(size, 0) : __libc_malloc(size);
}

HOOK void *calloc(size_t count, size_t size)
{
    size_t total;
    if (!self)
        return __libc_calloc(count, size);
    return allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, 0);
}

HOOK void *memalign(size_t alignment, size_t size)
{
    return self && !(alignment & (alignment - 1)) ? allocate(size, alignment) : __libc_memalign(alignment, size);
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

HOOK int posix_memalign(void **out_memory, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    *out_memory = memalign(alignment, size);
    return *out_memory ? 0 : ENOMEM;
}

/* What libc allocated before the run stays where it is: its allocator would take locks, and memory is restored anyway.
 */
HOOK void free(void *memory)
{
    if (self && heap_owns(memory))
        heap_free(memory, CALLER);
    else if (!self && !heap_owns(memory))
        __libc_free(memory);
}

HOOK size_t malloc_usable_size(void *memory)
{
    return heap_owns(memory) ? heap_block_bytes(memory) : REAL(malloc_usable_size)(memory);
}

HOOK void *realloc(void *memory, size_t size)
{
    if (!self && !heap_owns(memory))
        return __libc_realloc(memory, size);
    void *moved = size || !memory ? memalign(1, size) : NULL;
    if (!memory || (!moved && size))
        return moved;
    size_t old_size = malloc_usable_size(memory);
    if (self && heap_owns(memory))
        heap_free(memory, CALLER);
    return moved ? memcpy(moved, memory, old_size < size ? old_size : size) : NULL;
}
