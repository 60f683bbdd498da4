/* Loops that wait for another thread.
 *
 * A thread that comes back to the same operation with the same registers and stack, having changed nothing, is
 * `spinning`: that round can be left out of any schedule, so stopping the thread there loses nothing. One that merely
 * repeats itself for long is `tired`, and stopping it may leave a gap in the search. Both wait until no other thread
 * can run. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

void spin_arrive(Thread *thread, Caller caller);
/* The stopped thread to run now, or none if the run is over. */
ThreadSet spin_resume(ThreadSet possible);

/* The thread changed something that others can see. */
static inline void spin_note_effect(Thread *thread)
{
    thread->visit_count = 0;
}

/* It gave up the lock that it took as its `acquisition`th. */
void spin_note_release(Thread *thread, uint32_t acquisition);
/* Its attempt at a lock failed. */
void spin_note_refusal(uintptr_t pc);
/* Whether a lock that a skipped round would have held might have changed the course of another thread. */
bool spin_hid_refusals(void);
