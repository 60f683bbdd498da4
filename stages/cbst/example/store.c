/* An example of a CBST store as a plug-in: ESCHER-GPU's behaviour, sequentially and the slow way.
 *
 *     cc -O2 -shared -fPIC -I PREFIX/include store.c -o example.so
 *     engine replay TRACE --store ./example.so
 *
 * It trusts its inputs, and stops the process when memory runs out. The engine reports a crash as a failure. */
#include <engine/cbst_store.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define END ENGINE_CBST_END

typedef struct {
    EngineCbstScalars is;
    EngineCbstRecord *nodes; /* by rank; without what only a walk of the row can tell */
    int32_t *slots;
} Tree;

typedef struct {
    const int32_t *values;
    int32_t count;
} Item;

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static void *resize(void *array, int64_t count, size_t size)
{
    void *resized = realloc(array, (size_t)(count + 1) * size);
    if (!resized)
        abort();
    return resized;
}

static void set_capacity(Tree *tree, int64_t capacity, int64_t kept)
{
    tree->slots = resize(tree->slots, capacity, sizeof(int32_t));
    memset(tree->slots + kept, 0, (size_t)(capacity - kept) * sizeof(int32_t));
    tree->is.fixed_size = capacity;
}

static void make_room(Tree *tree, int64_t more)
{
    int64_t need = tree->is.initial_payload_size + more;
    if (need > tree->is.fixed_size)
        set_capacity(tree, larger(need + need / 4, 3 * tree->is.fixed_size / 2), tree->is.initial_payload_size);
}

static void write_item(Tree *tree, int32_t offset, Item item)
{
    for (int32_t i = 0; i < item.count; i++)
        tree->slots[offset + i] = item.values[i];
}

/* Makes a new segment at the bump pointer the node's tail. */
static void append_segment(Tree *tree, EngineCbstRecord *node, Item item, int32_t slots)
{
    node->tail_base = (int32_t)tree->is.initial_payload_size;
    node->tail_capacity = slots - 1;
    node->occupancy = item.count;
    memset(tree->slots + node->tail_base, 0, (size_t)slots * sizeof(int32_t));
    write_item(tree, node->tail_base, item);
    tree->slots[node->tail_base + slots - 1] = END;
    tree->is.initial_payload_size += slots;
}

static void reset_tail(EngineCbstRecord *node)
{
    node->tail_base = node->value;
    node->tail_capacity = (int32_t)larger(node->length - 1, 0);
    node->occupancy = 0;
}

static EngineCbstRecord *find(Tree *tree, int32_t key)
{
    for (int64_t rank = 0; rank < tree->is.node_count; rank++)
        if (tree->nodes[rank].key == key)
            return &tree->nodes[rank];
    return NULL;
}

static Item item_of(const EngineCbstOp *op, int64_t index)
{
    int32_t start = index > 0 ? op->prefix.values[index - 1] : 0, count = op->prefix.values[index] - start;
    return (Item){ count > 0 ? op->payload.values + start : NULL, count };
}

static int bin_of(Item item)
{
    return item.count < 32 ? 0 : item.count < 1024 ? 1 : 2;
}

static void build(Tree *tree, const EngineCbstOp *op)
{
    bool rebuilds = op->kind == ENGINE_CBST_REBUILD;
    set_capacity(tree, rebuilds ? op->capacity : tree->is.fixed_size, 0);
    tree->is.initial_payload_size = op->payload_size;
    tree->is.num_records = op->starts.count;
    int64_t count = tree->is.node_count = op->payload_size <= tree->is.fixed_size ? op->starts.count : 0;
    if (count == 0)
        return;
    write_item(tree, 0, (Item){ op->payload.values, op->payload_size });
    tree->nodes = resize(tree->nodes, count, sizeof *tree->nodes);
    for (int32_t rank = 0; rank < count; rank++) {
        EngineCbstRecord *node = &tree->nodes[rank];
        *node = (EngineCbstRecord){ .key = rebuilds ? rank + 1 : op->keys.values[rank], .size = op->payload_size };
        node->value = op->starts.values[rank];
        node->length = (rank + 1 < count ? op->starts.values[rank + 1] : op->payload_size) - node->value;
        reset_tail(node);
        for (const int32_t *slot = tree->slots + node->value; node->occupancy < node->tail_capacity; slot++) {
            if (*slot == 0 || *slot == END)
                break;
            node->occupancy++;
        }
    }
    if (!rebuilds) {
        tree->is.scratch_items = count;
        tree->is.scratch_payload = 3 * count;
    }
}

static void erase(Tree *tree, const EngineCbstOp *op)
{
    for (int64_t i = 0; i < op->keys.count; i++) {
        EngineCbstRecord *node = find(tree, op->keys.values[i]);
        if (node) {
            node->avail = 1;
            reset_tail(node);
        }
    }
}

static int32_t overflow_slots(const EngineCbstRecord *node, Item item)
{
    int32_t rest = node ? item.count - (node->tail_capacity - node->occupancy) : 0;
    return rest > 0 ? (rest + 4) / 4 * 4 : 0;
}

static void fill(Tree *tree, const EngineCbstOp *op, EngineCbstResult *result)
{
    int64_t more = 0;
    for (int64_t i = 0; i < op->keys.count; i++)
        more += overflow_slots(find(tree, op->keys.values[i]), item_of(op, i));
    if (more > 0)
        make_room(tree, more);
    for (int64_t i = 0; i < op->keys.count; i++) {
        Item item = item_of(op, i);
        result->bins.fill[bin_of(item)] = 1;
        EngineCbstRecord *node = find(tree, op->keys.values[i]);
        if (!node)
            continue;
        int32_t next = node->tail_base + node->occupancy, slots = overflow_slots(node, item);
        int32_t fitting = slots > 0 ? node->tail_capacity - node->occupancy : item.count;
        write_item(tree, next, (Item){ item.values, fitting });
        tree->slots[next + fitting] = slots > 0 ? (int32_t)-tree->is.initial_payload_size : END;
        node->occupancy += fitting;
        if (slots > 0)
            append_segment(tree, node, (Item){ item.values + fitting, item.count - fitting }, slots);
    }
}

static bool lists(Item item, int32_t value)
{
    for (int32_t i = 0; i < item.count; i++)
        if (item.values[i] == value)
            return true;
    return false;
}

static void unfill_row(Tree *tree, EngineCbstRecord *node, Item item)
{
    bool flat = bin_of(item) > 0 && node->tail_base == node->value;
    for (int32_t *segment = tree->slots + node->value;;) {
        int32_t kept = 0, seen = 0;
        for (; flat ? seen < node->occupancy : segment[seen] > 0; seen++)
            if (segment[seen] > 0 && !lists(item, segment[seen]))
                segment[kept++] = segment[seen];
        int32_t closing = flat || segment[seen] == 0 ? END : segment[seen];
        memset(segment + kept, 0, (size_t)(seen - kept + 1) * sizeof(int32_t));
        segment[kept] = closing;
        node->occupancy = kept;
        if (closing == END)
            return;
        segment = tree->slots - closing;
    }
}

static void unfill(Tree *tree, const EngineCbstOp *op, EngineCbstResult *result)
{
    for (int64_t i = 0; i < op->keys.count; i++) {
        result->bins.unfill[bin_of(item_of(op, i))] = 1;
        EngineCbstRecord *node = find(tree, op->keys.values[i]);
        if (node)
            unfill_row(tree, node, item_of(op, i));
    }
}

static int64_t count_dead(const Tree *tree)
{
    int64_t dead = 0;
    for (int64_t rank = 0; rank < tree->is.node_count; rank++)
        dead += tree->nodes[rank].avail;
    return dead;
}

/* Gives the smallest candidate that has no key yet the smallest dead slot that holds it. */
static bool reuse_one(Tree *tree, const EngineCbstOp *op, int64_t candidates, EngineCbstResult *result)
{
    int64_t next = -1;
    for (int64_t i = 0; i < candidates && i < op->keys.count; i++)
        if (result->mapping[i] == END && (next < 0 || item_of(op, i).count < item_of(op, next).count))
            next = i;
    EngineCbstRecord *best = NULL;
    for (EngineCbstRecord *node = tree->nodes; next >= 0 && node < tree->nodes + tree->is.node_count; node++)
        if (node->avail && node->length > item_of(op, next).count && (!best || node->length < best->length))
            best = node;
    if (!best)
        return false;
    Item item = item_of(op, next);
    memset(tree->slots + best->value, 0, (size_t)best->length * sizeof(int32_t));
    write_item(tree, best->value, item);
    tree->slots[best->value + item.count] = END;
    reset_tail(best);
    best->occupancy = item.count;
    best->avail = 0;
    result->mapping[next] = best->key;
    result->bins.reuse[bin_of(item)] = 1;
    return true;
}

static int32_t surplus_slots(const Tree *tree, Item item)
{
    return (int32_t)((item.count + tree->is.alignment - 1) / tree->is.alignment * tree->is.alignment + 1);
}

static void insert(Tree *tree, const EngineCbstOp *op, EngineCbstResult *result)
{
    for (int64_t i = 0; i < op->keys.count; i++)
        result->mapping[i] = END;
    for (int64_t candidates = count_dead(tree); reuse_one(tree, op, candidates, result);)
        continue;
    int64_t more = 0, count = 0;
    for (int64_t i = 0; i < op->keys.count; i++)
        more += result->mapping[i] == END ? surplus_slots(tree, item_of(op, i)) : 0;
    if (more == 0)
        return;
    make_room(tree, more);
    for (int64_t rank = 0; rank < tree->is.node_count; rank++)
        if (!tree->nodes[rank].avail)
            tree->nodes[count++] = tree->nodes[rank];
    tree->nodes = resize(tree->nodes, count + op->keys.count, sizeof *tree->nodes);
    int32_t end = (int32_t)(tree->is.initial_payload_size + more);
    for (int64_t i = 0; i < op->keys.count; i++) {
        if (result->mapping[i] != END)
            continue;
        result->mapping[i] = count > 0 ? tree->nodes[count - 1].key + 1 : 1;
        EngineCbstRecord *node = &tree->nodes[count++];
        *node = (EngineCbstRecord){ .key = result->mapping[i], .length = surplus_slots(tree, item_of(op, i)) };
        append_segment(tree, node, item_of(op, i), node->length);
        node->value = node->tail_base;
        node->size = end;
    }
    tree->is.num_records = tree->is.node_count = count;
}

static void apply(void *opaque, const EngineCbstOp *op, EngineCbstResult *result)
{
    Tree *tree = opaque;
    if (op->prefix.count > 0) {
        tree->is.scratch_items = larger(tree->is.scratch_items, op->keys.count);
        tree->is.scratch_payload = larger(tree->is.scratch_payload, op->payload.count);
    }
    switch (op->kind) {
    case ENGINE_CBST_CONSTRUCT:
    case ENGINE_CBST_REBUILD:
        build(tree, op);
        break;
    case ENGINE_CBST_INSERT:
        insert(tree, op, result);
        break;
    case ENGINE_CBST_FILL:
        fill(tree, op, result);
        break;
    case ENGINE_CBST_ERASE:
        erase(tree, op);
        break;
    case ENGINE_CBST_UNFILL:
        unfill(tree, op, result);
        break;
    default:
        result->status = ENGINE_CBST_UNSUPPORTED;
        snprintf(result->reason.text, sizeof result->reason.text, "the example store cannot compact");
    }
}

static void read_scalars(void *opaque, EngineCbstScalars *scalars)
{
    const Tree *tree = opaque;
    *scalars = tree->is;
    scalars->d = tree->is.node_count > 0 ? count_dead(tree) : -1;
    scalars->device_bytes = 72 * scalars->num_records + 4 * scalars->fixed_size + 20 * scalars->scratch_items +
                            4 * scalars->scratch_payload;
}

static bool read_keys(void *opaque, int32_t *keys, EngineCbstMessage *error)
{
    const Tree *tree = opaque;
    for (int64_t rank = 0; rank < tree->is.node_count; rank++)
        keys[rank] = tree->nodes[rank].key;
    return true;
}

/* The heap's in-order walk meets the nodes by rank. */
static int32_t count_subtree(const Tree *tree, int64_t position, int64_t *rank, int32_t *counts)
{
    if (position >= tree->is.node_count)
        return 0;
    counts[position] = count_subtree(tree, 2 * position + 1, rank, counts);
    counts[position] += tree->nodes[(*rank)++].avail;
    return counts[position] += count_subtree(tree, 2 * position + 2, rank, counts);
}

static bool read_subtree_avail(void *tree, int32_t *counts, EngineCbstMessage *error)
{
    count_subtree(tree, 0, &(int64_t){ 0 }, counts);
    return true;
}

static EngineCbstRecord walk_row(const Tree *tree, EngineCbstRanks nodes, int64_t index, int32_t *values)
{
    EngineCbstRecord record = tree->nodes[nodes.ranks ? nodes.ranks[index] : index];
    int64_t offset = record.value, limit = tree->is.initial_payload_size;
    record.segments = 1;
    for (int64_t steps = 0; steps <= limit && offset < limit && !record.terminated; steps++) {
        int32_t slot = tree->slots[offset++];
        if (slot > 0 && values)
            values[record.row_len] = slot;
        record.row_len += slot > 0;
        record.terminated = slot == 0 || slot == END;
        if (slot < 0 && slot != END) {
            offset = -slot;
            record.segments++;
        }
    }
    return record;
}

static bool read_records(void *tree, EngineCbstRanks nodes, EngineCbstRecord *records, EngineCbstMessage *error)
{
    for (int64_t i = 0; i < nodes.count; i++)
        records[i] = walk_row(tree, nodes, i, NULL);
    return true;
}

static bool read_rows(void *tree, EngineCbstRanks nodes, int32_t *values, int64_t value_count, EngineCbstMessage *error)
{
    for (int64_t i = 0; value_count > 0 && i < nodes.count; i++)
        values += walk_row(tree, nodes, i, values).row_len;
    return true;
}

static void *create_tree(void *store, const EngineCbstPolicy *policy, const char *dataset_name, int32_t capacity,
                         int32_t alignment, EngineCbstMessage *error)
{
    if (!policy->grows || policy->compacts) {
        snprintf(error->text, sizeof error->text, "the example store knows only the policy escher_gpu");
        return NULL;
    }
    Tree *tree = resize(NULL, 1, sizeof *tree);
    *tree = (Tree){ .is.alignment = alignment > 0 ? alignment : 4 };
    set_capacity(tree, capacity, 0);
    return tree;
}

static void destroy_tree(void *opaque)
{
    Tree *tree = opaque;
    free(tree->nodes);
    free(tree->slots);
    free(tree);
}

/* A device store would select its device here, and return its context. */
static void *open_store(EngineCbstMessage *error)
{
    return resize(NULL, 0, 1);
}

const EngineCbstStore *engine_cbst_store(void)
{
    static const EngineCbstStore table = {
        .version = ENGINE_CBST_VERSION,
        .name = "example",
        .open = open_store,
        .close = free,
        .create_tree = create_tree,
        .destroy_tree = destroy_tree,
        .apply = apply,
        .read_scalars = read_scalars,
        .read_keys = read_keys,
        .read_subtree_avail = read_subtree_avail,
        .read_records = read_records,
        .read_rows = read_rows,
    };
    return &table;
}
