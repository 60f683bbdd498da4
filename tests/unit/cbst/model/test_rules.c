#include "tests/unit/cbst/model/trees.h"

#define GPU (&cbst_model_escher_gpu)
#define MOSP (&cbst_model_mosp_escher)
#define DYNG (&cbst_model_dyng_default)

/* `count` values that no row holds. */
static CbstModelArray strangers(size_t count)
{
    static const int32_t values[1024] = { [0 ... 1023] = 777 };
    return (CbstModelArray){ values, count };
}

static void a_chain_grows_and_keeps_its_emptied_segments(void **state)
{
    g_autoptr(CbstModel) model = cbst_model_new(MOSP, "rows", 4096, 4);
    assert_ok(cbst_model_construct(model, OF(1, 2), OF(0, 4), OF(1, 2, 0, E, 50, 0, 0, E), &OF(2, 1)));
    assert_ok(fill_key(model, 1, OF(3, 4, 5)));
    assert_payload(model, 1, 2, 3, -8, 50, 0, 0, E, 4, 5, 0, E);
    assert_ok(unfill_key(model, 1, OF(1)));
    assert_payload(model, 2, 3, -8, 0, 50, 0, 0, E, 4, 5, E, E);
    assert_ok(fill_key(model, 1, OF(6)));
    assert_ok(unfill_key(model, 1, OF(6, 5)));
    assert_tail(model, 1, 8, 3, 1);
    assert_ok(fill_key(model, 1, OF(7, 8, 9, 10, 11, 12, 13)));
    assert_payload(model, 2, 3, -8, 0, 50, 0, 0, E, 4, 7, 8, -12, 9, 10, 11, 12, 13, 0, 0, E);
    assert_tail(model, 1, 12, 7, 5);
    assert_scratch(model, 2, 10);
    int32_t row[10];
    assert_int_equal(cbst_model_row(model, 0, row).segments, 3);
    assert_array(row, 2, 3, 4, 7, 8, 9, 10, 11, 12, 13);
}

static void a_row_that_leaves_the_used_payload_or_circles_is_unterminated(void **state)
{
    g_autoptr(CbstModel) model = cbst_model_new(DYNG, "rows", 16, 4);
    assert_ok(cbst_model_construct(model, OF(1, 2, 3), OF(0, 2, 4), OF(5, -9, 6, -2, 7, 8), NULL));
    const CbstModelRow expected[] = { { 1, 2 }, { 4, 4 }, { 2, 1 } };
    for (int rank = 0; rank < 3; rank++) {
        CbstModelRow row = cbst_model_row(model, rank, NULL);
        assert_int_equal(row.length, expected[rank].length);
        assert_int_equal(row.segments, expected[rank].segments);
        assert_false(row.terminated);
    }
}

static void construct_takes_the_occupancy_as_the_policy_says(void **state)
{
    const struct {
        const CbstModelPolicy *policy;
        int32_t with_counts, without;
    } cases[] = { { GPU, 3, 3 }, { MOSP, 1, 0 }, { DYNG, 1, 3 } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(CbstModel) model = cbst_model_new(cases[i].policy, "rows", 8, 4);
        assert_ok(cbst_model_construct(model, OF(4), OF(0), OF(5, -3, 6, 7), &OF(1)));
        assert_tail(model, 4, 0, 3, cases[i].with_counts);
        assert_ok(cbst_model_construct(model, OF(4), OF(0), OF(5, -3, 6, 7), NULL));
        assert_tail(model, 4, 0, 3, cases[i].without);
    }
}

static void construct_that_does_not_fit_throws_or_leaves_the_tree_unbuilt(void **state)
{
    g_autoptr(CbstModel) checked = tree_of(MOSP, 4, OF(4));
    assert_status(cbst_model_construct(checked, OF(7), OF(0), OF(1, 2, 3, 4, E), NULL), CBST_MODEL_EXCEPTION);
    assert_keys(checked, 1);

    g_autoptr(CbstModel) unbuilt = tree_of(GPU, 4, OF(4, 4));
    CbstModelScalars scalars = cbst_model_scalars(unbuilt);
    assert_array(OF(scalars.record_count, scalars.node_count, scalars.dead_count, scalars.bump).values, 2, 0, -1, 8);
    assert_int_equal(scalars.device_bytes, 72 * 2 + 4 * 4);
    assert_ok(cbst_model_erase(unbuilt, NONE));
    assert_status(unfill_key(unbuilt, 1, OF(1)), CBST_MODEL_UNDEFINED);
}

static void a_tree_without_records_takes_only_fill_and_unfill(void **state)
{
    int32_t mapping[1];
    g_autoptr(CbstModel) model = tree_of(DYNG, 16, OF(4, 4));
    assert_ok(cbst_model_construct(model, NONE, NONE, OF(1, E), NULL));
    assert_int_equal(cbst_model_scalars(model).bump, 2);
    assert_scratch(model, 2, 6);
    assert_int_equal(fill_key(model, 1, strangers(7))->fill_launches[0], 1);
    assert_scratch(model, 2, 10);
    assert_ok(unfill_key(model, 1, OF(1)));
    assert_ok(insert_sizes(model, NONE, mapping));
    assert_status(insert_sizes(model, OF(11), mapping), CBST_MODEL_EXCEPTION);
    assert_scratch(model, 2, 16);
    assert_status(cbst_model_erase(model, OF(1)), CBST_MODEL_EXCEPTION);
    assert_int_equal(cbst_model_compact(model)->compactions, 0);
    assert_int_equal(cbst_model_scalars(model).bump, 2);
}

static void rebuild_renumbers_and_fails_without_rows(void **state)
{
    g_autoptr(CbstModel) model = tree_of(DYNG, 16, OF(4));
    assert_ok(cbst_model_rebuild(model, OF(0, 3), OF(8, 9, E, 0, E), 5));
    assert_keys(model, 1, 2);
    assert_tail(model, 1, 0, 2, 2);
    assert_scratch(model, 1, 3);
    assert_status(cbst_model_rebuild(model, NONE, OF(E), 9), CBST_MODEL_EXCEPTION);
    CbstModelScalars scalars = cbst_model_scalars(model);
    assert_array(OF(scalars.capacity, scalars.bump, scalars.record_count, scalars.dead_count).values, 9, 1, 0, -1);
}

static void after_an_exit_every_operation_is_undefined(void **state)
{
    g_autoptr(CbstModel) model = cbst_model_new(GPU, "rows", 16, 4);
    assert_status(cbst_model_compact(model), CBST_MODEL_UNSUPPORTED);
    assert_status(cbst_model_erase(model, OF(1)), CBST_MODEL_EXIT);
    assert_status(cbst_model_construct(model, OF(1), OF(0), OF(E), NULL), CBST_MODEL_UNDEFINED);
    g_autoptr(CbstModel) other = tree_of(MOSP, 16, OF(4));
    assert_status(cbst_model_rebuild(other, OF(0), OF(E), 4), CBST_MODEL_UNSUPPORTED);
}

static void scratch_grows_from_zero_by_either_rule(void **state)
{
    g_autoptr(CbstModel) geometric = cbst_model_new(MOSP, "rows", 16, 4);
    assert_ok(fill_key(geometric, 1, NONE));
    assert_scratch(geometric, 1, 4);
    assert_ok(cbst_model_fill(geometric, BATCH(OF(1, 2, 3), strangers(8), OF(1, 1, 1))));
    assert_scratch(geometric, 4, 11);
    g_autoptr(CbstModel) exact = cbst_model_new(GPU, "rows", 16, 4);
    assert_ok(cbst_model_fill(exact, BATCH(OF(1, 2, 3), strangers(8), OF(1, 1, 1))));
    assert_ok(fill_key(exact, 1, OF(1)));
    assert_scratch(exact, 3, 8);
    assert_int_equal(cbst_model_scalars(exact).device_bytes, 4 * 16 + 20 * 3 + 4 * 8);
}

static void bins_part_at_32_and_1024_values(void **state)
{
    const int32_t sizes[] = { 0, 31, 32, 1023, 1024 }, bins[] = { 0, 0, 1, 1, 2 };
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        int64_t expected[3] = { 0 };
        int32_t mapping[1];
        g_autoptr(CbstModel) model = tree_of(GPU, 16, OF(4));
        assert_memory_equal(insert_sizes(model, OF(sizes[i]), mapping)->reuse_launches, expected, sizeof expected);
        expected[bins[i]] = 1;
        assert_memory_equal(fill_key(model, 99, strangers(sizes[i]))->fill_launches, expected, sizeof expected);
        assert_memory_equal(unfill_key(model, 99, strangers(sizes[i]))->unfill_launches, expected, sizeof expected);
        assert_ok(cbst_model_erase(model, OF(2)));
        assert_memory_equal(insert_sizes(model, OF(sizes[i]), mapping)->reuse_launches, expected, sizeof expected);
    }
    g_autoptr(CbstModel) uncounted = tree_of(MOSP, 16, OF(4));
    assert_int_equal(fill_key(uncounted, 1, OF(1))->fill_launches[0], 0);
}

static void erase_keeps_the_row_and_fill_keeps_the_key_dead(void **state)
{
    g_autoptr(CbstModel) model = tree_of(GPU, 32, OF(4, 4));
    assert_ok(fill_key(model, 1, OF(5, 6, 7)));
    assert_ok(cbst_model_erase(model, OF(1, 1, 42)));
    assert_tail(model, 1, 0, 3, 0);
    assert_int_equal(cbst_model_row(model, 0, NULL).length, 4);
    assert_ok(cbst_model_fill(model, BATCH(OF(42, 1, 42, 2), OF(3, 8, 3), OF(1, 2, 3, 3))));
    assert_payload(model, 8, E, 6, -8, 2, E, 0, E, 7, 0, 0, E);
    assert_counts(model, 1, 1);
}

static void fill_grows_by_the_larger_of_two_rules_up_to_the_limit(void **state)
{
    CbstModelPolicy policy = *GPU;
    policy.max_payload = 70;
    g_autoptr(CbstModel) model = tree_of(&policy, 32, OF(2, 30));
    assert_int_equal(fill_key(model, 1, OF(5))->growths, 1);
    assert_int_equal(cbst_model_scalars(model).capacity, 48);
    assert_ok(fill_key(model, 1, strangers(30)));
    assert_int_equal(cbst_model_scalars(model).capacity, 70);
    assert_status(fill_key(model, 1, strangers(9)), CBST_MODEL_EXIT);

    g_autoptr(CbstModel) small = tree_of(GPU, 2, OF(2));
    assert_ok(fill_key(small, 1, strangers(8)));
    assert_int_equal(cbst_model_scalars(small).capacity, 14 + 14 / 4);
}

static void fill_compacts_and_gives_its_rests_a_second_pass(void **state)
{
    g_autoptr(CbstModel) model = tree_of(DYNG, 12, OF(2, 10));
    const CbstModelOutcome *outcome = fill_key(model, 1, OF(5, 6, 7));
    assert_array(OF(outcome->compactions, outcome->growths, outcome->fill_launches[0]).values, 1, 1, 2);
    assert_payload(model, 1, 5, 6, -8, 2, E, 0, 0, 7, 0, 0, E);
    assert_int_equal(cbst_model_scalars(model).capacity, 18);
    assert_int_equal(node_of(model, 2).size, 12);
}

static void a_failed_fill_keeps_what_it_wrote(void **state)
{
    g_autoptr(CbstModel) model = tree_of(MOSP, 8, OF(4, 4));
    assert_string_equal(fill_key(model, 1, OF(5, 6, 7))->reason,
                        "fillCBST [rows]: payload overflow (12 > 8). Increase payloadCapacity.");
    assert_payload(model, 1, 5, 6, E, 2, E, 0, 0);
    assert_ok(fill_key(model, 2, OF(3)));
}

static void negative_room_is_clamped_or_undefined(void **state)
{
    CbstModelPolicy policy = *MOSP;
    for (int clamps = 0; clamps < 2; clamps++) {
        policy.clamps_room = clamps;
        g_autoptr(CbstModel) model = cbst_model_new(&policy, "rows", 16, 4);
        assert_ok(cbst_model_construct(model, OF(1, 2), OF(0, 2), OF(1, E, 2, E), &OF(2, 1)));
        assert_status(fill_key(model, 1, OF(5)), clamps ? CBST_MODEL_OK : CBST_MODEL_UNDEFINED);
        assert_int_equal(cbst_model_slot(model, 2), clamps ? -4 : 2);
        assert_true(cbst_model_changes(model).everything);
    }
}

static void unfill_by_a_warp_trusts_the_occupancy(void **state)
{
    for (size_t listed = 31; listed <= 32; listed++) {
        g_autoptr(CbstModel) uncounted = cbst_model_new(MOSP, "rows", 8, 4);
        assert_ok(cbst_model_construct(uncounted, OF(1), OF(0), OF(5, 777, 6, E), NULL));
        assert_ok(unfill_key(uncounted, 1, strangers(listed)));
        g_autoptr(CbstModel) holed = tree_of(MOSP, 8, OF(5));
        assert_ok(fill_key(holed, 1, OF(0, 777, 6)));
        assert_ok(unfill_key(holed, 1, strangers(listed)));
        if (listed == 31) {
            assert_payload(uncounted, 5, 6, E, 0);
            assert_payload(holed, 1, E, 777, 6, E);
        } else {
            assert_payload(uncounted, E, 777, 6, E);
            assert_payload(holed, 1, 6, E, 0, 0);
        }
    }
}

static void unfill_follows_a_chain_in_every_bin(void **state)
{
    g_autoptr(CbstModel) model = tree_of(MOSP, 16, OF(3));
    assert_ok(fill_key(model, 1, OF(777, 777, 6)));
    assert_ok(unfill_key(model, 1, strangers(1024)));
    assert_payload(model, 1, -3, 0, 6, E, 0, E);
}

static void best_fit_takes_the_smallest_slot_and_breaks_ties_by_order(void **state)
{
    int32_t mapping[4];
    g_autoptr(CbstModel) model = tree_of(MOSP, 64, OF(4, 4, 4, 4, 16, 4));
    assert_ok(cbst_model_erase(model, OF(2, 5)));
    assert_counts(model, 2, 1, 1, 0, 0, 1);
    assert_ok(insert_sizes(model, OF(10, 2), mapping));
    assert_array(mapping, 5, 2);
    assert_ok(cbst_model_erase(model, OF(6, 5, 3, 1)));
    assert_ok(insert_sizes(model, OF(3, 1, 1), mapping));
    assert_array(mapping, 6, 1, 3);
    assert_counts(model, 1, 0, 1, 0, 0, 1);
}

static void surplus_drops_the_dead_and_issues_their_keys_again(void **state)
{
    int32_t mapping[3];
    g_autoptr(CbstModel) model = tree_of(GPU, 64, OF(2, 2, 2, 2));
    assert_ok(cbst_model_erase(model, OF(1, 4)));
    assert_ok(insert_sizes(model, OF(2, 5, 0), mapping));
    assert_array(mapping, 4, 5, 6);
    assert_keys(model, 2, 3, 4, 5, 6);
    assert_counts(model, 0, 0, 0, 0, 0);
    assert_payload(model, 1, E, 2, E, 3, E, 4, E, 9, 9, 0, 0, E, 9, 9, 9, 9, 9, 0, 0, 0, E, E);
    assert_tail(model, 6, 22, 0, 0);
    assert_int_equal(node_of(model, 4).size, 23);
    assert_ok(cbst_model_erase(model, OF(2, 3, 4, 5, 6)));
    assert_ok(insert_sizes(model, OF(9), mapping));
    assert_keys(model, 1);
}

static void surplus_rows_follow_the_alignment(void **state)
{
    const int32_t alignments[] = { 1, 3, 8, 0, -5 }, lengths[] = { 6, 7, 9, 9, 9 };
    for (size_t i = 0; i < G_N_ELEMENTS(alignments); i++) {
        int32_t mapping[1];
        g_autoptr(CbstModel) model = cbst_model_new(GPU, "rows", 64, alignments[i]);
        assert_ok(cbst_model_construct(model, OF(10), OF(0), OF(E), NULL));
        assert_ok(insert_sizes(model, OF(5), mapping));
        assert_int_equal(node_of(model, 11).length, lengths[i]);
    }
}

static void a_failed_insert_keeps_its_reuse_and_leaves_stale_counts(void **state)
{
    int32_t mapping[4];
    g_autoptr(CbstModel) model = tree_of(MOSP, 12, OF(4, 1, 4));
    assert_ok(cbst_model_erase(model, OF(1, 2, 3)));
    assert_status(insert_sizes(model, OF(2, 9), mapping), CBST_MODEL_EXCEPTION);
    assert_payload(model, 9, 9, E, 0, E, E, 0, 0, 0);
    assert_counts(model, 3, 1, 1);
    assert_ok(insert_sizes(model, OF(0, 0, 0), mapping));
    assert_array(mapping, 0, 2, 3);
    assert_counts(model, 0, 0, 0);
}

static void compaction_empties_dead_rows_and_keeps_their_length(void **state)
{
    g_autoptr(CbstModel) model = tree_of(MOSP, 32, OF(6, 3, 2));
    assert_ok(fill_key(model, 3, OF(5, 6, 7)));
    assert_ok(cbst_model_erase(model, OF(2)));
    assert_int_equal(cbst_model_compact(model)->compactions, 1);
    assert_payload(model, 1, E, 0, 0, E, 0, 0, 3, 5, 6, 7, E, 0, 0, 0);
    assert_tail(model, 2, 4, 2, 0);
    assert_tail(model, 3, 7, 7, 4);
    assert_counts(model, 1, 0, 0);
}

static void compacted_rows_beyond_the_capacity_fail_or_grow_it(void **state)
{
    g_autoptr(CbstModel) fixed = tree_of(MOSP, 7, OF(2, 2));
    assert_status(cbst_model_compact(fixed), CBST_MODEL_EXCEPTION);
    assert_payload(fixed, 1, E, 2, E);
    g_autoptr(CbstModel) growing = tree_of(DYNG, 7, OF(2, 2));
    assert_ok(cbst_model_compact(growing));
    assert_int_equal(cbst_model_scalars(growing).capacity, 10);
    g_autoptr(CbstModel) full = tree_of(DYNG, 8, OF(2, 2));
    assert_int_equal(cbst_model_compact(full)->growths, 0);
}

static void unordered_keys_are_found_only_by_the_descent(void **state)
{
    g_autoptr(CbstModel) model = cbst_model_new(GPU, "rows", 16, 4);
    assert_ok(cbst_model_construct(model, OF(9, 1, 5, 7), OF(0, 1, 2, 3), OF(E, E, E, E), NULL));
    assert_int_equal(cbst_model_find(model, 1), 1);
    assert_int_equal(cbst_model_find(model, 7), 3);
    assert_int_equal(cbst_model_find(model, 9), -1);
    int32_t mapping[1];
    assert_ok(insert_sizes(model, OF(1), mapping));
    assert_int_equal(mapping[0], 10);
}

static void assert_undefined(const CbstModelOutcome *outcome, const char *reason)
{
    assert_status(outcome, CBST_MODEL_UNDEFINED);
    assert_string_equal(outcome->reason, reason);
}

static void malformed_batches_are_undefined(void **state)
{
    const struct {
        CbstModelBatch batch;
        const char *reason;
    } cases[] = {
        { { OF(1, 1), OF(5, 6), OF(1, 2) }, "two items name key 1, and their threads would race" },
        { { OF(1, 2), OF(5, 6), OF(2) }, "the batch has 2 keys but 1 prefix sums" },
        { { OF(1, 2), OF(5, 6), OF(2, 1) }, "prefix sum 1 falls from 2 to 1" },
        { { OF(1), OF(5), OF(-1) }, "prefix sum 0 falls from 0 to -1" },
        { { OF(1), OF(5), OF(2) }, "the prefix sums reach 2, but the payload has 1 values" },
    };
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_autoptr(CbstModel) model = tree_of(DYNG, 16, OF(4, 4));
        assert_undefined((i % 2 ? cbst_model_fill : cbst_model_unfill)(model, cases[i / 2].batch), cases[i / 2].reason);
    }
}

static CbstModel *two_rows(CbstModelArray starts, CbstModelArray flat)
{
    CbstModel *model = cbst_model_new(DYNG, "rows", 4, 4);
    assert_ok(cbst_model_construct(model, OF(1, INT32_MAX), starts, flat, &OF(0, 0)));
    return model;
}

static void malformed_trees_are_undefined(void **state)
{
    g_autoptr(GPtrArray) trees = g_ptr_array_new_with_free_func((GDestroyNotify)cbst_model_free);
    for (int i = 0; i < 7; i++)
        g_ptr_array_add(trees, two_rows(OF(0, 2), OF(5, -9, 6, -2)));
    CbstModel **tree = (CbstModel **)trees->pdata;
    assert_undefined(unfill_key(tree[0], 1, OF(5)), "slot 9 is outside the payload of 4 slots");
    assert_undefined(unfill_key(tree[1], INT32_MAX, OF(5)), "the chain of key 2147483647 never ends");
    assert_undefined(cbst_model_compact(tree[2]), "the chain of key 2147483647 never ends");
    assert_undefined(cbst_model_construct(tree[3], OF(1), NONE, OF(E), NULL), "there are 1 keys but 0 start offsets");
    assert_undefined(cbst_model_construct(tree[4], OF(1), OF(0), OF(E), &NONE), "there are 1 keys but 0 row counts");
    assert_undefined(cbst_model_rebuild(tree[5], OF(0), OF(1, E), 1), "slot 1 is outside the payload of 1 slots");
    assert_undefined(cbst_model_rebuild(tree[6], OF(-2), OF(1, E), 2), "slot -2 is outside the payload of 2 slots");

    g_autoptr(CbstModel) slotless = two_rows(OF(0, 0), OF(E));
    assert_ok(cbst_model_erase(slotless, OF(1)));
    assert_undefined(cbst_model_compact(slotless), "dead key 1 has no slot for its end mark");
}

static void an_insert_past_32_bits_is_undefined(void **state)
{
    int32_t mapping[2];
    g_autoptr(CbstModel) last_key = two_rows(OF(0, 1), OF(E, E));
    assert_undefined(insert_sizes(last_key, OF(0), mapping), "a new key would be beyond 2^31 - 1");
    g_autoptr(CbstModel) wide = cbst_model_new(GPU, "rows", 4, 1 << 30);
    assert_ok(cbst_model_construct(wide, OF(1), OF(0), OF(E), NULL));
    assert_undefined(insert_sizes(wide, OF(1, 1), mapping), "the bump pointer would pass 2^31 - 1");
}

enum {
    CHURN_KEYS = 2000,
};

static CbstModel *churn_tree(const CbstModelPolicy *policy)
{
    int32_t keys[CHURN_KEYS], starts[CHURN_KEYS], flat[20000] = { 0 }, size = 0;
    for (int32_t k = 0; k < CHURN_KEYS; k++) {
        keys[k] = k + 1;
        starts[k] = size;
        for (int32_t i = 0; i < 3 + k % 10; i++)
            flat[size + i] = 10 * k + 1 + i;
        size += (3 + k % 10 + 4) / 4 * 4;
        flat[size - 1] = E;
    }
    CbstModel *model = cbst_model_new(policy, "rows", 23524, 4);
    assert_ok(cbst_model_construct(model, (CbstModelArray){ keys, CHURN_KEYS }, (CbstModelArray){ starts, CHURN_KEYS },
                                   (CbstModelArray){ flat, (size_t)size }, NULL));
    return model;
}

/* The rounds of dynG's published churn in which the fill compacts. */
static Text churn(CbstModel *model, int32_t rounds)
{
    int32_t keys[200], values[200], prefix[200], row[1024], compacted[MOST_SHOWN], fresh = 1000000;
    size_t compactions = 0;
    for (int32_t i = 0; i < 200; i++)
        prefix[i] = i + 1;
    for (int32_t round = 0; round < rounds; round++) {
        size_t count = 0;
        for (int32_t i = 0; i < 195; i++) {
            keys[count] = 1 + (7919 * round + 31 * i) % CHURN_KEYS;
            int64_t length = cbst_model_row(model, keys[count] - 1, row).length;
            if (length > 1)
                values[count++] = row[length - 1];
        }
        assert_ok(cbst_model_unfill(model, (CbstModelBatch){ { keys, count }, { values, count }, { prefix, count } }));
        for (int32_t i = 0; i < 200; i++) {
            keys[i] = 1 + (104729 * round + 17 * i) % CHURN_KEYS;
            values[i] = fresh++;
        }
        if (cbst_model_fill(model, (CbstModelBatch){ { keys, 200 }, { values, 200 }, { prefix, 200 } })->compactions)
            compacted[compactions++] = round;
    }
    return array_text((CbstModelArray){ compacted, compactions });
}

static void headroom_gives_the_published_compaction_rounds(void **state)
{
    g_autoptr(CbstModel) model = churn_tree(DYNG);
    assert_string_equal(churn(model, 400).text, "22 43 136 212 286 354 ");
    assert_int_equal(cbst_model_scalars(model).capacity, 35286);
    assert_int_equal(cbst_model_scalars(model).bump, 32792);

    CbstModelPolicy tight = *DYNG;
    tight.headroom = false;
    g_autoptr(CbstModel) other = churn_tree(&tight);
    assert_string_equal(churn(other, 189).text, "22 43 60 74 85 92 97 100 102 104 106 108 109 110 111 188 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_grows_and_keeps_its_emptied_segments),
        cmocka_unit_test(a_row_that_leaves_the_used_payload_or_circles_is_unterminated),
        cmocka_unit_test(construct_takes_the_occupancy_as_the_policy_says),
        cmocka_unit_test(construct_that_does_not_fit_throws_or_leaves_the_tree_unbuilt),
        cmocka_unit_test(a_tree_without_records_takes_only_fill_and_unfill),
        cmocka_unit_test(rebuild_renumbers_and_fails_without_rows),
        cmocka_unit_test(after_an_exit_every_operation_is_undefined),
        cmocka_unit_test(scratch_grows_from_zero_by_either_rule),
        cmocka_unit_test(bins_part_at_32_and_1024_values),
        cmocka_unit_test(erase_keeps_the_row_and_fill_keeps_the_key_dead),
        cmocka_unit_test(fill_grows_by_the_larger_of_two_rules_up_to_the_limit),
        cmocka_unit_test(fill_compacts_and_gives_its_rests_a_second_pass),
        cmocka_unit_test(a_failed_fill_keeps_what_it_wrote),
        cmocka_unit_test(negative_room_is_clamped_or_undefined),
        cmocka_unit_test(unfill_by_a_warp_trusts_the_occupancy),
        cmocka_unit_test(unfill_follows_a_chain_in_every_bin),
        cmocka_unit_test(best_fit_takes_the_smallest_slot_and_breaks_ties_by_order),
        cmocka_unit_test(surplus_drops_the_dead_and_issues_their_keys_again),
        cmocka_unit_test(surplus_rows_follow_the_alignment),
        cmocka_unit_test(a_failed_insert_keeps_its_reuse_and_leaves_stale_counts),
        cmocka_unit_test(compaction_empties_dead_rows_and_keeps_their_length),
        cmocka_unit_test(compacted_rows_beyond_the_capacity_fail_or_grow_it),
        cmocka_unit_test(unordered_keys_are_found_only_by_the_descent),
        cmocka_unit_test(malformed_batches_are_undefined),
        cmocka_unit_test(malformed_trees_are_undefined),
        cmocka_unit_test(an_insert_past_32_bits_is_undefined),
        cmocka_unit_test(headroom_gives_the_published_compaction_rounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
