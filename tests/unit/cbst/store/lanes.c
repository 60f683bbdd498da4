/* Teams of several lanes on the host, so that what warps and blocks do is tested without a GPU. Each lane is a
 * coroutine that runs alone from one vote to the next, which shows a missing sync at once. */
#include "stages/cbst/store/kernels/team.h"

#include <stdlib.h>
#include <ucontext.h>

/* A coroutine has no other way to its arguments. */
static struct {
    TeamJob *job;
    const Work *work;
    int64_t index;
    ucontext_t scheduler, lanes[TEAM_LANES];
    char stacks[TEAM_LANES][64 * 1024];
    bool cast[TEAM_LANES], counted[TEAM_LANES], backwards;
    int finished;
} shared;

static void run_lane(int lane)
{
    shared.job(shared.work, (Team){ lane, TEAM_LANES }, shared.index);
    shared.finished++;
}

static void prepare_lane(int lane)
{
    ucontext_t *context = &shared.lanes[lane];
    getcontext(context);
    context->uc_stack = (stack_t){ .ss_sp = shared.stacks[lane], .ss_size = sizeof shared.stacks[lane] };
    context->uc_link = &shared.scheduler;
    makecontext(context, (void (*)(void))run_lane, 1, lane);
}

void team_run_lanes(TeamJob *job, const Work *work, int64_t index)
{
    shared.job = job;
    shared.work = work;
    shared.index = index;
    shared.backwards = !shared.backwards;
    for (int lane = 0; lane < TEAM_LANES; lane++)
        prepare_lane(lane);
    for (shared.finished = 0; !shared.finished;) {
        for (int turn = 0; turn < TEAM_LANES; turn++)
            swapcontext(&shared.scheduler, &shared.lanes[shared.backwards ? TEAM_LANES - 1 - turn : turn]);
        for (int lane = 0; lane < TEAM_LANES; lane++)
            shared.counted[lane] = shared.cast[lane];
    }
    if (shared.finished != TEAM_LANES)
        abort(); /* on a GPU the others would wait for ever */
}

Vote team_vote_among_lanes(Team team, bool yes)
{
    shared.cast[team.lane] = yes;
    swapcontext(&shared.lanes[team.lane], &shared.scheduler);
    Vote vote = { .first = TEAM_LANES };
    for (int lane = TEAM_LANES - 1; lane >= 0; lane--) {
        vote.first = shared.counted[lane] ? lane : vote.first;
        vote.before += shared.counted[lane] && lane < team.lane;
        vote.total += shared.counted[lane];
    }
    return vote;
}
