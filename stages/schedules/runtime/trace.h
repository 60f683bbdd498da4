/* What people need to understand a run: names, labels and call stacks. A search records none of it. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

void trace_list_modules(void);
/* A place in the code, as a number that is the same in every process. */
uint64_t trace_site(uintptr_t pc);
/* Whether the place is in the system's libraries, whose own synchronisation is not seen. */
bool trace_is_system_code(uintptr_t pc);
/* The calls that lead to `pc`; unless `deep`, that place alone. */
void trace_stack(CallStack *stack, uintptr_t pc, bool deep);

/* 0 unless texts are kept. */
TextId trace_text(const char *text);
bool trace_filter_accepts(const Thread *thread);

/* Around a run that is traced, and that repeats the one before it. */
void trace_begin(void);
void trace_finish(void);

void trace_arrival(Thread *thread);
void trace_step(Thread *thread, bool preempts);

/* These do nothing unless the run is traced. */
void trace_name_thread(const Thread *thread, const char *name);
void trace_refusal(void);
void trace_hold(void);
void trace_release(const volatile void *address);
void trace_access(unsigned kind, uintptr_t pc);
void trace_conflict(uintptr_t address, unsigned earlier_thread, unsigned earlier_kind, uintptr_t earlier_pc,
                    unsigned kind, uintptr_t pc);
