#include "stages/schedules/runtime/run.h"

#include "stages/schedules/runtime/backend.h"
#include "stages/schedules/runtime/heap.h"
#include "stages/schedules/runtime/lifetime.h"
#include "stages/schedules/runtime/picker.h"
#include "stages/schedules/runtime/spin.h"
#include "stages/schedules/runtime/trace.h"
#include "stages/schedules/runtime/tree.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    UNWATCHED_STEPS = 256,
};

Thread *self_as_fiber;
__thread Thread *volatile self_as_thread;

static __attribute__((noinline)) Object *add_object(Slot *slot, uintptr_t address)
{
    uint32_t index = runtime->run.object_count++;
    if (index == MAX_OBJECTS)
        run_end(VERDICT_UNSUPPORTED, 0, "uses more than %d locks and atomic variables", MAX_OBJECTS);
    *slot = (Slot){ runtime->generation, index };
    Tick *clocks = runtime->object_clocks + (size_t)2 * runtime->width * index;
    Object *object = &runtime->objects[index];
    *object =
        (Object){ address, .clock = clocks, .readers_clock = clocks + runtime->width, .time_ns = START_OF_TIME_NS };
    clock_clear(object->clock);
    clock_clear(object->readers_clock);
    return object;
}

Object *object_at(uintptr_t address)
{
    for (uint64_t at = hash_mix(0, address) >> 32;; at++) {
        Slot *slot = &runtime->object_slots[at % LENGTH(runtime->object_slots)];
        if (slot->generation != runtime->generation)
            return add_object(slot, address);
        if (runtime->objects[slot->index].address == address)
            return &runtime->objects[slot->index];
    }
}

void run_note_gap(Gap gap)
{
    runtime->report->gaps |= gap;
}

static _Noreturn void end_quietly(RunVerdict verdict)
{
    runtime->ending.verdict = verdict;
    backend_leave();
}

void run_learned(void)
{
    end_quietly(VERDICT_LEARNED);
}

void run_end(RunVerdict verdict, uintptr_t pc, const char *format, ...)
{
    Ending *ending = &runtime->ending;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(ending->text, sizeof ending->text, format, arguments);
    va_end(arguments);
    ending->thread = runtime->run.current->id;
    ending->signature = hash_mix(hash_mix(ending->signature, verdict), trace_site(pc));
    if (!ending->stalled)
        trace_stack(&ending->stack, pc, runtime->tracing || verdict == VERDICT_UNSUPPORTED);
    end_quietly(verdict);
}

static _Noreturn void end_at_standstill(void)
{
    const Run *run = &runtime->run;
    if (run->exiting)
        end_quietly(VERDICT_PASSED);
    if (run->spinning)
        run_end(VERDICT_LIVELOCK, 0, "threads loop for ever, and none can make progress");
    set_each(id, run->live) runtime->ending.signature += hash_mix(1, trace_site(runtime->threads[id].op.pc));
    run_end(VERDICT_DEADLOCK, 0, "every thread that is left is blocked");
}

/* Without branches that follow the schedule, which no processor could predict. */
static Decision survey(void)
{
    const Run *run = &runtime->run;
    Decision decision = { 0 };
    ThreadSet open = 0;
    for (const Thread *thread = runtime->threads; thread < runtime->threads + run->thread_count; thread++) {
        const Op *op = &thread->op;
        bool blocked = op_is_blocked(op);
        open |= thread->set & -(ThreadSet)!blocked;
        if (UNLIKELY(op->timed) && (blocked || op->unwoken))
            decision.late |= thread->set & run->pending;
    }
    decision.possible = (open & run->pending) | decision.late;
    return decision;
}

static ThreadSet earliest_deadline(ThreadSet late)
{
    unsigned earliest = set_first(late);
    set_each(id, late) if (runtime->threads[id].op.deadline_ns < runtime->threads[earliest].op.deadline_ns) earliest =
        id;
    return set_of(earliest);
}

/* Of the threads that could step, those that should. */
static ThreadSet fair_options(const Decision *decision)
{
    const Run *run = &runtime->run;
    ThreadSet options = decision->possible & ~(run->spinning | run->tired);
    if (UNLIKELY(runtime->patient && (options & decision->late))) {
        run_note_gap(GAP_TIMEOUTS);
        return options & ~decision->late ? options & ~decision->late : earliest_deadline(options);
    }
    if (UNLIKELY(!options) && !(options = spin_resume(decision->possible)))
        end_at_standstill();
    return options;
}

static void record_pick(unsigned pick)
{
    Run *run = &runtime->run;
    if (UNLIKELY(run->length == runtime->max_steps))
        run_end(VERDICT_LIVELOCK, 0, "no end after %u steps; if the program needs more, raise max-steps", run->length);
    runtime->picks[run->length++] = pick;
}

static ALWAYS_INLINE void take_step(Thread *thread)
{
    Run *run = &runtime->run;
    const Op *op = &thread->op;
    record_pick(thread->id);
    run->pending ^= thread->set;
    if (UNLIKELY(op->kind == OP_PAUSE))
        return;
    run->last = thread;
    run->last_progress = run->length;
    /* Each thread has a time of its own, which travels with what it writes: one clock would make all conflict. */
    if (op->object->time_ns > thread->time_ns)
        thread->time_ns = op->object->time_ns;
    else if (UNLIKELY(op->object->time_ns < thread->time_ns) && op_writes(op))
        op->object->time_ns = thread->time_ns;
}

/* What strategies, shrinking and traces want to know of a step. Returns whether it preempts. */
static bool count_step(const Thread *thread, const Decision *decision)
{
    Run *run = &runtime->run;
    if (run->length < runtime->picker.guide_length)
        run->check = hash_mix(run->check, thread->id << 8 | thread->op.kind);
    if (thread->op.kind == OP_PAUSE)
        return false;
    bool preempts = (thread != run->last) & decision_can_go_on(decision);
    run->preemptions += preempts;
    run->switches += thread != run->last;
    run->contested += (run->live & ~thread->set) != 0;
    return preempts;
}

static __attribute__((noinline)) Thread *decide(void)
{
    Run *run = &runtime->run;
    if (runtime->tree.active)
        tree_recall_spinning();
    /* The run that is replayed had seen enough of the threads that were left. */
    if (UNLIKELY(run->exiting) && runtime->picker.strategy == STRATEGY_REPLAY && !picker_dictates())
        end_quietly(VERDICT_PASSED);
    Decision decision = survey();
    decision.options = picker_dictates() ? decision.possible : fair_options(&decision);
    Thread *thread = &runtime->threads[picker_pick(&decision)];
    bool preempts = count_step(thread, &decision);
    take_step(thread);
    run->spinning &= ~thread->set;
    run->tired &= ~thread->set;
    run->pausing &= ~thread->set;
    if (UNLIKELY(runtime->tracing))
        trace_step(thread, preempts);
    return thread;
}

/* What `decide` does in a uniform walk while no thread has been held back or timed, but much sooner. */
static ALWAYS_INLINE Thread *decide_uniformly(void)
{
    const Run *run = &runtime->run;
    uint64_t open = 0;
    for (unsigned id = run->thread_count; id-- > 0;)
        open = 2 * open + !op_is_blocked(&runtime->threads[id].op);
    open &= (uint64_t)run->pending;
    if (UNLIKELY(!open))
        return decide();
    Thread *thread = &runtime->threads[picker_draw(open)];
    take_step(thread);
    return thread;
}

Thread *run_choose(ThreadSet waiters)
{
    if (!(waiters & (waiters - 1)))
        return &runtime->threads[set_first(waiters)];
    unsigned id = picker_pick(&(Decision){ waiters, waiters, .of_waiters = true });
    record_pick(id | PICK_WAITER);
    return &runtime->threads[id];
}

static ALWAYS_INLINE void switch_to_next(void)
{
    Run *run = &runtime->run;
    Thread *next;
    if (run->ready) {
        next = &runtime->threads[set_first(run->ready)];
        run->ready &= run->ready - 1;
    } else {
        next = run->is_uniform ? decide_uniformly() : decide();
    }
    Thread *previous = run->current;
    run->current = next;
    if (next != previous)
        backend_switch(previous, next);
}

void run_switch(void)
{
    switch_to_next();
}

static ALWAYS_INLINE void arrive(Thread *thread, Caller caller)
{
    const Op *op = &thread->op;
    runtime->run.path = hash_mix(runtime->run.path, thread->path + op->pc + (uintptr_t)op->address);
    if (op->kind != OP_PAUSE) {
        thread->accesses = 0;
        thread->next_probe = FIRST_PROBE;
    }
    if (UNLIKELY(runtime->keeps_texts))
        trace_arrival(thread);
    /* A uniform walk is fair by itself, so it need not look for loops until a thread has run for a while. */
    runtime->run.is_uniform &= !op->timed & (op->kind != OP_PAUSE) & (++thread->arrivals < UNWATCHED_STEPS);
    if (!runtime->run.is_uniform)
        spin_arrive(thread, caller);
}

ALWAYS_INLINE void run_step(Caller caller)
{
    Thread *thread = self;
    arrive(thread, caller);
    runtime->run.pending |= thread->set;
    switch_to_next();
}

void run_wait(Caller caller)
{
    arrive(self, caller);
    run_switch();
}

void run_wake(Thread *thread)
{
    const Thread *waker = self;
    if (runtime->tree.reduces)
        clock_join(thread->order, waker->order);
    if (waker->time_ns > thread->time_ns)
        thread->time_ns = waker->time_ns;
    if (thread->op.kind == OP_RELOCK)
        runtime->run.pending |= thread->set;
    else
        runtime->run.ready |= thread->set;
}

Op *run_begin_pause(Caller caller)
{
    Op *op = op_begin(OP_PAUSE, (void *)NOTHING_ADDRESS, caller);
    op->writes = false;
    runtime->run.pausing |= self->set;
    return op;
}

void run_pause(Caller caller, int64_t duration_ns)
{
    Thread *thread = self;
    int64_t end_ns = duration_ns > INT64_MAX / 2 - thread->time_ns ? INT64_MAX / 2 : thread->time_ns + duration_ns;
    Op *op = run_begin_pause(caller);
    op->timed = op->unwoken = runtime->patient && duration_ns > 0;
    op->deadline_ns = end_ns;
    run_step(caller);
    thread->time_ns = end_ns;
}

RunVerdict run_once(void)
{
    Run *run = &runtime->run;
    Ending *ending = &runtime->ending;
    heap_reset();
    *run =
        (Run){ .weight = 1, .is_uniform = picker_is_uniform(), .watches_locks = runtime->job->lessons.watches_locks };
    runtime->generation++;
    ending->verdict = VERDICT_RUNNING;
    ending->signature = 0;
    ending->stalled = ending->has_accesses = false;
    run->current = run->last = lifetime_add_main();
    backend_run();
    if (run->learned)
        ending->verdict = VERDICT_LEARNED;
    return ending->verdict;
}
