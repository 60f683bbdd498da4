#include "stages/cbst/model/adapter/model_store.h"

#include "stages/cbst/model/include/engine/cbst_model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    CbstModel *model;
    EngineCbstPolicy policy;
} Tree;

static void *open_store(EngineCbstMessage *error)
{
    return (void *)&cbst_model_store;
}

static void close_store(void *store)
{
}

static CbstModelPolicy convert_policy(const EngineCbstPolicy *policy)
{
    static const CbstModelOccupancy occupancies[] = {
        [ENGINE_CBST_OCCUPANCY_SCAN] = CBST_MODEL_SCAN,
        [ENGINE_CBST_OCCUPANCY_COUNTS_OR_ZERO] = CBST_MODEL_COUNTS_OR_ZERO,
        [ENGINE_CBST_OCCUPANCY_COUNTS_OR_SCAN] = CBST_MODEL_COUNTS_OR_SCAN,
    };
    return (CbstModelPolicy){
        .grows = policy->grows,
        .compacts = policy->compacts,
        .headroom = policy->headroom,
        .geometric_scratch = policy->geometric_scratch,
        .checks_capacity = policy->checks_capacity,
        .clamps_room = policy->clamps_room,
        .has_rebuild = policy->has_rebuild,
        .has_compact = policy->has_compact,
        .counts_bins = policy->counts_bins,
        .exits = policy->exits,
        .occupancy = occupancies[policy->occupancy],
        .max_payload = policy->max_payload,
    };
}

static void *create_tree(void *store, const EngineCbstPolicy *policy, const char *dataset_name, int32_t capacity,
                         int32_t alignment, EngineCbstMessage *error)
{
    CbstModelPolicy converted = convert_policy(policy);
    Tree *tree = malloc(sizeof *tree);
    if (!tree || !(tree->model = cbst_model_new(&converted, dataset_name, capacity, alignment))) {
        free(tree);
        snprintf(error->text, sizeof error->text, "the model has no memory for a tree");
        return NULL;
    }
    tree->policy = *policy;
    return tree;
}

static void destroy_tree(void *tree)
{
    cbst_model_free(((Tree *)tree)->model);
    free(tree);
}

static CbstModel *model_of(void *tree)
{
    return ((Tree *)tree)->model;
}

static CbstModelArray convert_array(EngineCbstArray array)
{
    return (CbstModelArray){ array.values, (size_t)array.count };
}

static const CbstModelOutcome *run(CbstModel *model, const EngineCbstOp *op, int32_t *mapping)
{
    static const CbstModelOutcome cut_short = { CBST_MODEL_UNDEFINED, "the payload is shorter than its stated size" };
    if (op->payload_size < 0 || op->payload_size > op->payload.count)
        return &cut_short;
    CbstModelBatch batch = { convert_array(op->keys), convert_array(op->payload), convert_array(op->prefix) };
    CbstModelArray flat = { op->payload.values, (size_t)op->payload_size }, counts = convert_array(op->counts);
    switch (op->kind) {
    case ENGINE_CBST_CONSTRUCT:
        return cbst_model_construct(model, batch.keys, convert_array(op->starts), flat,
                                    op->has_counts ? &counts : NULL);
    case ENGINE_CBST_REBUILD:
        return cbst_model_rebuild(model, convert_array(op->starts), flat, op->capacity);
    case ENGINE_CBST_INSERT:
        return cbst_model_insert(model, batch, mapping);
    case ENGINE_CBST_FILL:
        return cbst_model_fill(model, batch);
    case ENGINE_CBST_ERASE:
        return cbst_model_erase(model, batch.keys);
    case ENGINE_CBST_UNFILL:
        return cbst_model_unfill(model, batch);
    default:
        return cbst_model_compact(model);
    }
}

static void apply(void *opaque, const EngineCbstOp *op, EngineCbstResult *result)
{
    static const EngineCbstStatus statuses[] = {
        [CBST_MODEL_OK] = ENGINE_CBST_OK,
        [CBST_MODEL_EXCEPTION] = ENGINE_CBST_EXCEPTION,
        [CBST_MODEL_UNSUPPORTED] = ENGINE_CBST_UNSUPPORTED,
        [CBST_MODEL_EXIT] = ENGINE_CBST_EXIT,
        [CBST_MODEL_UNDEFINED] = ENGINE_CBST_UNDEFINED,
        [CBST_MODEL_NO_MEMORY] = ENGINE_CBST_BROKEN,
    };
    Tree *tree = opaque;
    const CbstModelOutcome *outcome = run(tree->model, op, result->mapping);
    result->status = statuses[outcome->status];
    memcpy(result->reason.text, outcome->reason, strlen(outcome->reason) + 1);
    if (result->status == ENGINE_CBST_EXCEPTION)
        memcpy(result->exception_type, tree->policy.exception_type, sizeof result->exception_type);
    if (op->kind == ENGINE_CBST_COMPACT && result->status == ENGINE_CBST_OK)
        result->compact_return = cbst_model_scalars(tree->model).bump;
    memcpy(result->bins.fill, outcome->fill_launches, sizeof result->bins.fill);
    memcpy(result->bins.reuse, outcome->reuse_launches, sizeof result->bins.reuse);
    memcpy(result->bins.unfill, outcome->unfill_launches, sizeof result->bins.unfill);
}

static void read_scalars(void *tree, EngineCbstScalars *scalars)
{
    CbstModelScalars own = cbst_model_scalars(model_of(tree));
    *scalars = (EngineCbstScalars){
        .fixed_size = own.capacity,
        .num_records = own.record_count,
        .initial_payload_size = own.bump,
        .alignment = own.alignment,
        .scratch_items = own.scratch_items,
        .scratch_payload = own.scratch_payload,
        .device_bytes = own.device_bytes,
        .d = own.dead_count,
        .node_count = own.node_count,
    };
}

static bool read_keys(void *tree, int32_t *keys, EngineCbstMessage *error)
{
    cbst_model_keys(model_of(tree), keys);
    return true;
}

static bool read_subtree_avail(void *tree, int32_t *counts, EngineCbstMessage *error)
{
    cbst_model_subtree_avail(model_of(tree), counts);
    return true;
}

static CbstModelNode next_node(void *tree, EngineCbstRanks nodes, int64_t *cursor)
{
    return nodes.ranks ? cbst_model_node(model_of(tree), nodes.ranks[(*cursor)++])
                       : cbst_model_next_node(model_of(tree), cursor);
}

static bool read_records(void *tree, EngineCbstRanks nodes, EngineCbstRecord *records, EngineCbstMessage *error)
{
    for (int64_t i = 0, cursor = 0; i < nodes.count; i++) {
        CbstModelNode node = next_node(tree, nodes, &cursor);
        CbstModelRow row = cbst_model_row_at(model_of(tree), node.value, NULL);
        records[i] = (EngineCbstRecord){
            .key = node.key,
            .avail = node.avail,
            .length = node.length,
            .size = node.size,
            .occupancy = node.occupancy,
            .tail_capacity = node.tail_capacity,
            .value = node.value,
            .tail_base = node.tail_base,
            .segments = (int32_t)row.segments,
            .row_len = (int32_t)row.length,
            .terminated = row.terminated,
        };
    }
    return true;
}

static bool read_rows(void *tree, EngineCbstRanks nodes, int32_t *values, int64_t value_count, EngineCbstMessage *error)
{
    for (int64_t i = 0, cursor = 0; value_count > 0 && i < nodes.count; i++)
        values += cbst_model_row_at(model_of(tree), next_node(tree, nodes, &cursor).value, values).length;
    return true;
}

static void read_touched(void *tree, EngineCbstTouched *touched)
{
    CbstModelChanges changes = cbst_model_changes(model_of(tree));
    *touched = (EngineCbstTouched){
        .everything = changes.everything,
        .keys = changes.keys,
        .subtree_avail = changes.subtree_avail,
        .nodes = { changes.ranks.values, (int64_t)changes.ranks.count },
    };
}

const EngineCbstStore cbst_model_store = {
    .version = ENGINE_CBST_VERSION,
    .name = "model",
    .open = open_store,
    .close = close_store,
    .create_tree = create_tree,
    .destroy_tree = destroy_tree,
    .apply = apply,
    .read_scalars = read_scalars,
    .read_keys = read_keys,
    .read_subtree_avail = read_subtree_avail,
    .read_records = read_records,
    .read_rows = read_rows,
    .read_touched = read_touched,
};
