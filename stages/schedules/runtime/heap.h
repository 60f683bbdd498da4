/* The program's heap during a run. Each thread allocates from an arena of its own, so an address does not depend on the
 * schedule. Freed memory is used again only in a large arena: until then a use after free is noticed. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

static inline bool heap_owns(const volatile void *address)
{
    return (uintptr_t)address - HEAP_ADDRESS < MAX_THREADS * ARENA_BYTES;
}

/* Empties the arenas of the last run. */
void heap_reset(void);
/* Zeroed memory for the running thread, or NULL. */
void *heap_allocate(size_t size, size_t alignment);
size_t heap_block_bytes(const void *memory);
void heap_free(void *memory, Caller caller);
