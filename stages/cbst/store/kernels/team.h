/* The threads that share an item: one thread, a warp or a block. This file is all that the kernels know of where
 * they run. Every lane of a team must reach each sync and vote. */
#pragma once

#include "stages/cbst/store/work.h"

typedef struct {
    int lane, size;
} Team;

typedef struct {
    int first;  /* the lowest lane that said yes, or the team's size */
    int before; /* the lanes below this one that did */
    int total;
} Vote;

typedef void TeamJob(const Work *work, Team team, int64_t index);

#define TEAM_EACH(index, team, count) for (int64_t index = (team).lane; index < (count); index += (team).size)

#ifdef __CUDACC__
#include "stages/cbst/store/kernels/team_cuda.cuh"
#else
#define KERNEL static inline

/* On the host a team has one lane, unless the build brings lanes of its own, as a test does. */
#ifdef TEAM_LANES
void team_run_lanes(TeamJob *job, const Work *work, int64_t index);
Vote team_vote_among_lanes(Team team, bool yes);
#endif

KERNEL Vote team_vote(Team team, bool yes)
{
#ifdef TEAM_LANES
    if (team.size > 1)
        return team_vote_among_lanes(team, yes);
#endif
    return (Vote){ .first = !yes, .total = yes };
}

KERNEL void team_sync(Team team)
{
    team_vote(team, false);
}

KERNEL void shared_set_bits(uint32_t *place, uint32_t bits)
{
    *place |= bits;
}

KERNEL void shared_clear_bits(uint32_t *place, uint32_t bits)
{
    *place &= ~bits;
}

KERNEL void shared_raise(int32_t *place, int32_t value)
{
    if (*place < value)
        *place = value;
}

/* These two return what was there. */
KERNEL int32_t shared_swap(int32_t *place, int32_t value)
{
    int32_t old = *place;
    *place = value;
    return old;
}

KERNEL int32_t shared_set_if_zero(int32_t *place, int32_t value)
{
    return *place ? *place : shared_swap(place, value);
}

KERNEL int count_bits(uint32_t value)
{
    return __builtin_popcount(value);
}

KERNEL int floor_log2(uint32_t value)
{
    return 31 - __builtin_clz(value);
}
#endif

KERNEL int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

KERNEL int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* What running sums hold before `index`. */
KERNEL int64_t sum_before(const int64_t *sums, int64_t index)
{
    return index ? sums[index - 1] : 0;
}

KERNEL Bin bin_of(int64_t size)
{
    return size < WARP_BIN_FROM ? BIN_THREAD : size < BLOCK_BIN_FROM ? BIN_WARP : BIN_BLOCK;
}
