/* fill and unfill. */
#include "stages/cbst/store/tree.h"

static bool fill_pass(Run *run)
{
    Work *work = &run->work;
    Storage *storage = &run->tree->storage;
    run_writers(run, JOB_fill_tail, run->items, run->spread);
    device_scan(run->device, SCAN_SUM, work->ends, run->items, &work->tally->slots);
    run_writers(run, JOB_fill_overflow, run->items, run->spread);
    if (!run_collect(run))
        return false;
    run_count_bins(run, run->result->bins.fill);
    if (!storage->count)
        return true;
    if (run->tally.slots > INT32_MAX)
        return run_stop(run, ENGINE_CBST_UNDEFINED, "the overflow segments exceed 32-bit offsets");

    int64_t need = storage->bump + run->tally.slots;
    if (need > storage->capacity && run->tree->policy.compacts && !work->second_pass) {
        work->second_pass = true;
        run_clear_tally(run);
        return tree_compact(run) && fill_pass(run);
    }
    if (need > storage->held) { /* so the segments have not been written */
        if (!payload_make_room(run, need))
            return false;
        run_writers(run, JOB_fill_overflow, run->items, run->spread);
        if (!run_collect(run))
            return false;
    }
    storage->bump = need;
    return true;
}

void tree_fill(Run *run, const EngineCbstOp *op)
{
    run->work.clamps_room = run->tree->policy.clamps_room;
    if (batch_begin(run, op) && fill_pass(run))
        payload_keep_headroom(run);
}

void tree_unfill(Run *run, const EngineCbstOp *op)
{
    if (!batch_begin(run, op))
        return;
    if (run->spread != SPREAD_THREADS)
        run->work.table = run_temporary(run, 2 * op->payload.count, sizeof *run->work.table);
    run_writers(run, JOB_unfill_row, run->items, SPREAD_BLOCKS);
    if (run_collect(run))
        run_count_bins(run, run->result->bins.unfill);
}
