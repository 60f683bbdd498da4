/* The node arrays, the counts of dead nodes, and erase. */
#include "stages/cbst/store/tree.h"

void nodes_reserve(Run *run, NodeArrays *arrays, Storage *storage, int64_t count)
{
    storage->keys = buffer_reserve(run->device, &arrays->keys, count * sizeof *storage->keys);
    storage->nodes = buffer_reserve(run->device, &arrays->nodes, count * sizeof *storage->nodes);
}

/* With a bit for the rank after the last. */
static int64_t words_for(const Storage *storage)
{
    return storage->count / WORD_RANKS + 1;
}

void nodes_clear_counts(Run *run)
{
    Storage *storage = &run->tree->storage;
    int64_t words = words_for(storage);
    size_t bytes = words * (sizeof *storage->counted_up_to + sizeof *storage->counted + sizeof *storage->dead);
    run->tree->dead = 0;
    storage->counted_up_to = buffer_reserve(run->device, &run->tree->counts, bytes);
    if (!storage->counted_up_to)
        return;
    storage->counted = (uint32_t *)(storage->counted_up_to + words);
    storage->dead = storage->counted + words;
    device_zero(run->device, storage->counted_up_to, bytes);
}

void nodes_recount(Run *run)
{
    const Storage *storage = &run->tree->storage;
    run_flat(run, JOB_count_word, words_for(storage));
    device_scan(run->device, SCAN_SUM, storage->counted_up_to, words_for(storage), &run->work.tally->dead);
}

void tree_erase(Run *run, const EngineCbstOp *op)
{
    if (!op->keys.count || !tree_check_built(run))
        return;
    if (!run->tree->storage.count) {
        run_stop(run, run_failure(run), "erasing from a tree without records");
        return;
    }
    run->work.keys = run_upload(run, op->keys);
    device_start_clock(run->device);
    run_flat(run, JOB_erase_key, op->keys.count);
    nodes_recount(run);
    run_collect(run);
    run->tree->dead = run->tally.dead;
}
