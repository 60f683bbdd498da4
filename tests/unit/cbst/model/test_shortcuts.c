/* The model avoids whole-tree work with a treap, a Fenwick tree and a list of changes. Here seeded operations are
 * checked against the slow way of getting the same answers. */
#include "tests/unit/cbst/model/trees.h"

enum {
    MOST_NODES = 1024,
    MOST_ITEMS = 8,
};

typedef struct {
    CbstModelNode node;
    uint64_t row;
} Record;

typedef struct {
    int64_t count;
    Record records[MOST_NODES];
    int32_t counts[MOST_NODES];
} Snapshot;

typedef struct {
    uint64_t random;
    CbstModel *model;
    Snapshot before, after;
    int phantoms, drops, narrow_changes;
} Trial;

static int32_t below(Trial *trial, int64_t limit)
{
    trial->random = trial->random * 6364136223846793005U + 1442695040888963407U;
    return (int32_t)((trial->random >> 33) % (uint64_t)limit);
}

static void take_snapshot(const CbstModel *model, Snapshot *snapshot)
{
    snapshot->count = cbst_model_scalars(model).node_count;
    assert_in_range(snapshot->count, 0, MOST_NODES);
    int32_t keys[MOST_NODES];
    g_autofree int32_t *values = g_new(int32_t, cbst_model_scalars(model).bump + 1);
    cbst_model_keys(model, keys);
    cbst_model_subtree_avail(model, snapshot->counts);
    for (int64_t rank = 0; rank < snapshot->count; rank++) {
        CbstModelRow row = cbst_model_row(model, rank, values);
        Record *record = &snapshot->records[rank];
        *record = (Record){ cbst_model_node(model, rank), (uint64_t)(2 * row.segments + row.terminated) };
        for (int64_t i = 0; i < row.length; i++)
            record->row = record->row * 1000003 + (uint64_t)values[i];
        assert_int_equal(record->node.key, keys[rank]);
        assert_int_equal(cbst_model_find(model, keys[rank]), rank);
        if (rank > 0 && keys[rank - 1] != keys[rank] - 1)
            assert_int_equal(cbst_model_find(model, keys[rank] - 1), -1);
    }
}

static const CbstModelNode *node_at(const Snapshot *snapshot, int64_t position)
{
    return &snapshot->records[cbst_model_rank_at(position, snapshot->count)].node;
}

static int32_t check_counts(const Snapshot *snapshot, int64_t position)
{
    if (position >= snapshot->count)
        return 0;
    int32_t dead = node_at(snapshot, position)->avail + check_counts(snapshot, 2 * position + 1) +
                   check_counts(snapshot, 2 * position + 2);
    assert_int_equal(snapshot->counts[position], dead);
    return dead;
}

static CbstModelNode dead_slot(const Snapshot *snapshot, int64_t position, int32_t number)
{
    if (position >= snapshot->count)
        return (CbstModelNode){ .length = 1 };
    int32_t left = 2 * position + 1 < snapshot->count ? snapshot->counts[2 * position + 1] : 0;
    const CbstModelNode *node = node_at(snapshot, position);
    if (number <= left)
        return dead_slot(snapshot, 2 * position + 1, number);
    return node->avail && number == left + 1 ? *node
                                             : dead_slot(snapshot, 2 * position + 2, number - left - node->avail);
}

static void check_mapping(Trial *trial, const int32_t *sizes, int count, const int32_t *mapping)
{
    const Snapshot *before = &trial->before;
    CbstModelNode slots[MOST_NODES];
    for (int32_t k = 0; k < before->counts[0]; k++)
        slots[k] = dead_slot(before, 0, k + 1);
    bool matched[MOST_ITEMS] = { false };
    int32_t largest = 0;
    for (int32_t size = 0; size < 16; size++) {
        for (int i = 0; i < MIN(count, before->counts[0]); i++) {
            CbstModelNode *best = NULL;
            for (int32_t k = 0; sizes[i] == size && k < before->counts[0]; k++)
                if (slots[k].length > size && (!best || slots[k].length < best->length))
                    best = &slots[k];
            if (!best)
                continue;
            assert_int_equal(mapping[i], best->key);
            trial->phantoms += best->key == 0;
            largest = MAX(largest, best->key);
            matched[i] = true;
            best->length = 0;
        }
    }
    for (int64_t rank = 0; rank < before->count; rank++)
        if (!before->records[rank].node.avail)
            largest = MAX(largest, before->records[rank].node.key);
    for (int i = 0; i < count; i++)
        if (!matched[i])
            assert_int_equal(mapping[i], ++largest);
}

static void check_changes(Trial *trial)
{
    const Snapshot *before = &trial->before, *after = &trial->after;
    CbstModelChanges changes = cbst_model_changes(trial->model);
    if (changes.everything)
        return;
    trial->narrow_changes++;
    assert_true(changes.keys || before->count == after->count);
    if (!changes.subtree_avail)
        assert_memory_equal(before->counts, after->counts, (size_t)after->count * sizeof(int32_t));
    size_t named = 0;
    for (int64_t rank = 0, old = 0; rank < after->count; rank++) {
        while (changes.keys && old < before->count - 1 && before->records[old].node.key < after->records[rank].node.key)
            old++;
        if (named < changes.ranks.count && changes.ranks.values[named] == rank)
            named++;
        else
            assert_memory_equal(&before->records[changes.keys ? old : rank], &after->records[rank], sizeof(Record));
    }
    assert_int_equal(named, changes.ranks.count);
}

/* False once the tree is beyond use. */
static bool run_operation(Trial *trial, bool with_links)
{
    int32_t keys[MOST_ITEMS], sizes[MOST_ITEMS], prefix[MOST_ITEMS], mapping[MOST_ITEMS], payload[MOST_ITEMS * 40];
    int kind = below(trial, 20), count = 1 + below(trial, MIN(MOST_ITEMS, trial->before.count)), total = 0;
    for (int i = 0, first = below(trial, trial->before.count); i < count; i++) {
        keys[i] = trial->before.records[(first + i) % trial->before.count].node.key;
        prefix[i] = total += sizes[i] = below(trial, 3) == 0 ? 0 : below(trial, kind > 14 ? 40 : 12);
    }
    for (int i = 0; i < total; i++)
        payload[i] = with_links && below(trial, 200) == 0 ? -below(trial, 50) : 1 + below(trial, 30);
    CbstModelBatch batch = { { keys, (size_t)count }, { payload, (size_t)total }, { prefix, (size_t)count } };
    const CbstModelOutcome *outcome = kind < 6    ? cbst_model_insert(trial->model, batch, mapping)
                                      : kind < 11 ? cbst_model_erase(trial->model, batch.keys)
                                      : kind < 14 ? cbst_model_fill(trial->model, batch)
                                      : kind < 15 ? cbst_model_compact(trial->model)
                                                  : cbst_model_unfill(trial->model, batch);
    if (outcome->status >= CBST_MODEL_EXIT)
        return false;
    take_snapshot(trial->model, &trial->after);
    check_changes(trial);
    if (outcome->status == CBST_MODEL_OK && kind < 11)
        check_counts(&trial->after, 0);
    if (outcome->status == CBST_MODEL_OK && kind < 6)
        check_mapping(trial, sizes, count, mapping);
    trial->drops += trial->after.count < trial->before.count;
    trial->before = trial->after;
    return true;
}

static void seeded_operations_agree_with_the_slow_answers(void **state)
{
    const CbstModelPolicy *policies[] = { &cbst_model_escher_gpu, &cbst_model_mosp_escher, &cbst_model_dyng_default };
    g_autofree Trial *trial = g_new0(Trial, 1);
    for (int run = 0; run < 120; run++) {
        g_autoptr(CbstModel) model = tree_of(policies[run % 3], 40 + 4 * run, OF(4, 1, 2, 8, 4, 4, 1, 5, 3));
        trial->model = model;
        take_snapshot(model, &trial->before);
        for (int i = 0; i < 300 && run_operation(trial, run % 4 == 0); i++)
            continue;
    }
    assert_in_range(trial->phantoms, 20, INT32_MAX);
    assert_in_range(trial->drops, 200, INT32_MAX);
    assert_in_range(trial->narrow_changes, 10000, INT32_MAX);
}

static void a_small_operation_names_only_its_own_nodes(void **state)
{
    int32_t mapping[2];
    g_autoptr(CbstModel) model = tree_of(&cbst_model_dyng_default, 64, OF(4, 4, 4, 4, 4));
    assert_ok(cbst_model_erase(model, OF(4, 1)));
    assert_string_equal(array_text(cbst_model_changes(model).ranks).text, "0 3 ");
    assert_ok(insert_sizes(model, OF(9, 1), mapping));
    assert_string_equal(array_text(cbst_model_changes(model).ranks).text, "0 4 ");
    assert_ok(fill_key(model, 5, OF(1, 2, 3, 4)));
    CbstModelChanges changes = cbst_model_changes(model);
    assert_string_equal(array_text(changes.ranks).text, "3 ");
    assert_false(changes.keys || changes.subtree_avail);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_operations_agree_with_the_slow_answers),
        cmocka_unit_test(a_small_operation_names_only_its_own_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
