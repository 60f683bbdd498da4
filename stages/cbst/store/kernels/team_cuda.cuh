/* The GPU's half of team.h. A team's size is a constant once inlined, so only one branch of each function remains. */
#pragma once

#define KERNEL static __device__ __forceinline__

constexpr int WARP = 32, BLOCK = 256;
constexpr unsigned ALL_LANES = ~0u;

KERNEL void team_sync(Team team)
{
    if (team.size == WARP)
        __syncwarp();
    else if (team.size == BLOCK)
        __syncthreads();
}

/* Adds the ballot of the warp whose first lane is `base`. */
KERNEL void count_ballot(Vote *vote, Team team, int base, unsigned ballot)
{
    int below = team.lane - base;
    if (ballot && !vote->total)
        vote->first = base + __ffs(ballot) - 1;
    if (below > 0)
        vote->before += __popc(below < WARP ? ballot << (WARP - below) : ballot);
    vote->total += __popc(ballot);
}

/* Also a sync. */
KERNEL Vote team_vote(Team team, bool yes)
{
    Vote vote = { team.size, 0, 0 };
    if (team.size == 1) {
        count_ballot(&vote, team, 0, yes);
    } else if (team.size == WARP) {
        count_ballot(&vote, team, 0, __ballot_sync(ALL_LANES, yes));
    } else {
        __shared__ unsigned ballots[BLOCK / WARP];
        unsigned ballot = __ballot_sync(ALL_LANES, yes);
        if (team.lane % WARP == 0)
            ballots[team.lane / WARP] = ballot;
        __syncthreads();
        for (int warp = 0; warp < BLOCK / WARP; warp++)
            count_ballot(&vote, team, warp * WARP, ballots[warp]);
    }
    team_sync(team);
    return vote;
}

KERNEL void shared_set_bits(uint32_t *place, uint32_t bits)
{
    atomicOr(place, bits);
}

KERNEL void shared_clear_bits(uint32_t *place, uint32_t bits)
{
    atomicAnd(place, ~bits);
}

KERNEL void shared_raise(int32_t *place, int32_t value)
{
    atomicMax(place, value);
}

KERNEL int32_t shared_swap(int32_t *place, int32_t value)
{
    return atomicExch(place, value);
}

KERNEL int32_t shared_set_if_zero(int32_t *place, int32_t value)
{
    return atomicCAS(place, 0, value);
}

KERNEL int count_bits(uint32_t value)
{
    return __popc(value);
}

KERNEL int floor_log2(uint32_t value)
{
    return 31 - __clz(value);
}
