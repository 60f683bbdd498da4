/* The payload's room. The capacity is the policy's number; of that, the device holds about twice what is in use. */
#include "stages/cbst/store/tree.h"

#include <inttypes.h>
#include <sys/param.h>

void payload_allocate(Run *run, Storage *storage, int64_t need)
{
    int64_t capacity = run->tree->storage.capacity;
    storage->held = run->tree->tangled ? capacity : MIN(capacity, 2 * need + 1024);
    storage->payload = device_alloc(run->device, (storage->held + 1) * sizeof *storage->payload);
}

static void reallocate(Run *run, int64_t need, int64_t kept)
{
    Storage *storage = &run->tree->storage;
    int32_t *old = storage->payload;
    payload_allocate(run, storage, need);
    device_copy(run->device, storage->payload, old, kept * sizeof *old);
    device_free(run->device, old);
}

void payload_prepare(Run *run)
{
    const Storage *storage = &run->tree->storage;
    if (run->tree->tangled && storage->count && storage->held < storage->capacity)
        reallocate(run, storage->capacity, storage->held);
}

bool payload_grow(Run *run, int64_t need)
{
    const EngineCbstPolicy *policy = &run->tree->policy;
    int64_t *capacity = &run->tree->storage.capacity;
    if (need <= *capacity)
        return true;
    int64_t most = policy->grows ? policy->max_payload : *capacity;
    if (need > most)
        return run_stop(run, run_failure(run), "the payload needs %" PRId64 " slots, but may have only %" PRId64, need,
                        most);
    *capacity = MIN(MAX(need + need / 4, 3 * *capacity / 2), most);
    return true;
}

bool payload_make_room(Run *run, int64_t need)
{
    if (!payload_grow(run, need))
        return false;
    if (need > run->tree->storage.held)
        reallocate(run, need, run->tree->storage.bump);
    return true;
}

void payload_keep_headroom(Run *run)
{
    const Tree *tree = run->tree;
    if (run->compacted && tree->policy.headroom && tree->policy.grows)
        payload_make_room(run, MIN(tree->storage.bump + tree->storage.capacity / 8, tree->policy.max_payload));
}

bool tree_compact(Run *run)
{
    Tree *tree = run->tree;
    Storage *storage = &tree->storage;
    if (!storage->count)
        return true;
    /* A run of its own, as a fill or an insert goes on with its arrays and totals afterwards. */
    Run inner = *run;
    Work *work = &inner.work;
    work->tally = run_temporary(&inner, 1, sizeof *work->tally);
    work->ends = run_temporary(&inner, storage->count, sizeof *work->ends);
    run_clear_tally(&inner);
    run_teams(&inner, JOB_measure_row, storage->count);
    device_scan(run->device, SCAN_SUM, work->ends, storage->count, &work->tally->slots);
    if (!run_collect(&inner) || !payload_grow(run, inner.tally.slots))
        return false;

    tree->tangled = run->odd_values; /* every row gets slots of its own */
    payload_allocate(run, &work->next, inner.tally.slots);
    run_teams(&inner, JOB_move_row, storage->count);
    bool moved = run_collect(&inner);
    device_free(run->device, storage->payload);
    storage->payload = work->next.payload;
    storage->held = work->next.held;
    storage->bump = inner.tally.slots;
    run->compacted = true;
    return moved;
}
