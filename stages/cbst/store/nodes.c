/* The node arrays, their subtree counts, and erase. */
#include "stages/cbst/store/tree.h"

void nodes_reserve(Run *run, NodeArrays *arrays, Storage *storage, int64_t count)
{
    storage->keys = buffer_reserve(run->device, &arrays->keys, count * sizeof *storage->keys);
    storage->nodes = buffer_reserve(run->device, &arrays->nodes, count * sizeof *storage->nodes);
}

void nodes_clear_counts(Run *run)
{
    Tree *tree = run->tree;
    size_t bytes = (tree->storage.count + FRONTIER) * sizeof *tree->storage.subtree;
    tree->storage.subtree = buffer_reserve(run->device, &tree->subtree, bytes);
    device_zero(run->device, tree->storage.subtree, bytes);
    tree->dead = 0;
    tree->stale = false;
}

void nodes_recount(Run *run)
{
    Tree *tree = run->tree;
    if (tree->stale) {
        nodes_clear_counts(run);
        run_flat(run, JOB_count_if_dead, tree->storage.count);
    }
    if (tree->storage.count >= FRONTIER)
        run_flat(run, JOB_count_top, FRONTIER);
    int32_t dead = 0;
    device_download(run->device, &dead, tree->storage.subtree, sizeof dead);
    tree->dead = dead;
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
}
