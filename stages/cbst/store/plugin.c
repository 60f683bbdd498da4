/* The table that cpu.so and cuda.so export. */
#include "stages/cbst/store/tree.h"

#include <stdio.h>
#include <stdlib.h>

static void *allocate(size_t bytes, EngineCbstMessage *error)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        snprintf(error->text, sizeof error->text, "out of memory");
    return memory;
}

static void *open_store(EngineCbstMessage *error)
{
    Store *store = allocate(sizeof *store, error);
    if (store)
        store->device = device_open(error);
    if (store && store->device)
        return store;
    free(store);
    return NULL;
}

static void close_store(void *handle)
{
    Store *store = handle;
    for (int index = 0; index < STORE_TEMPORARIES; index++)
        device_free(store->device, store->temporaries[index].data);
    device_close(store->device);
    free(store);
}

static void *create_tree(void *store, const EngineCbstPolicy *policy, const char *dataset_name, int32_t capacity,
                         int32_t alignment, EngineCbstMessage *error)
{
    Tree *tree = allocate(sizeof *tree, error);
    if (tree)
        *tree = (Tree){
            .store = store,
            .policy = *policy,
            .storage = { .capacity = capacity, .alignment = alignment > 0 ? alignment : 4 },
        };
    return tree;
}

static void destroy_tree(void *handle)
{
    Tree *tree = handle;
    void *arrays[] = { tree->storage.payload,   tree->counts.data,     tree->arrays.keys.data,
                       tree->arrays.nodes.data, tree->spare.keys.data, tree->spare.nodes.data };
    for (size_t index = 0; index < sizeof arrays / sizeof *arrays; index++)
        device_free(tree->store->device, arrays[index]);
    free(tree);
}

static void compact_on_request(Run *run, const EngineCbstOp *op)
{
    device_start_clock(run->device);
    if (tree_compact(run))
        run->result->compact_return = run->tree->storage.bump;
}

static void (*const operations[])(Run *run, const EngineCbstOp *op) = {
    [ENGINE_CBST_CONSTRUCT] = tree_construct,   [ENGINE_CBST_REBUILD] = tree_rebuild,
    [ENGINE_CBST_INSERT] = tree_insert,         [ENGINE_CBST_FILL] = tree_fill,
    [ENGINE_CBST_ERASE] = tree_erase,           [ENGINE_CBST_UNFILL] = tree_unfill,
    [ENGINE_CBST_COMPACT] = compact_on_request,
};

static bool check_allowed(Run *run, EngineCbstOpKind kind)
{
    const Tree *tree = run->tree;
    if (tree->broken)
        return run_stop(run, ENGINE_CBST_BROKEN, BROKEN_TREE);
    if (tree->ended)
        return run_stop(run, ENGINE_CBST_UNDEFINED, "an earlier operation was undefined or ended the process");
    if (kind > ENGINE_CBST_COMPACT || (kind == ENGINE_CBST_REBUILD && !tree->policy.has_rebuild) ||
        (kind == ENGINE_CBST_COMPACT && !tree->policy.has_compact))
        return run_stop(run, ENGINE_CBST_UNSUPPORTED, "the policy lacks this operation");
    return true;
}

static void apply(void *handle, const EngineCbstOp *op, EngineCbstResult *result)
{
    Tree *tree = handle;
    Run run = run_begin(tree, result);
    run_clear_tally(&run);
    if (check_allowed(&run, op->kind))
        operations[op->kind](&run, op);
    result->device_ns = device_stop_clock_ns(run.device);
    if (device_take_error(run.device, &result->reason))
        result->status = ENGINE_CBST_BROKEN;
    tree->broken |= result->status == ENGINE_CBST_BROKEN;
    tree->ended |= result->status == ENGINE_CBST_EXIT || result->status == ENGINE_CBST_UNDEFINED;
}

static void read_scalars(void *handle, EngineCbstScalars *scalars)
{
    const Tree *tree = handle;
    const Storage *storage = &tree->storage;
    *scalars = (EngineCbstScalars){
        .fixed_size = storage->capacity,
        .num_records = tree->records,
        .initial_payload_size = storage->bump,
        .alignment = storage->alignment,
        .scratch_items = tree->scratch_items,
        .scratch_payload = tree->scratch_payload,
        .device_bytes =
            72 * tree->records + 4 * storage->capacity + 20 * tree->scratch_items + 4 * tree->scratch_payload,
        .d = storage->count ? tree->dead : -1,
        .node_count = storage->count,
    };
}

/* Without read_touched, so that a replay also sees what a kernel wrote where it should not have. */
static const EngineCbstStore table = {
    .version = ENGINE_CBST_VERSION,
    .name = device_name,
    .open = open_store,
    .close = close_store,
    .create_tree = create_tree,
    .destroy_tree = destroy_tree,
    .apply = apply,
    .read_scalars = read_scalars,
    .read_keys = tree_read_keys,
    .read_subtree_avail = tree_read_subtree_avail,
    .read_records = tree_read_records,
    .read_rows = tree_read_rows,
};

const EngineCbstStore *engine_cbst_store(void)
{
    return &table;
}
