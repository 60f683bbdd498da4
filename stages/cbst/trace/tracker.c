#include "stages/cbst/trace/tracker.h"

#include <inttypes.h>

typedef struct {
    OpPlace place;
    const char *field;
    uint64_t recorded;
} Check;

struct Tracker {
    TrackerFault tell;
    void *data;
    FnvQueue queue;
    Check checks[FNV_QUEUE_JOBS];
};

Tracker *tracker_new(TrackerFault tell, void *data)
{
    Tracker *tracker = g_new0(Tracker, 1);
    tracker->tell = tell;
    tracker->data = data;
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    buffer_clear(&tracker->queue.copies);
    g_free(tracker);
}

static bool check_hash(const char *field, uint64_t recorded, uint64_t rebuilt, GError **error)
{
    return recorded == rebuilt || fail(error, "'%s' is %016" PRIx64 ", but the recorded state hashes to %016" PRIx64,
                                       field, recorded, rebuilt);
}

void tracker_flush(Tracker *tracker)
{
    size_t count = fnv_queue_run(&tracker->queue);
    for (size_t i = 0; i < count; i++) {
        const Check *check = &tracker->checks[i];
        g_autoptr(GError) error = NULL;
        if (!check_hash(check->field, check->recorded, tracker->queue.jobs[i].hash, &error))
            tracker->tell(&check->place, error->message, tracker->data);
    }
}

static void check_later(Tracker *tracker, const OpPlace *place, const char *field, uint64_t recorded, FnvJob job)
{
    tracker->checks[tracker->queue.count] = (Check){ *place, field, recorded };
    fnv_queue_add(&tracker->queue, job);
    if (fnv_queue_is_full(&tracker->queue))
        tracker_flush(tracker);
}

static bool check_key_hashes(const TreeState *state, const TraceDigest *digest, GError **error)
{
    if (digest->key_hash_count != state->count)
        return fail(error, "'state.key_hashes' has %zu entries for %zu keys", digest->key_hash_count, state->count);
    if (state->count == 0 || memcmp(digest->key_hashes, state->record_hashes, state->count * sizeof(uint64_t)) == 0)
        return true;
    size_t rank = 0;
    while (digest->key_hashes[rank] == state->record_hashes[rank])
        rank++;
    check_hash("state.key_hashes", digest->key_hashes[rank], state->record_hashes[rank], error);
    return fail_prefix(error, "key %d", state->columns[COLUMN_KEY][rank]);
}

static bool rebuild_state(TreeState *state, const TraceDigest *digest, GError **error)
{
    if (digest->read_error)
        return fail(error, "the recorder could not read the tree: %.300s", digest->read_error);
    if (digest->duplicate_keys != 0)
        return fail(error, "the recorder found duplicate keys");
    state_begin(state);
    if (digest->keys.values && !state_set_keys(state, digest->keys.values, digest->keys.count, error))
        return false;
    if (digest->subtree.values)
        state_set_subtree(state, digest->subtree.values, digest->subtree.count);
    if (digest->node_count != (int64_t)state->count || (digest->full && digest->records.count != state->count))
        return fail(error, "%zu keys are listed, but 'state.num_records' is %" PRId64 " and %zu records are written",
                    state->count, digest->node_count, digest->records.count);
    if (!state_put(state, &digest->records, error) || !state_end(state, error))
        return false;
    int64_t misstated = state_hash_changes(state);
    if (misstated >= 0)
        return fail(error, "the row of the key %d does not have its 'key.row_hash'",
                    state->columns[COLUMN_KEY][misstated]);
    return !digest->key_hashes || check_key_hashes(state, digest, error);
}

static bool follow(Tracker *tracker, TrackedTree *tree, const TraceOp *op, const OpPlace *place, GError **error)
{
    const TraceDigest *digest = &op->digest;
    TreeState *state = &tree->state;
    if (tree->has_state && op->pre_matches == PRE_FIRST)
        return fail(error, "'pre.matches' says that this is the tree's first operation, which it is not");
    if (tree->has_state && op->pre_matches == PRE_SAME &&
        !check_hash("pre.hash", op->pre_hash, tree->hashes.state, error))
        return false;
    if (!rebuild_state(state, digest, error))
        return false;
    /* A hash that repeats the one before it, of something that did not change, was checked then. */
    if (!tree->has_state || state->keys_changed || digest->keys.hash != tree->hashes.keys)
        check_later(tracker, place, "state.keys_hash", digest->keys.hash, state_keys_job(state));
    if (!tree->has_state || state->subtree_changed || digest->subtree.hash != tree->hashes.subtree)
        check_later(tracker, place, "state.subtree_avail_hash", digest->subtree.hash, state_subtree_job(state));
    check_later(tracker, place, "state.hash", digest->hash,
                state_records_job(state, state_hash_head(&op->after, digest->keys.hash, digest->subtree.hash)));
    tree->hashes = (TreeHashes){ digest->keys.hash, digest->subtree.hash, digest->hash };
    return true;
}

bool tracker_advance(Tracker *tracker, TrackedTree *tree, const TraceOp *op, const OpPlace *place)
{
    g_autoptr(GError) error = NULL;
    tree->has_state = op->has_digest && follow(tracker, tree, op, place, &error);
    if (error) {
        /* An earlier fault may be the cause of this one. */
        tracker_flush(tracker);
        tracker->tell(place, error->message, tracker->data);
    }
    return !error;
}
