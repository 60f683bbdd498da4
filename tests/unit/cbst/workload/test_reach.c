/* Counts the rules that a workload reaches, from its operations and the states round them. It knows nothing of how the
 * workload chose them. */
#include "tests/unit/cbst/model/trees.h"

#include "stages/cbst/catalog.h"
#include "stages/cbst/model/adapter/model_store.h"
#include "stages/cbst/policy.h"
#include "stages/cbst/workload/workload.h"

enum {
    GPU = 1,
    MOSP = 2,
    DYNG = 4,
    CAPPED = 8, /* dyng_default with a low max_payload */
    ALL = GPU | MOSP | DYNG,
};

/* Each rule, and the policies under which a trace can show it. */
#define RULES(X)                                                                                                       \
    X(row_leaves_payload, ALL)                                                                                         \
    X(row_circles, ALL)                                                                                                \
    X(scratch_from_zero, ALL)                                                                                          \
    X(scratch_items_grow, ALL)                                                                                         \
    X(fill_31, ALL)                                                                                                    \
    X(fill_32, ALL)                                                                                                    \
    X(fill_1023, ALL)                                                                                                  \
    X(fill_1024, ALL)                                                                                                  \
    X(unfill_31, ALL)                                                                                                  \
    X(unfill_32, ALL)                                                                                                  \
    X(unfill_1023, ALL)                                                                                                \
    X(unfill_1024, ALL)                                                                                                \
    X(reuse_by_warp, GPU | DYNG)                                                                                       \
    X(reuse_by_block, GPU | DYNG)                                                                                      \
    X(construct_without_rows, ALL)                                                                                     \
    X(construct_too_large, ALL)                                                                                        \
    X(rebuild_without_rows, DYNG)                                                                                      \
    X(empty_batch, ALL)                                                                                                \
    X(fill_absent_key, ALL)                                                                                            \
    X(fill_dead_key, ALL)                                                                                              \
    X(fill_empty_item, ALL)                                                                                            \
    X(fill_fails, MOSP | CAPPED)                                                                                       \
    X(fill_second_pass, DYNG)                                                                                          \
    X(unfill_absent_key, ALL)                                                                                          \
    X(unfill_dead_key, ALL)                                                                                            \
    X(flat_unfill_cuts_dead_row, ALL)                                                                                  \
    X(flat_unfill_cuts_uncounted_row, MOSP)                                                                            \
    X(flat_unfill_meets_end_mark, ALL)                                                                                 \
    X(insert_fails, MOSP | CAPPED)                                                                                     \
    X(counts_go_stale, MOSP | CAPPED)                                                                                  \
    X(insert_trusts_stale_counts, MOSP)                                                                                \
    X(phantom_slot, MOSP)                                                                                              \
    X(empty_surplus_item, ALL)                                                                                         \
    X(other_alignment, ALL)                                                                                            \
    X(compaction_with_dead_nodes, MOSP | DYNG)                                                                         \
    X(compaction_fails, MOSP)                                                                                          \
    X(compaction_grows, DYNG)                                                                                          \
    X(growth, GPU | DYNG)                                                                                              \
    X(growth_stops_at_limit, CAPPED)                                                                                   \
    X(insert_without_records, MOSP | DYNG)                                                                             \
    X(erase_without_records, MOSP | DYNG)                                                                              \
    X(fill_without_records, ALL)                                                                                       \
    X(unfill_without_records, ALL)

typedef struct {
#define COUNTER(rule, policies) int rule;
    RULES(COUNTER)
    EngineCbstPolicy policy;
    int64_t ops, largest_batch, fewest_nodes, most_nodes;
} Census;

typedef struct {
    EngineCbstScalars is;
    EngineCbstRecord *records;
    int64_t dead;
} State;

static State read_state(void *tree)
{
    State state = { 0 };
    cbst_model_store.read_scalars(tree, &state.is);
    state.records = g_new(EngineCbstRecord, state.is.node_count);
    cbst_model_store.read_records(tree, (EngineCbstRanks){ NULL, state.is.node_count }, state.records, NULL);
    for (int64_t rank = 0; rank < state.is.node_count; rank++)
        state.dead += state.records[rank].avail;
    return state;
}

static const EngineCbstRecord *find(const State *state, int32_t key)
{
    for (int64_t rank = 0; rank < state->is.node_count; rank++)
        if (state->records[rank].key == key)
            return &state->records[rank];
    return NULL;
}

static int32_t size_of(const EngineCbstOp *op, int64_t item)
{
    return op->prefix.values[item] - (item > 0 ? op->prefix.values[item - 1] : 0);
}

static void count_fill_item(Census *census, const EngineCbstRecord *record, int32_t size)
{
    census->fill_31 += size == 31;
    census->fill_32 += size == 32;
    census->fill_1023 += size == 1023;
    census->fill_1024 += size == 1024;
    census->fill_absent_key += !record;
    census->fill_dead_key += record && record->avail;
    census->fill_empty_item += record && size == 0;
}

static void count_unfill_item(Census *census, const EngineCbstRecord *record, int32_t size)
{
    census->unfill_31 += size == 31;
    census->unfill_32 += size == 32;
    census->unfill_1023 += size == 1023;
    census->unfill_1024 += size == 1024;
    census->unfill_absent_key += !record;
    census->unfill_dead_key += record && record->avail;
    if (!record || size < 32 || record->tail_base != record->value)
        return;
    census->flat_unfill_cuts_dead_row += record->avail && record->occupancy < record->row_len;
    census->flat_unfill_cuts_uncounted_row += !record->avail && record->occupancy == 0 && record->row_len > 0;
    census->flat_unfill_meets_end_mark += record->occupancy > record->row_len;
}

static void count_insert(Census *census, const EngineCbstOp *op, const EngineCbstResult *result, const State *before,
                         const State *after)
{
    census->insert_fails += result->status != ENGINE_CBST_OK && before->is.node_count > 0;
    census->counts_go_stale += before->is.d == before->dead && after->is.d > after->dead;
    census->insert_trusts_stale_counts += before->is.d > before->dead && op->keys.count > before->dead;
    census->reuse_by_warp += result->bins.reuse[1] > 0;
    census->reuse_by_block += result->bins.reuse[2] > 0;
    for (int64_t i = 0; result->status == ENGINE_CBST_OK && i < op->keys.count; i++) {
        bool is_surplus = result->mapping[i] != 0 && !find(before, result->mapping[i]);
        census->phantom_slot += result->mapping[i] == 0;
        census->empty_surplus_item += is_surplus && size_of(op, i) == 0;
        census->other_alignment += is_surplus && size_of(op, i) % 4 == 1 && before->is.alignment != 4;
    }
}

static void count_batch(Census *census, const EngineCbstOp *op, const EngineCbstResult *result, const State *before,
                        const State *after)
{
    int *without_records[] = {
        [ENGINE_CBST_INSERT] = &census->insert_without_records,
        [ENGINE_CBST_FILL] = &census->fill_without_records,
        [ENGINE_CBST_ERASE] = &census->erase_without_records,
        [ENGINE_CBST_UNFILL] = &census->unfill_without_records,
    };
    *without_records[op->kind] += op->keys.count > 0 && before->is.num_records == 0;
    census->largest_batch = MAX(census->largest_batch, op->keys.count);
    census->empty_batch += op->keys.count == 0;
    census->scratch_from_zero += before->is.scratch_items == 0 && after->is.scratch_items > 0;
    census->scratch_items_grow += before->is.scratch_items > 0 && after->is.scratch_items > before->is.scratch_items;
    census->growth += after->is.fixed_size > before->is.fixed_size;
    census->growth_stops_at_limit +=
        after->is.fixed_size > before->is.fixed_size && after->is.fixed_size == census->policy.max_payload;
    census->fill_fails += op->kind == ENGINE_CBST_FILL && result->status != ENGINE_CBST_OK;
    census->fill_second_pass += result->bins.fill[0] == 2;
    for (int64_t i = 0; (op->kind == ENGINE_CBST_FILL || op->kind == ENGINE_CBST_UNFILL) && i < op->keys.count; i++)
        if (before->is.node_count > 0)
            (op->kind == ENGINE_CBST_FILL ? count_fill_item : count_unfill_item)(
                census, find(before, op->keys.values[i]), size_of(op, i));
    if (op->kind == ENGINE_CBST_INSERT)
        count_insert(census, op, result, before, after);
}

static void count_state(Census *census, const State *state)
{
    census->fewest_nodes = MIN(census->fewest_nodes, state->is.node_count);
    census->most_nodes = MAX(census->most_nodes, state->is.node_count);
    for (const EngineCbstRecord *record = state->records; record < state->records + state->is.node_count; record++) {
        bool circles = record->row_len + record->segments > state->is.initial_payload_size + 1;
        census->row_circles += circles;
        census->row_leaves_payload += !circles && !record->terminated;
    }
}

static bool count_op(void *data, void *tree, const EngineCbstOp *op, GError **error)
{
    Census *census = data;
    g_autofree int32_t *mapping = g_new(int32_t, op->keys.count);
    EngineCbstResult result = { .mapping = mapping };
    State before = read_state(tree);
    cbst_model_store.apply(tree, op, &result);
    assert_in_range(result.status, ENGINE_CBST_OK, ENGINE_CBST_EXCEPTION);
    State after = read_state(tree);
    census->ops++;
    count_state(census, &after);
    if (op->kind == ENGINE_CBST_CONSTRUCT) {
        census->construct_without_rows += op->keys.count == 0;
        census->construct_too_large += op->payload.count > before.is.fixed_size;
    } else if (op->kind == ENGINE_CBST_REBUILD) {
        census->rebuild_without_rows += op->starts.count == 0;
    } else if (op->kind == ENGINE_CBST_COMPACT) {
        census->compaction_with_dead_nodes += result.status == ENGINE_CBST_OK && before.dead > 0;
        census->compaction_fails += result.status != ENGINE_CBST_OK;
        census->compaction_grows += after.is.fixed_size > before.is.fixed_size;
    } else {
        count_batch(census, op, &result, &before, &after);
    }
    g_free(before.records);
    g_free(after.records);
    return true;
}

static void *create_tree(void *data, const char *name, int32_t capacity, int32_t alignment, GError **error)
{
    return cbst_model_store.create_tree(NULL, &((Census *)data)->policy, name, capacity, alignment, NULL);
}

static bool destroy_tree(void *data, void *tree, GError **error)
{
    cbst_model_store.destroy_tree(tree);
    return true;
}

static EngineCbstPolicy policy_of(int which)
{
    const char *name = which == GPU ? "escher_gpu" : which == MOSP ? "mosp_escher" : "dyng_default";
    g_autoptr(Json) entry = cbst_catalog_entry(&cbst_policy_section, name, NULL, NULL);
    EngineCbstPolicy policy;
    assert_true(cbst_policy_read(entry, &policy, NULL));
    if (which == CAPPED)
        policy.max_payload = 160;
    return policy;
}

static void the_catalog_and_the_library_have_the_same_presets(void **state)
{
    const CbstModelPolicy *presets[] = { &cbst_model_escher_gpu, &cbst_model_mosp_escher, &cbst_model_dyng_default };
    for (int i = 0; i < 3; i++) {
        EngineCbstPolicy policy = policy_of(1 << i);
        /* The two structs have the same members in the same order, up to the exception's type. */
        assert_int_equal(offsetof(EngineCbstPolicy, exception_type), sizeof(CbstModelPolicy));
        assert_memory_equal(&policy, presets[i], offsetof(CbstModelPolicy, exits) + sizeof(bool));
        assert_int_equal(policy.occupancy, presets[i]->occupancy);
        assert_int_equal(policy.max_payload, presets[i]->max_payload);
    }
}

static Census take_census(Workload workload)
{
    Census census = { .policy = workload.policy, .fewest_nodes = INT32_MAX };
    assert_true(workload_run(&workload, &(WorkloadSink){ &census, create_tree, count_op, destroy_tree }, NULL));
    assert_int_equal(census.ops, workload.ops);
    assert_int_equal(census.largest_batch, workload.batch);
    return census;
}

static void the_default_workload_reaches_every_rule(void **state)
{
    int missed = 0;
    for (int which = GPU; which <= CAPPED; which *= 2) {
        for (uint64_t seed = 1; seed <= 5; seed++) {
            Census census = take_census(workload_defaults(WORKLOAD_RULES, policy_of(which), seed));
#define CHECK(rule, policies)                                                                                          \
    if (((policies)&which) && census.rule == 0 && ++missed)                                                            \
        print_error("policy %d, seed %d: no %s\n", which, (int)seed, #rule);
            RULES(CHECK)
        }
    }
    assert_int_equal(missed, 0);
}

static void a_churn_keeps_one_tree_near_its_size_and_never_fails(void **state)
{
    for (int which = GPU; which <= DYNG; which *= 2) {
        Workload workload = workload_defaults(WORKLOAD_CHURN, policy_of(which), 1);
        workload.keys = 300;
        workload.ops = 1500;
        Census census = take_census(workload);
        assert_in_range(census.fewest_nodes, 200, 300);
        assert_in_range(census.most_nodes, 301, 400);
        assert_int_equal(census.fill_fails + census.insert_fails + census.fill_dead_key + census.fill_absent_key, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_catalog_and_the_library_have_the_same_presets),
        cmocka_unit_test(the_default_workload_reaches_every_rule),
        cmocka_unit_test(a_churn_keeps_one_tree_near_its_size_and_never_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
