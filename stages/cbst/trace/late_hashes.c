#include "stages/cbst/trace/late_hashes.h"

void late_hashes_clear(LateHashes *late)
{
    buffer_clear(&late->lists.copies);
    buffer_clear(&late->states.copies);
}

bool late_hashes_add(LateHashes *late, const LateOp *op, const TreeState *state)
{
    late->ops[late->states.count] = *op;
    if (op->new_keys)
        fnv_queue_add(&late->lists, state_keys_job(state));
    if (op->new_subtree)
        fnv_queue_add(&late->lists, state_subtree_job(state));
    fnv_queue_add(&late->states, state_records_job(state, 0));
    return late->states.count == LATE_OPS || fnv_queue_is_full(&late->states);
}

/* A state hash starts from the hashes of its two lists. */
static void fill_lists(LateHashes *late, Encoder *encoder)
{
    fnv_queue_run(&late->lists);
    const FnvJob *list = late->lists.jobs;
    for (size_t i = 0; i < late->states.count; i++) {
        const LateOp *op = &late->ops[i];
        if (op->new_keys)
            op->tree->keys = list++->hash;
        if (op->new_subtree)
            op->tree->subtree = list++->hash;
        encoder_fill(encoder, op->keys, op->tree->keys);
        encoder_fill(encoder, op->subtree, op->tree->subtree);
        late->states.jobs[i].hash = state_hash_head(&op->after, op->tree->keys, op->tree->subtree);
    }
}

void late_hashes_fill(LateHashes *late, Encoder *encoder)
{
    fill_lists(late, encoder);
    size_t count = fnv_queue_run(&late->states);
    for (size_t i = 0; i < count; i++) {
        const LateOp *op = &late->ops[i];
        if (op->pre)
            encoder_fill(encoder, op->pre, op->tree->state);
        op->tree->state = late->states.jobs[i].hash;
        encoder_fill(encoder, op->state, op->tree->state);
    }
}
