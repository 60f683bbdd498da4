/* Tells whether a command's events counted all of it. The kernel silently takes them from a process that gains a
 * privilege at an exec, or runs a file that its user may not read. They then keep what they had, which may be 0. */
#pragma once

#include "stages/measure/counters/group.h"

typedef struct {
    Event faults;
    Group group;
} Witness;

typedef enum {
    WITNESSED_ALL,
    WITNESSED_LITTLE, /* a descendant that did most of the work was lost */
    WITNESSED_NOTHING,
} Witnessed;

/* In a process that has had no children, before it starts the command. */
void engine_witness_open(Witness *witness, const EngineKernel *kernel);
/* After the command was reaped. */
Witnessed engine_witness_close(Witness *witness);
