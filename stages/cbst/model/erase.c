#include "model.h"

static void erase_node(Nodes *nodes, int64_t id)
{
    CbstModelNode *node = &nodes->all[id].fields;
    if (!node->avail) {
        node->avail = 1;
        model_add_free(nodes, id);
        model_count_dead(nodes, id, 1);
    }
    set_tail(node, node->value, node->length, 0);
    model_touch(nodes, id);
}

static bool erase(CbstModel *model, CbstModelArray keys)
{
    Nodes *nodes = &model->nodes;
    if (nodes->count == 0)
        return model_fail(model, "an erase needs a tree with records");
    model_recount(nodes);
    for (size_t i = 0; i < keys.count; i++) {
        int64_t id = model_id_of_key(nodes, keys.values[i]);
        if (id != NO_NODE)
            erase_node(nodes, id);
    }
    model->changes.subtree_avail = true;
    return true;
}

const CbstModelOutcome *cbst_model_erase(CbstModel *model, CbstModelArray keys)
{
    if (model_begin(model) && keys.count > 0 && model_check_built(model))
        erase(model, keys);
    return &model->outcome;
}
