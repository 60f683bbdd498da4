#include "stages/cbst/replay/replay.h"

#include "engine/base/text.h"
#include "stages/cbst/replay/compare.h"
#include "stages/cbst/replay/recorded_policy.h"

enum {
    /* How far a store's answer may exceed twice the trace's before it counts as nonsense. */
    SPARE_KEYS = 1 << 20,
    SPARE_ROW_VALUES = 1 << 24,
};

typedef enum {
    TREE_AGREES,
    TREE_DIVERGED,
    TREE_UNREPLAYABLE,
    TREE_DAMAGED,
} Verdict;

const char *const tree_verdicts[] = { "agrees", "diverged", "unreplayable", "damaged", NULL };

typedef struct {
    int64_t id;
    char *dataset;
    bool rows_in_order;
    TrackedTree tracked;
    Mirror mirror;
    Verdict verdict;
    bool damaged;
    const char *reason; /* why it is unreplayable */
    int64_t ops, compared, unreplayable;
    OpPlace last;
} LiveTree;

typedef struct {
    OpenStore store;
    const ReplayRules *rules;
    const ReplayTrace *trace;
    ReplayProgress *progress;
    ReplayListener listener;
    void *data;
    CbstFieldSet fields;
    EngineCbstPolicy policy;
    TraceReader *reader;
    Tracker *tracker;
    GTree *trees;
    LiveTree *current;
} Replay;

void progress_enter(ReplayProgress *progress, StoreCall call)
{
    atomic_store_explicit(&progress->calls, progress->calls + 1, memory_order_relaxed);
    atomic_store_explicit(&progress->call, call, memory_order_relaxed);
}

static void add_valid_text(Json *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    json_add_text(object, key, valid);
}

Json *mismatch_new(const OpPlace *place, const char *dataset, const char *field, int64_t key, const char *expected,
                   const char *actual)
{
    Json *mismatch = cJSON_CreateObject();
    bool in_op = place->tree_op >= 0 && (unsigned)place->kind < TRACE_OP_KINDS;
    json_add_int(mismatch, "op_index", place->index);
    json_add_text(mismatch, "op", in_op ? trace_op_names[place->kind] : NULL);
    json_add_int(mismatch, "seq", in_op ? place->seq : -1);
    json_add_int(mismatch, "tree", place->tree);
    json_add_int(mismatch, "tree_op", place->tree_op);
    json_add_text(mismatch, "dataset", dataset);
    json_add_text(mismatch, "field", field);
    json_add_int(mismatch, "key", key);
    add_valid_text(mismatch, "expected", expected);
    add_valid_text(mismatch, "actual", actual);
    return mismatch;
}

static void tell(Replay *replay, Json *mismatch)
{
    replay->progress->counters[COUNT_MISMATCHES]++;
    replay->listener("mismatches", mismatch, replay->data);
}

static void tell_difference(const char *field, int64_t key, const char *expected, const char *actual, void *data)
{
    Replay *replay = data;
    tell(replay, mismatch_new(&replay->progress->place, replay->current->dataset, field, key, expected, actual));
}

static void tell_store_error(Replay *replay, const GError *error)
{
    tell_difference("store", NO_KEY, "a sound answer", error->message, replay);
    replay->current->verdict = TREE_DIVERGED;
}

static void tell_fault(const OpPlace *place, const char *cause, void *data)
{
    Replay *replay = data;
    LiveTree *tree = g_tree_lookup(replay->trees, GINT_TO_POINTER(place->tree));
    if (tree->damaged)
        return;
    tree->damaged = true;
    tree->verdict = TREE_DAMAGED;
    g_autofree char *message = trace_reader_locate(replay->reader, place->offset, cause);
    tell(replay, mismatch_new(place, tree->dataset, "trace", NO_KEY, "a trace that agrees with itself", message));
}

static void leave_trees(Replay *replay)
{
    replay->progress->place = (OpPlace){ replay->progress->counters[COUNT_OPS], .tree_op = -1 };
}

static void turn_to(Replay *replay, LiveTree *tree)
{
    replay->current = tree;
    replay->progress->place = tree->last;
}

static void add_tree(Replay *replay, const TraceTree *declared)
{
    LiveTree *tree = g_new(LiveTree, 1);
    *tree = (LiveTree){ declared->id, g_strdup(declared->dataset),
                        cbst_field_set_orders(&replay->fields, declared->dataset),
                        .last = { replay->progress->counters[COUNT_OPS], .tree = declared->id, .tree_op = -1 } };
    g_tree_insert(replay->trees, GINT_TO_POINTER(tree->id), tree);
    turn_to(replay, tree);
    g_autoptr(GError) error = NULL;
    progress_enter(replay->progress, CALL_CREATE_TREE);
    if (!mirror_init(&tree->mirror, replay->store, &replay->policy, tree->dataset, declared->capacity,
                     declared->alignment, &error))
        tell_store_error(replay, error);
}

static Comparison start_comparison(Replay *replay)
{
    return (Comparison){ &replay->fields, replay->current->rows_in_order, tell_difference, replay };
}

static void end_comparison(Replay *replay, const Comparison *comparison)
{
    replay->progress->counters[COUNT_MISMATCHES] += comparison->left_out;
    if (comparison->differences > 0)
        replay->current->verdict = TREE_DIVERGED;
}

static bool read_store(Replay *replay, bool touched_only, GError **error)
{
    LiveTree *tree = replay->current;
    const TreeState *recorded = &tree->tracked.state;
    progress_enter(replay->progress, CALL_READ);
    bool read = mirror_read_state(
        &tree->mirror,
        (MirrorReading){ touched_only, 2 * recorded->count + SPARE_KEYS, 2 * recorded->row_values + SPARE_ROW_VALUES },
        error);
    progress_enter(replay->progress, CALL_NONE);
    return read;
}

static void count_compared(Replay *replay, const TraceOp *op, Events events)
{
    int64_t *counters = replay->progress->counters;
    const TreeState *recorded = &replay->current->tracked.state;
    replay->current->compared++;
    counters[COUNT_COMPARED]++;
    counters[COUNT_KEYS_COMPARED] += (int64_t)recorded->count;
    counters[COUNT_HASH_ONLY_ROWS] += (int64_t)recorded->rowless;
    counters[COUNT_MAPPINGS] += op->has_mapping;
    counters[COUNT_EXCEPTIONS] += op->exception != NULL;
    counters[COUNT_GROWTHS] += events.growth;
    counters[COUNT_COMPACTIONS] += events.compaction;
}

static bool run_and_compare(Replay *replay, Comparison *comparison, const TraceOp *op, GError **error)
{
    LiveTree *tree = replay->current;
    EngineCbstResult result;
    progress_enter(replay->progress, CALL_APPLY);
    if (!mirror_apply(&tree->mirror, &op->input, &result, error))
        return false;
    if (!compare_status(comparison, op, &result))
        return true;
    compare_results(comparison, op, &result, &tree->mirror);
    if (!read_store(replay, replay->rules->touched_only, error))
        return false;
    count_compared(replay, op, compare_events(comparison, op, &tree->tracked.state, &result, &tree->mirror));
    compare_states(comparison, &tree->tracked.state, &tree->mirror.state);
    return true;
}

static void compare_op(Replay *replay, const TraceOp *op)
{
    Comparison comparison = start_comparison(replay);
    if (op->pre_matches == PRE_CHANGED)
        comparison_add(&comparison, "pre.matches", NO_KEY, "no change between recorded operations",
                       "the recorded tree had changed");
    g_autoptr(GError) error = NULL;
    if (!run_and_compare(replay, &comparison, op, &error))
        tell_store_error(replay, error);
    end_comparison(replay, &comparison);
}

/* A store may have changed a key that it did not report as touched, or that belongs to another tree than the
 * operation's. */
static void check_whole_tree(Replay *replay)
{
    LiveTree *tree = replay->current;
    const TreeState *stored = &tree->mirror.state;
    Scalars scalars = tree->mirror.after;
    g_autoptr(GError) error = NULL;
    progress_enter(replay->progress, CALL_READ);
    mirror_read_scalars(&tree->mirror);
    if (!read_store(replay, false, &error)) {
        tell_store_error(replay, error);
        return;
    }
    size_t count;
    const Change *changes = state_changes(stored, &count);
    if (!state_has_changed(stored) && memcmp(&scalars, &tree->mirror.after, sizeof scalars) == 0)
        return;
    Comparison comparison = start_comparison(replay);
    comparison_add(&comparison, "unreported_change", count ? stored->columns[COLUMN_KEY][changes->rank] : NO_KEY,
                   "the tree as it was last read",
                   "read whole at its end, it differs: an operation changed more than it said, or another tree");
    compare_states(&comparison, &tree->tracked.state, stored);
    end_comparison(replay, &comparison);
}

static bool is_excused(const Replay *replay, const TraceOp *op)
{
    const TraceHeader *header = trace_reader_header(replay->reader);
    const Json *allowance = replay->trace->allowance;
    const char *dataset = replay->current->dataset;
    if (text_is(header->mode, "batches"))
        return text_is(json_text(allowance, "mode"), "batches");
    if (!op->hash_only || op->input.kind != ENGINE_CBST_REBUILD)
        return false;
    json_each (entry, json_get(allowance, "hash_only"))
        if (trace_lists_hash_only((const char *[]){ cJSON_GetStringValue(entry), NULL }, dataset, "rebuild"))
            return true;
    return !allowance && trace_lists_hash_only((const char *const *)header->hash_only, dataset, "rebuild");
}

static void give_up_tree(Replay *replay, const TraceOp *op)
{
    LiveTree *tree = replay->current;
    tree->verdict = TREE_UNREPLAYABLE;
    tree->reason = op->lacking ? op->lacking : "it has no digest";
    if (!is_excused(replay, op))
        tell_difference("unreplayable", NO_KEY, "an operation that can be replayed, or that its trace set excuses",
                        tree->reason, replay);
}

static void replay_op(Replay *replay, LiveTree *tree, const TraceOp *op)
{
    bool replayable = !op->lacking && op->has_digest;
    turn_to(replay, tree);
    if (!replayable && tree->verdict == TREE_AGREES && tree->compared > 0)
        check_whole_tree(replay);
    tree->last = (OpPlace){ op->index, op->seq, tree->id, tree->ops++, op->offset, op->input.kind };
    turn_to(replay, tree);
    replay->progress->counters[COUNT_OPS]++;
    if (!tree->damaged)
        tracker_advance(replay->tracker, &tree->tracked, op, &tree->last);
    if (tree->verdict == TREE_AGREES)
        (replayable ? compare_op : give_up_tree)(replay, op);
    tree->unreplayable += tree->verdict == TREE_UNREPLAYABLE;
    replay->progress->counters[COUNT_UNREPLAYABLE] += tree->verdict == TREE_UNREPLAYABLE;
}

static void end_tree(Replay *replay, LiveTree *tree)
{
    tracker_flush(replay->tracker);
    turn_to(replay, tree);
    if (tree->verdict == TREE_AGREES && tree->compared > 0)
        check_whole_tree(replay);
    progress_enter(replay->progress, CALL_DESTROY_TREE);
    mirror_clear(&tree->mirror);
    progress_enter(replay->progress, CALL_NONE);

    Json *summary = cJSON_CreateObject();
    json_add_int(summary, "tree", tree->id);
    json_add_text(summary, "dataset", tree->dataset);
    json_add_text(summary, "verdict", tree_verdicts[tree->verdict]);
    json_add_text(summary, "reason", tree->reason);
    json_add_int(summary, "ops", tree->ops);
    json_add_int(summary, "compared", tree->compared);
    json_add_int(summary, "unreplayable", tree->unreplayable);
    replay->listener("trees", summary, replay->data);
    g_tree_remove(replay->trees, GINT_TO_POINTER(tree->id));
    state_clear(&tree->tracked.state);
    g_free(tree->dataset);
    g_free(tree);
}

static bool replay_entries(Replay *replay, GError **error)
{
    for (TraceEntry entry; trace_reader_next(replay->reader, &entry, error);) {
        if (entry.type == ENTRY_END)
            return true;
        LiveTree *tree = g_tree_lookup(replay->trees, GINT_TO_POINTER(entry.tree->id));
        if (entry.type == ENTRY_TREE)
            add_tree(replay, entry.tree);
        else if (entry.type == ENTRY_OP)
            replay_op(replay, tree, &entry.op);
        else
            end_tree(replay, tree);
        progress_enter(replay->progress, CALL_NONE);
        leave_trees(replay);
    }
    return false;
}

static bool choose_policy(Replay *replay, GError **error)
{
    const ReplayRules *rules = replay->rules;
    g_autoptr(Json) entry = rules->policy ? cJSON_Duplicate(rules->policy, true)
                                          : recorded_policy(trace_reader_header(replay->reader), rules->presets, error);
    if (!entry || !cbst_policy_read(entry, &replay->policy, error))
        return fail_prefix(error, "%s", replay->trace->path);
    replay->listener("policy", cJSON_CreateString(json_text(entry, "name")), replay->data);
    return true;
}

static int compare_ids(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

void replay_trace(OpenStore store, const ReplayRules *rules, const ReplayTrace *trace, ReplayProgress *progress,
                  ReplayListener listener, void *data)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(TraceReader) reader = trace_reader_open(trace->path, &error);
    g_autoptr(GTree) trees = g_tree_new(compare_ids);
    Replay replay = {
        store,         rules, trace, progress, listener, data, cbst_field_set_read(rules->fields), .reader = reader,
        .trees = trees
    };
    g_autoptr(Tracker) tracker = tracker_new(tell_fault, &replay);
    replay.tracker = tracker;
    leave_trees(&replay);
    if (!reader || !choose_policy(&replay, &error) || !replay_entries(&replay, &error))
        tell(&replay, mismatch_new(&progress->place, NULL, "trace", NO_KEY, "a whole trace", error->message));
    while (g_tree_nnodes(trees) > 0)
        end_tree(&replay, g_tree_node_value(g_tree_node_first(trees)));
    leave_trees(&replay);
}
