/* Depth-first search of the tree of schedules, by running the program again up to each branch.
 *
 * The reduction is source-set DPOR with sleep sets (Abdulla, Aronis, Jonsson and Sagonas, POPL 2014). A step that can
 * block does not race with the steps that ran while its object was closed to it, but with the one that closed it. */
#pragma once

#include "stages/schedules/runtime/picker.h"

/* The memory that `nodes` needs for each step. */
size_t tree_node_bytes(void);

/* Begins a search; `bound` limits preemptions, or is -1. */
void tree_start(bool reduces, int32_t bound);
void tree_stop(void);
unsigned tree_pick(const Decision *decision);
/* After a run, moves on to the next branch, if there is one. */
bool tree_advance(void);
/* Whether the run ended before it reached the branch that it was meant to take. */
bool tree_fell_short(void);

/* The test for spinning sees stale bytes on the stack, so it may not repeat itself; this brings its result back. */
void tree_recall_spinning(void);
/* A spinning thread is about to go on. Another branch has it wait no round at all, so this run branches no further. */
void tree_settle(void);
