/* Accesses to memory: the search for data races among them, and those that are steps. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

typedef enum {
    ACCESS_READ = 0,
    ACCESS_WRITE = 1,
    ACCESS_ATOMIC = 2,
    ACCESS_FREE = 4,
} AccessKind;

/* The address space that the race detector needs at SHADOW_ADDRESS. */
size_t shadow_bytes(void);
/* Sets the running thread's access against the earlier ones, and records it. Returns whether another thread has used
 * that memory. */
bool shadow_check(uintptr_t address, size_t size, unsigned kind, uintptr_t pc);
/* The same, for the path of a plain access. */
bool shadow_check_inline(uintptr_t address, size_t size, unsigned kind, uintptr_t pc);
/* The memory is about to serve another purpose. */
void shadow_forget(uintptr_t address, size_t size);

/* A plain access by the running thread. A `piecemeal` one is made only after further calls of this function. */
void memory_access(const volatile void *address, size_t size, unsigned kind, bool piecemeal, Caller caller);
/* One that it has made since its last call of that function from the same place. It is never a step. */
void memory_accessed(const volatile void *address, size_t size, unsigned kind, Caller caller);
/* Begins an operation on a variable, which conflicts with those on any that overlaps it. */
Op *memory_op_begin(OpKind kind, const volatile void *address, size_t size, Caller caller);
/* Makes steps of the accesses at these two places, which race. Either may be 0. */
void memory_learn_race(uintptr_t pc, uintptr_t other_pc);
void memory_load_lessons(void);
