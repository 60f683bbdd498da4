#include "stages/cbst/store/tree.h"

#include <sys/param.h>

static void reuse_dead_slots(Run *run)
{
    Work *work = &run->work;
    work->dead = run->tree->dead;
    work->candidates = MIN(run->items, work->dead);
    if (!work->candidates)
        return;
    int64_t entries = work->candidates + work->dead;
    uint64_t *spare = run_temporary(run, entries, sizeof *spare);
    work->order = run_temporary(run, entries, sizeof *work->order);
    work->dead_ranks = run_temporary(run, work->dead, sizeof *work->dead_ranks);
    work->lead = run_temporary(run, work->candidates, sizeof *work->lead);

    run_flat(run, JOB_list_for_match, entries);
    work->order = device_sort(run->device, work->order, spare, entries);
    run_flat(run, JOB_first_fit, work->candidates);
    device_scan(run->device, SCAN_MAX, work->lead, work->candidates, NULL);
    run_flat(run, JOB_take_slot, work->candidates);
    run_writers(run, JOB_reuse_slot, work->candidates, SPREAD_BLOCKS);
}

static bool make_room_for_surplus(Run *run)
{
    const Storage *storage = &run->tree->storage;
    if (storage->bump + run->tally.slots > storage->capacity && run->tree->policy.compacts && !tree_compact(run))
        return false;
    if (storage->bump + run->tally.slots > INT32_MAX)
        return run_stop(run, ENGINE_CBST_UNDEFINED, "the new rows exceed 32-bit offsets");
    return payload_make_room(run, storage->bump + run->tally.slots);
}

/* Into the spare arrays go the live nodes, then the new ones. */
static bool append_surplus(Run *run)
{
    Tree *tree = run->tree;
    Storage *storage = &tree->storage;
    Work *work = &run->work;
    nodes_reserve(run, &tree->spare, &work->next, storage->count + run->tally.rows);
    run_flat(run, JOB_keep_live, storage->count);
    run_teams(run, JOB_append_row, run->items);
    if (!run_collect(run))
        return false;
    int64_t live = storage->count - run->tally.dead;
    if (live && run->tally.largest_key + run->tally.rows > INT32_MAX)
        return run_stop(run, ENGINE_CBST_UNDEFINED, "the new keys exceed 32 bits");

    NodeArrays old = tree->arrays;
    tree->arrays = tree->spare;
    tree->spare = old;
    storage->keys = work->next.keys;
    storage->nodes = work->next.nodes;
    storage->count = tree->records = live + run->tally.rows;
    storage->bump += run->tally.slots;
    nodes_clear_counts(run);
    return true;
}

void tree_insert(Run *run, const EngineCbstOp *op)
{
    if (!batch_begin(run, op))
        return;
    if (!run->tree->storage.count) {
        run_stop(run, run_failure(run), "inserting into a tree without records");
        return;
    }
    Work *work = &run->work;
    work->ordinals = run_temporary(run, run->items, sizeof *work->ordinals);
    work->out = run_temporary(run, run->items, sizeof *work->out);
    run_flat(run, JOB_size_surplus, run->items);
    reuse_dead_slots(run);
    device_scan(run->device, SCAN_SUM, work->ends, run->items, &work->tally->slots);
    device_scan(run->device, SCAN_SUM, work->ordinals, run->items, &work->tally->rows);
    if (!run_collect(run))
        return;
    run_count_bins(run, run->result->bins.reuse);

    /* A failure leaves the counts stale, as in the originals. */
    if (run->tally.rows && !make_room_for_surplus(run))
        return;
    nodes_recount(run);
    if (run->tally.rows && !append_surplus(run))
        return;
    if (!run->tally.rows && run_collect(run))
        run->tree->dead = run->tally.dead;
    payload_keep_headroom(run);
    device_download(run->device, run->result->mapping, work->out, run->items * sizeof *work->out);
}
