#include "tests/unit/cbst/model/trees.h"

/* An in-order walk of the heap, which knows no formula. Returns the next rank, or -1 at a disagreement. */
static int64_t walk(int64_t position, int64_t count, int64_t rank)
{
    if (position >= count)
        return rank;
    rank = walk(2 * position + 1, count, rank);
    if (rank < 0 || cbst_model_rank_at(position, count) != rank || cbst_model_position_of(rank, count) != position)
        return -1;
    return walk(2 * position + 2, count, rank + 1);
}

static bool descent_finds(int64_t rank, int64_t count)
{
    int64_t position = 0;
    while (position < count && cbst_model_rank_at(position, count) != rank)
        position = 2 * position + (rank < cbst_model_rank_at(position, count) ? 1 : 2);
    return position == cbst_model_position_of(rank, count);
}

/* A walk that meets the ranks in order shows that they are a permutation, and that the heap is a search tree. */
static void check_layout(int64_t count)
{
    assert_int_equal(walk(0, count, 0), count);
    for (int64_t rank = count - 1; rank >= 0; rank -= count / 65536 + 1)
        assert_true(descent_finds(rank, count));
}

static void every_size_to_1024_is_laid_out_in_order(void **state)
{
    for (int64_t count = 1; count <= 1024; count++)
        check_layout(count);
}

static void sizes_to_2_to_the_24_are_laid_out_in_order(void **state)
{
    const int64_t sizes[] = { 4095,    4096,    4097,          46341,         65535,   65536,
                              65537,   100000,  1000000,       1048575,       1048576, 1048577,
                              2467389, 3145728, (1 << 23) + 1, (1 << 24) - 1, 1 << 24 };
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        check_layout(sizes[i]);
    for (int64_t rank = 0; rank < INT32_MAX; rank += 1000003)
        assert_true(descent_finds(rank, INT32_MAX));
}

static void every_key_of_a_large_tree_leads_to_its_row(void **state)
{
    const size_t count = 2467389;
    g_autofree int32_t *keys = g_new(int32_t, count), *starts = g_new(int32_t, count);
    g_autofree int32_t *flat = g_new0(int32_t, 2 * count);
    for (size_t i = 0; i < count; i++) {
        flat[2 * i] = keys[i] = (int32_t)(3 * i + 1);
        starts[i] = (int32_t)(2 * i);
    }
    g_autoptr(CbstModel) model = cbst_model_new(&cbst_model_escher_gpu, "rows", (int32_t)(2 * count), 4);
    assert_ok(cbst_model_construct(model, (CbstModelArray){ keys, count }, (CbstModelArray){ starts, count },
                                   (CbstModelArray){ flat, 2 * count }, NULL));
    for (size_t i = 0; i < count; i++) {
        int32_t value = 0;
        cbst_model_row(model, cbst_model_find(model, keys[i]), &value);
        assert_int_equal(value, keys[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_to_1024_is_laid_out_in_order),
        cmocka_unit_test(sizes_to_2_to_the_24_are_laid_out_in_order),
        cmocka_unit_test(every_key_of_a_large_tree_leads_to_its_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
