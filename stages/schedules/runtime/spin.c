#include "stages/schedules/runtime/spin.h"

#include "stages/schedules/runtime/run.h"
#include "stages/schedules/runtime/tree.h"

enum {
    SAVED_REGISTERS = 5,
    CHEAP_STACK_WORDS = 256,
    STEPS_TO_TIRE = 2048,
    GRACES = 8,        /* how often tired threads go first before the process exits or a spinning one goes on */
    VAIN_ROUNDS = 256, /* before a livelock is believed: a loop may change memory in a library, unseen */
};

static bool sites_contain(const SiteList *list, uintptr_t pc)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (list->pcs[i] == pc)
            return true;
    return false;
}

static void sites_add(SiteList *list, uintptr_t pc)
{
    if (list->count < LENGTH(list->pcs) && !sites_contain(list, pc))
        list->pcs[list->count++] = pc;
}

void spin_note_refusal(uintptr_t pc)
{
    sites_add(&runtime->refusal_sites, pc);
}

bool spin_hid_refusals(void)
{
    for (uint32_t i = 0; runtime->polls_under_lock && i < runtime->refusal_sites.count; i++)
        if (!sites_contain(&runtime->retry_sites, runtime->refusal_sites.pcs[i]))
            return true;
    return false;
}

static uint32_t visits_kept(const Thread *thread)
{
    return thread->visit_count < MAX_VISITS ? thread->visit_count : MAX_VISITS;
}

static Visit *visit_before(Thread *thread, uint32_t back)
{
    return &thread->visits[(thread->visit_count - back) % MAX_VISITS];
}

/* A round that lets others into a critical section is not one that can be left out. */
void spin_note_release(Thread *thread, uint32_t acquisition)
{
    for (uint32_t i = 0; i < visits_kept(thread); i++)
        if (thread->visits[i].holding && thread->visits[i].acquisitions >= acquisition)
            thread->visits[i].state = 0;
}

static uint64_t hash_state(const Thread *thread, Caller caller)
{
    uint64_t hash = hash_mix(thread->held, thread->impurities + 1);
    for (const uintptr_t *word = caller - SAVED_REGISTERS; word < thread->stack_top; word++)
        hash = hash_mix(hash, *word);
    return hash | 1;
}

/* A sample needs the state only to prove a livelock. */
static bool wants_state(const Thread *thread, Caller caller, uint32_t repeats)
{
    if (!runtime->tree.active && repeats < runtime->spins)
        return false;
    if (!runtime->instrumented || (const char *)caller < stack_base(thread->id) || caller > thread->stack_top)
        return false;
    return repeats || (thread->op.kind != OP_LOCK && thread->stack_top - caller < CHEAP_STACK_WORDS);
}

static void stop_spinning(Thread *thread, const Visit *visit, uint32_t round_length)
{
    Run *run = &runtime->run;
    run->spinning |= thread->set;
    runtime->polls_under_lock |= visit_before(thread, round_length)->acquisitions != visit->acquisitions;
    for (uint32_t back = 1; back <= round_length; back++)
        sites_add(&runtime->retry_sites, visit_before(thread, back)->pc);
    bool ran_alone = true;
    for (uint32_t at = run->resumed_at; thread == run->resumed && at < run->length; at++)
        ran_alone &= runtime->picks[at] == thread->id;
    if (thread == run->resumed && ran_alone && visit->state == run->resumed_state) {
        run->stuck |= thread->set;
        run->resumed = NULL;
    }
}

static void visit_site(Thread *thread, Caller caller)
{
    Visit visit = { thread->op.pc, thread->op.address, .acquisitions = thread->acquisitions, .holding = thread->held };
    uint32_t kept = visits_kept(thread);
    for (uint32_t back = 1; back <= kept && !visit.repeats; back++) {
        const Visit *earlier = visit_before(thread, back);
        if (earlier->pc == visit.pc && earlier->address == visit.address)
            visit.repeats = earlier->repeats + 1;
    }
    if (UNLIKELY(wants_state(thread, caller, visit.repeats))) {
        visit.state = hash_state(thread, caller);
        for (uint32_t back = 1; back <= kept; back++) {
            if (visit_before(thread, back)->state == visit.state) {
                stop_spinning(thread, &visit, back);
                break;
            }
        }
    }
    if (UNLIKELY(visit.repeats >= runtime->spins) && visit.repeats % runtime->spins == 0)
        runtime->run.tired |= thread->set;
    thread->visits[thread->visit_count++ % MAX_VISITS] = visit;
}

void spin_arrive(Thread *thread, Caller caller)
{
    const uint32_t polls = 1 << OP_LOCK | 1 << OP_TRYLOCK | 1 << OP_READ_LOCK | 1 << OP_TRY_READ_LOCK | 1 << OP_WAKE |
                           1 << OP_TAKE | 1 << OP_TRY_TAKE | 1 << OP_LOAD | 1 << OP_UPDATE | 1 << OP_READ |
                           1 << OP_PAUSE | 1 << OP_YIELD | 1 << OP_CALL;
    if (polls >> thread->op.kind & 1)
        visit_site(thread, caller);
    if (UNLIKELY(++thread->steps % STEPS_TO_TIRE == 0))
        runtime->run.tired |= thread->set;
}

static Thread *next_in_turn(ThreadSet set)
{
    ThreadSet later = set & ~((set_of(runtime->run.current->id) << 1) - 1);
    return &runtime->threads[set_first(later ? later : set)];
}

/* Whether every spinning thread has often enough gone round again with no result. */
static bool all_are_stuck(ThreadSet spinning)
{
    Run *run = &runtime->run;
    if (run->resumed) {
        if (run->vain_rounds)
            run_note_gap(GAP_HIDDEN_STATE);
        run->stuck = run->vain_rounds = run->stuck_since = 0;
        run->resumed = NULL;
    }
    if (spinning & ~run->stuck)
        return false;
    if (!run->vain_rounds++)
        run->stuck_since = run->length;
    run->stuck = 0;
    return run->vain_rounds > (run->exiting ? 1 : VAIN_ROUNDS);
}

ThreadSet spin_resume(ThreadSet possible)
{
    Run *run = &runtime->run;
    ThreadSet spinning = possible & run->spinning, tired = possible & run->tired & ~spinning;
    if (tired && (spinning || run->exiting) && run->graces++ >= GRACES) {
        run_note_gap(GAP_LOOP);
        if (run->exiting)
            return 0;
        tired &= set_of(next_in_turn(tired | spinning)->id);
    }
    if (tired) {
        run->resumed = next_in_turn(tired);
        run->resumed_state = 0;
        return run->resumed->set;
    }
    if (!spinning || all_are_stuck(spinning))
        return 0;
    if (runtime->tree.active)
        tree_settle();
    run->resumed = next_in_turn(spinning & ~run->stuck);
    run->resumed->visits[0] = *visit_before(run->resumed, 1);
    run->resumed->visit_count = 1;
    run->resumed_state = run->resumed->visits[0].state;
    run->resumed_at = run->length;
    return run->resumed->set;
}
