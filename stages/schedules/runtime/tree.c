#include "stages/schedules/runtime/tree.h"

#include "stages/schedules/runtime/run.h"

/* A decision, and the step that the current run took there. Steps are numbered from 1. */
struct Node {
    ThreadSet options, wanted, tried, asleep, spinning;
    uint64_t path;
    const Object *object;
    uint32_t previous[2], previous_write[2]; /* on the operation's object, and on its other one */
    uint8_t thread, closed;
    bool of_waiters, filtered, withholds, writes, joins_readers;
};

static Node *node_of(uint32_t step)
{
    return &runtime->tree.nodes[step - 1];
}

/* For each thread, its last step that happens before this one. */
static Tick *order_of(uint32_t step)
{
    return runtime->tree.orders + (size_t)runtime->width * (step - 1);
}

static bool order_has(const Tick *order, uint32_t step)
{
    return (uint32_t)order[node_of(step)->thread] >= step;
}

size_t tree_node_bytes(void)
{
    return sizeof(Node);
}

void tree_start(bool reduces, int32_t bound)
{
    Tree *tree = &runtime->tree;
    *tree = (Tree){ tree->nodes, tree->orders, .bound = bound, .active = true, .reduces = reduces };
}

void tree_stop(void)
{
    runtime->tree.active = runtime->tree.reduces = false;
}

static bool follows_another_after(const Tick *order, unsigned thread, uint32_t step)
{
    for (uint32_t id = 0; id < runtime->run.thread_count; id++)
        if (id != thread && (uint32_t)order[id] > step)
            return true;
    return false;
}

/* The threads that can go first in a run where `thread` overtakes `step`, or some of them if one is in `enough`.
 * `behind` says that its operation conflicts with a later step that does not depend on that one. */
static ThreadSet find_initials(uint32_t step, const Thread *thread, bool behind, ThreadSet enough)
{
    const Run *run = &runtime->run;
    ThreadSet initials = 0, seen = set_of(node_of(step)->thread);
    for (uint32_t later = step + 1; later <= run->length && !(initials & enough); later++) {
        const Node *node = node_of(later);
        if (node->of_waiters || set_has(seen, node->thread))
            continue;
        seen |= set_of(node->thread);
        if (!follows_another_after(order_of(later), node->thread, step - 1))
            initials |= set_of(node->thread);
    }
    if (!set_has(seen, thread->id) && !behind && !follows_another_after(thread->order, thread->id, step))
        initials |= set_of(thread->id);
    return initials;
}

static void reverse_race(uint32_t step, const Thread *thread, bool behind)
{
    Node *node = node_of(step);
    while (node > runtime->tree.nodes && (node->filtered || node->of_waiters))
        node--;
    ThreadSet covered = (node->wanted | node->asleep) & node->options;
    ThreadSet initials = find_initials(step, thread, behind, covered), possible = initials & node->options;
    if (initials & covered)
        return;
    if (possible)
        node->wanted |= set_has(possible, thread->id) ? set_of(thread->id) : set_of(set_first(possible));
    else if (node != node_of(step))
        node->wanted = node->options;
    else if (node->withholds)
        run_note_gap(GAP_LOOP);
}

/* A thread's next step, as it is set against those before it. */
typedef struct {
    const Thread *thread;
    bool writes, seeks_races;
    Tick after[MAX_THREADS];  /* every step that it comes after */
    Tick direct[MAX_THREADS]; /* those that it cannot overtake without overtaking another first */
} Placing;

static uint32_t step_before(uint32_t step, const Object *object, bool writes)
{
    const Node *node = node_of(step);
    return (writes ? node->previous : node->previous_write)[node->object != object];
}

static uint32_t last_conflict(const Object *object, bool writes)
{
    return writes ? object->last_step : object->last_write;
}

static bool conflicts_beside(const Placing *placing, uint32_t step)
{
    const Op *op = &placing->thread->op;
    const Object *objects[] = { op->object, op->other };
    for (int i = 0; i < 2 && objects[i]; i++)
        for (uint32_t later = last_conflict(objects[i], placing->writes); later > step;
             later = step_before(later, objects[i], placing->writes))
            if (!order_has(order_of(later), step))
                return true;
    return false;
}

static void place_on(Placing *placing, const Object *object)
{
    const Op *op = &placing->thread->op;
    uint8_t needs = object == op->object && !op->timed ? op->needs : 0;
    for (uint32_t step = last_conflict(object, placing->writes); step;
         step = step_before(step, object, placing->writes)) {
        const Node *node = node_of(step);
        bool known = order_has(placing->direct, step), open = node->object != object || !(needs & node->closed);
        if (!known) {
            /* Other readers hold the lock, but they may be done before this one comes. */
            if (placing->seeks_races && (open || node->joins_readers))
                reverse_race(step, placing->thread, conflicts_beside(placing, step));
            if (open)
                clock_join(placing->direct, order_of(step));
            clock_join(placing->after, order_of(step));
        }
        if (node->writes && (known || open))
            break;
    }
}

static void place(Placing *placing, const Thread *thread, bool seeks_races)
{
    placing->thread = thread;
    placing->writes = op_writes(&thread->op);
    placing->seeks_races = seeks_races;
    memcpy(placing->after, thread->order, runtime->width * sizeof(Tick));
    memcpy(placing->direct, thread->order, runtime->width * sizeof(Tick));
    place_on(placing, thread->op.object);
    if (thread->op.other)
        place_on(placing, thread->op.other);
}

static void link_step(Node *node, uint32_t step, const Op *op)
{
    Object *objects[] = { op->object, op->other };
    node->object = op->object;
    for (int i = 0; i < 2 && objects[i]; i++) {
        node->previous[i] = objects[i]->last_step;
        node->previous_write[i] = objects[i]->last_write;
        objects[i]->last_step = step;
        if (node->writes)
            objects[i]->last_write = step;
    }
}

static bool touches(const Op *op, const Object *object)
{
    return object && (op->object == object || op->other == object);
}

static void add_new_step(Node *node, uint32_t step, const Thread *thread)
{
    const Op *op = &thread->op;
    Placing placing;
    place(&placing, thread, true);
    placing.after[thread->id] = step;
    memcpy(order_of(step), placing.after, runtime->width * sizeof(Tick));
    node->writes = placing.writes;
    node->closed = op->object->closed;
    node->joins_readers =
        (op->kind == OP_READ_LOCK || op->kind == OP_TRY_READ_LOCK) && !(node->closed & CLOSED_TO_READERS);
    set_each(id, runtime->run.asleep)
    {
        const Op *other = &runtime->threads[id].op;
        if ((touches(other, op->object) || touches(other, op->other)) && (node->writes || op_writes(other)))
            runtime->run.asleep &= ~set_of(id);
    }
}

static void open_node(Node *node, const Decision *decision)
{
    Run *run = &runtime->run;
    const Tree *tree = &runtime->tree;
    ThreadSet allowed = decision_branches(decision);
    bool filtered = allowed != decision->options;
    if (tree->bound >= 0 && run->preemptions >= (uint32_t)tree->bound && decision_can_go_on(decision))
        allowed = set_of(run->last->id);
    ThreadSet asleep = decision->of_waiters ? 0 : run->asleep;
    bool withholds = decision->possible & ~decision->options & ~run->spinning & ~asleep;
    if (withholds && !runtime->patient && (!tree->reduces || !(allowed & ~asleep)))
        run_note_gap(GAP_LOOP);
    if (!(allowed & ~asleep))
        run_end(VERDICT_REDUNDANT, 0, "%s", "");
    unsigned id = decision_default(decision, allowed & ~asleep);
    bool branches = decision->of_waiters || !(tree->reduces || set_has(run->pausing, id));
    *node = (Node){ decision->options,    branches ? allowed : set_of(id),
                    set_of(id),           run->asleep,
                    run->spinning,        run->path,
                    .thread = id,         .of_waiters = decision->of_waiters,
                    .filtered = filtered, .withholds = withholds && !runtime->patient };
    runtime->tree.length++;
}

unsigned tree_pick(const Decision *decision)
{
    Run *run = &runtime->run;
    const Tree *tree = &runtime->tree;
    if (UNLIKELY(run->length == MAX_TREE_STEPS)) {
        run_note_gap(GAP_LENGTH);
        tree_settle();
    }
    if (run->settled)
        return decision_default(decision, decision->options);
    uint32_t step = run->length + 1;
    Node *node = node_of(step);
    if (step > tree->length)
        open_node(node, decision);
    else if (node->options != decision->options || node->path != run->path)
        run_end(VERDICT_DIVERGED, 0, "before step %u", step);
    if (!tree->reduces)
        return node->thread;

    /* Under a filter a turn is many operations, of which the first does not tell what conflicts. */
    if (step == tree->length && !runtime->job->filter_count)
        run->asleep = node->asleep | (node->of_waiters ? 0 : node->tried & ~set_of(node->thread));
    if (node->of_waiters)
        return node->thread;
    Thread *thread = &runtime->threads[node->thread];
    if (step == tree->length)
        add_new_step(node, step, thread);
    link_step(node, step, &thread->op);
    clock_join(thread->order, order_of(step));
    return node->thread;
}

void tree_recall_spinning(void)
{
    Run *run = &runtime->run;
    if (run->length < runtime->tree.length)
        run->spinning = node_of(run->length + 1)->spinning;
}

/* An operation that never got its turn races all the same. */
static void place_blocked(void)
{
    const Run *run = &runtime->run;
    set_each(id, runtime->tree.reduces ? run->pending & ~run->spinning : 0)
    {
        const Thread *thread = &runtime->threads[id];
        Placing placing;
        if (op_is_blocked(&thread->op))
            place(&placing, thread, true);
    }
}

void tree_settle(void)
{
    if (!runtime->run.settled)
        place_blocked();
    runtime->run.settled = true;
}

bool tree_fell_short(void)
{
    return runtime->run.length < runtime->tree.length && !runtime->ending.stalled &&
           runtime->run.length < runtime->max_steps;
}

/* A failure ends every thread, so each could have gone before it. */
static void let_others_overtake(void)
{
    Node *node = node_of(runtime->tree.length);
    while (node > runtime->tree.nodes && (node->of_waiters || node->filtered))
        node--;
    node->wanted = node->options;
}

bool tree_advance(void)
{
    Tree *tree = &runtime->tree;
    if (tree->length > runtime->run.length)
        tree->length = runtime->run.length;
    if (tree->length && !runtime->run.settled && tree->bound < 0 && verdict_is_failure(runtime->ending.verdict))
        let_others_overtake();
    tree_settle();
    for (; tree->length; tree->length--) {
        Node *node = node_of(tree->length);
        ThreadSet left = node->wanted & ~node->tried & ~(node->of_waiters ? 0 : node->asleep);
        if (left) {
            node->thread = set_first(left);
            node->tried |= set_of(node->thread);
            return true;
        }
    }
    return false;
}
