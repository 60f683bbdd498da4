/* Perf events that the kernel counts together or not at all, and the ways to bracket them.
 *
 * Fill in the first members of a zeroed Group; then open, attach, arm, any number of starts and stops, and close. */
#pragma once

#include "stages/measure/counters/event.h"

#define LEAST_RUNNING_SHARE 0.98

typedef enum {
    BRACKET_IOCTL, /* it counts only between a start and a stop */
    BRACKET_READ,  /* it counts all the time, and is read at both */
    BRACKET_RDPMC, /* the same, without entering the kernel */
    BRACKET_EXEC,  /* a child's exec starts it, and nothing stops it */
} Bracket;

/* As the kernel writes it. */
typedef struct {
    uint64_t count, enabled_ns, running_ns;
    uint64_t values[ENGINE_MAX_EVENTS];
} Reading;

typedef struct {
    const EngineKernel *kernel;
    Event *events[ENGINE_MAX_EVENTS];
    size_t count;

    Bracket bracket;
    int *fds; /* `count` for each task, the leader first */
    size_t tasks;
    struct perf_event_mmap_page *pages[ENGINE_MAX_EVENTS];
    Reading first, last, total;
    uint64_t brackets, discarded; /* of BRACKET_RDPMC */
    bool broken;
} Group;

/* For the calling thread. An event that is refused becomes absent and leaves the group, which may end up empty. */
void engine_group_open(Group *group, Bracket bracket);
/* Opens it with BRACKET_RDPMC where that is allowed and is cheaper than BRACKET_READ, or else with that. */
void engine_group_open_cheapest(Group *group);
/* Counts another thread too. False if that thread lives and cannot be counted. */
bool engine_group_attach(Group *group, pid_t thread);
void engine_group_arm(Group *group);
void engine_group_start(Group *group);
void engine_group_stop(Group *group);
/* What the brackets since the last call counted. Valid until the next call on the group; NULL if a read failed. */
const Reading *engine_group_take(Group *group);
/* Gives each event its outcome from engine_group_take. */
void engine_group_judge(Group *group, bool estimates);
void engine_group_close(Group *group);
