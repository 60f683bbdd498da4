/* What insert, fill and unfill begin with. */
#include "stages/cbst/store/tree.h"

#include <inttypes.h>
#include <sys/param.h>

static int64_t grown_scratch(int64_t size, int64_t smallest, int64_t need)
{
    for (size = size ? size : smallest; size < need;)
        size += size / 2 + 1;
    return size;
}

/* Only the originals' accounting: the real temporaries are the store's. */
static void reserve_scratch(Tree *tree, int64_t items, int64_t values)
{
    if (items <= tree->scratch_items && values <= tree->scratch_payload)
        return;
    bool geometric = tree->policy.geometric_scratch;
    tree->scratch_items = geometric ? grown_scratch(tree->scratch_items, 1, items) : MAX(tree->scratch_items, items);
    tree->scratch_payload =
        geometric ? grown_scratch(tree->scratch_payload, 4, values) : MAX(tree->scratch_payload, values);
}

static bool check_prefix(Run *run, const EngineCbstOp *op)
{
    if (op->prefix.count != op->keys.count)
        return run_stop(run, ENGINE_CBST_UNDEFINED, "%" PRId64 " keys come with %" PRId64 " prefix sums",
                        op->keys.count, op->prefix.count);
    int32_t start = 0, largest = 0;
    for (int64_t index = 0; index < op->prefix.count; index++) {
        int32_t end = op->prefix.values[index];
        if (end < start || end > op->payload.count)
            return run_stop(run, ENGINE_CBST_UNDEFINED, "prefix sum %" PRId64 " is %d, outside %d to %" PRId64, index,
                            end, start, op->payload.count);
        largest = MAX(largest, end - start);
        start = end;
    }
    run->spread = largest < WARP_BIN_FROM ? SPREAD_THREADS : largest < BLOCK_BIN_FROM ? SPREAD_WARPS : SPREAD_BLOCKS;
    return true;
}

static bool has_odd_values(EngineCbstArray payload)
{
    bool odd = false;
    for (int64_t index = 0; index < payload.count; index++)
        odd |= payload.values[index] <= 0;
    return odd;
}

bool tree_check_built(Run *run)
{
    return run->tree->records == run->tree->storage.count ||
           run_stop(run, ENGINE_CBST_UNDEFINED, "the tree has records but was never built");
}

bool batch_begin(Run *run, const EngineCbstOp *op)
{
    Tree *tree = run->tree;
    if (!op->keys.count || !check_prefix(run, op) || !tree_check_built(run))
        return false;
    reserve_scratch(tree, op->keys.count, op->payload.count);
    run->items = op->keys.count;
    run->odd_values = op->kind != ENGINE_CBST_UNFILL && has_odd_values(op->payload);
    tree->tangled |= run->odd_values;
    payload_prepare(run);

    Work *work = &run->work;
    work->claim = (int32_t)++tree->batches;
    work->items = run_temporary(run, run->items, sizeof *work->items);
    work->ends = run_temporary(run, run->items, sizeof *work->ends);
    work->values = run_upload(run, op->payload);
    work->prefix = run_upload(run, op->prefix);
    if (op->kind != ENGINE_CBST_INSERT)
        work->keys = run_upload(run, op->keys);
    device_start_clock(run->device);
    return true;
}
