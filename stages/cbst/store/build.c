/* construct and rebuild. */
#include "stages/cbst/store/tree.h"

#include <inttypes.h>

static bool check_payload(Run *run, const EngineCbstOp *op)
{
    return (op->payload_size >= 0 && op->payload_size <= op->payload.count) ||
           run_stop(run, ENGINE_CBST_UNDEFINED, "the payload is said to have %d slots, but has %" PRId64,
                    op->payload_size, op->payload.count);
}

static bool check_one_each(Run *run, const EngineCbstOp *op, EngineCbstArray array, const char *name)
{
    return array.count == op->keys.count ||
           run_stop(run, ENGINE_CBST_UNDEFINED, "%" PRId64 " keys come with %" PRId64 " %s", op->keys.count,
                    array.count, name);
}

static void drop_nodes(Run *run, const EngineCbstOp *op)
{
    Tree *tree = run->tree;
    device_free(run->device, tree->storage.payload);
    tree->storage = (Storage){
        .capacity = tree->storage.capacity,
        .alignment = tree->storage.alignment,
        .bump = op->payload_size,
    };
    tree->records = op->starts.count;
    tree->tangled = false;
}

static void build_nodes(Run *run, const EngineCbstOp *op)
{
    Storage *storage = &run->tree->storage;
    storage->count = op->starts.count;
    nodes_reserve(run, &run->tree->arrays, storage, storage->count);
    payload_allocate(run, storage, storage->bump);
    device_upload(run->device, storage->payload, op->payload.values, storage->bump * sizeof *storage->payload);
    run->work.starts = run_upload(run, op->starts);

    device_start_clock(run->device);
    nodes_clear_counts(run);
    run_flat(run, JOB_find_links, storage->bump);
    run_teams(run, JOB_build_node, storage->count);
    run_collect(run);
    storage->ordered = !run->tally.unordered;
}

void tree_construct(Run *run, const EngineCbstOp *op)
{
    Tree *tree = run->tree;
    EngineCbstOccupancy occupancy = tree->policy.occupancy;
    bool takes_counts = op->has_counts && occupancy != ENGINE_CBST_OCCUPANCY_SCAN;
    if (!check_payload(run, op) || !check_one_each(run, op, op->starts, "starts") ||
        (takes_counts && !check_one_each(run, op, op->counts, "counts")))
        return;
    bool fits = op->payload_size <= tree->storage.capacity;
    if (!fits && tree->policy.checks_capacity) {
        run_stop(run, ENGINE_CBST_EXCEPTION, "a payload of %d slots does not fit a capacity of %" PRId64,
                 op->payload_size, tree->storage.capacity);
        return;
    }
    drop_nodes(run, op);
    if (!fits || !tree->records)
        return;
    run->work.keys = run_upload(run, op->keys);
    run->work.counts = takes_counts ? run_upload(run, op->counts) : NULL;
    run->work.scans_occupancy = !takes_counts && occupancy != ENGINE_CBST_OCCUPANCY_COUNTS_OR_ZERO;
    build_nodes(run, op);
    tree->scratch_items = tree->records;
    tree->scratch_payload = 3 * tree->records;
}

void tree_rebuild(Run *run, const EngineCbstOp *op)
{
    Tree *tree = run->tree;
    if (!check_payload(run, op))
        return;
    tree->storage.capacity = op->capacity;
    drop_nodes(run, op);
    run->work.scans_occupancy = true;
    if (!tree->records)
        run_stop(run, run_failure(run), "rebuilding a tree without records");
    else if (op->payload_size > op->capacity)
        run_stop(run, ENGINE_CBST_UNDEFINED, "the payload exceeds the new capacity");
    else
        build_nodes(run, op);
}
