#include "model.h"

#include <stdarg.h>
#include <stdio.h>

const CbstModelPolicy cbst_model_escher_gpu = {
    .grows = true,
    .has_rebuild = true,
    .counts_bins = true,
    .exits = true,
    .occupancy = CBST_MODEL_SCAN,
    .max_payload = INT32_MAX,
};

const CbstModelPolicy cbst_model_mosp_escher = {
    .compacts = true,
    .geometric_scratch = true,
    .checks_capacity = true,
    .clamps_room = true,
    .has_compact = true,
    .occupancy = CBST_MODEL_COUNTS_OR_ZERO,
    .max_payload = INT32_MAX,
};

const CbstModelPolicy cbst_model_dyng_default = {
    .grows = true,
    .compacts = true,
    .headroom = true,
    .geometric_scratch = true,
    .checks_capacity = true,
    .clamps_room = true,
    .has_rebuild = true,
    .has_compact = true,
    .counts_bins = true,
    .occupancy = CBST_MODEL_COUNTS_OR_SCAN,
    .max_payload = INT32_MAX,
};

CbstModel *cbst_model_new(const CbstModelPolicy *policy, const char *name, int32_t capacity, int32_t alignment)
{
    CbstModel *model = calloc(1, sizeof *model);
    if (!model)
        return NULL;
    model->policy = *policy;
    snprintf(model->name, sizeof model->name, "%s", name);
    model->alignment = alignment > 0 ? alignment : 4;
    model->payload.capacity = capacity;
    model_clear_nodes(&model->nodes);
    return model;
}

void cbst_model_free(CbstModel *model)
{
    if (!model)
        return;
    model_clear_nodes(&model->nodes);
    free(model->payload.slots);
    free(model);
}

bool model_begin(CbstModel *model)
{
    Nodes *nodes = &model->nodes;
    while (nodes->touched_count > 0)
        nodes->all[nodes->touched[--nodes->touched_count]].touched = false;
    model->outcome = (CbstModelOutcome){ 0 };
    model->changes = (CbstModelChanges){ 0 };
    return !model->ended || model_undefined(model, "an earlier operation ended the process or was undefined");
}

bool model_stop(CbstModel *model, CbstModelStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(model->outcome.reason, sizeof model->outcome.reason, format, arguments);
    va_end(arguments);
    model->outcome.status = status;
    model->ended = status >= CBST_MODEL_EXIT;
    return false;
}

void *model_allocate(CbstModel *model, int64_t count, size_t size)
{
    void *memory = calloc((size_t)larger_of(count, 1), size);
    if (!memory)
        model_stop(model, CBST_MODEL_NO_MEMORY, "the model has no memory for %zu more bytes", (size_t)count * size);
    return memory;
}

bool model_check_built(CbstModel *model)
{
    return model->nodes.count == model->record_count ||
           model_undefined(model, "the tree was never built, as its payload did not fit");
}

CbstModelScalars cbst_model_scalars(const CbstModel *model)
{
    return (CbstModelScalars){
        .capacity = model->payload.capacity,
        .bump = model->payload.bump,
        .record_count = model->record_count,
        .node_count = model->nodes.count,
        .dead_count = model->nodes.count > 0 ? model->nodes.subtree_avail[0] : -1,
        .alignment = model->alignment,
        .scratch_items = model->scratch_items,
        .scratch_payload = model->scratch_payload,
        .device_bytes = 72 * model->record_count + 4 * model->payload.capacity + 20 * model->scratch_items +
                        4 * model->scratch_payload,
    };
}

int64_t cbst_model_find(const CbstModel *model, int32_t key)
{
    int64_t id = model_id_of_key(&model->nodes, key);
    return id == NO_NODE ? -1 : model_rank_of(&model->nodes, id);
}

CbstModelNode cbst_model_node(const CbstModel *model, int64_t rank)
{
    return model->nodes.all[model_id_at_rank(&model->nodes, rank)].fields;
}

CbstModelRow cbst_model_row(const CbstModel *model, int64_t rank, int32_t *values)
{
    return cbst_model_row_at(model, cbst_model_node(model, rank).value, values);
}

CbstModelNode cbst_model_next_node(const CbstModel *model, int64_t *cursor)
{
    while (model->nodes.all[*cursor].dropped)
        ++*cursor;
    return model->nodes.all[(*cursor)++].fields;
}

void cbst_model_keys(const CbstModel *model, int32_t *keys)
{
    for (int64_t rank = 0, cursor = 0; rank < model->nodes.count; rank++)
        keys[rank] = cbst_model_next_node(model, &cursor).key;
}

void cbst_model_subtree_avail(const CbstModel *model, int32_t *counts)
{
    if (model->nodes.count > 0)
        memcpy(counts, model->nodes.subtree_avail, (size_t)model->nodes.count * sizeof *counts);
}

CbstModelChanges cbst_model_changes(CbstModel *model)
{
    Nodes *nodes = &model->nodes;
    if (model->changes.everything || model->payload.entangled || model->ended)
        return (CbstModelChanges){ .everything = true };
    for (int64_t i = 0; i < nodes->touched_count; i++)
        nodes->touched_ranks[i] = (int32_t)model_rank_of(nodes, nodes->touched[i]);
    if (nodes->touched_count > 1)
        qsort(nodes->touched_ranks, (size_t)nodes->touched_count, sizeof(int32_t), compare_values);
    model->changes.ranks = (CbstModelArray){ nodes->touched_ranks, (size_t)nodes->touched_count };
    return model->changes;
}
