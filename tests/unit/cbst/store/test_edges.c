/* What random sequences do not reach, on cpu and, if there is a GPU, on cuda. */
#include "tests/unit/cbst/store/twins.h"
#include "tests/unit/check.h"

#include <sys/resource.h>

#define END ENGINE_CBST_END
#define INTS(...) ((EngineCbstArray){ (const int32_t[]){ __VA_ARGS__ }, G_N_ELEMENTS(((int32_t[]){ __VA_ARGS__ })) })
#define OP(name, ...) (&(EngineCbstOp){ .kind = ENGINE_CBST_##name, __VA_ARGS__ })

static const EngineCbstPolicy *const dyng_default = &twins_presets[2];

static Twins *need(void **state)
{
    if (!*state)
        skip();
    return *state;
}

static void expect(Twins *twins, const EngineCbstOp *op, EngineCbstStatus status)
{
    g_autofree char *difference = twins_apply(twins, op);
    if (!difference && status != ENGINE_CBST_UNDEFINED)
        difference = twins_compare(twins);
    assert_string_equal(difference ?: "", "");
    assert_int_equal(twins->result.status, status);
}

static void plant_three_rows(Twins *twins, int32_t capacity, int32_t alignment, int32_t last_key)
{
    twins_plant(twins, dyng_default, capacity, alignment);
    expect(twins,
           OP(CONSTRUCT, .keys = INTS(INT32_MIN, 2, last_key), .starts = INTS(0, 3, 5), .payload_size = 9,
              .payload = INTS(1, 2, END, 3, END, 4, 5, 6, END)),
           ENGINE_CBST_OK);
}

static void malformed_inputs_are_undefined(void **state)
{
    Twins *twins = need(state);
    const EngineCbstOp *ops[] = {
        OP(FILL, .keys = INTS(2, 3), .payload = INTS(7), .prefix = INTS(1)),
        OP(UNFILL, .keys = INTS(2), .payload = INTS(7), .prefix = INTS(2)),
        OP(INSERT, .keys = INTS(1), .payload = INTS(7), .prefix = INTS(-1)),
        OP(FILL, .keys = INTS(2, 2), .payload = INTS(7, 8), .prefix = INTS(1, 2)),
        OP(CONSTRUCT, .keys = INTS(1, 2), .starts = INTS(0), .payload = INTS(END), .payload_size = 1),
        OP(CONSTRUCT, .keys = INTS(1), .starts = INTS(0), .payload = INTS(END), .payload_size = 1, .has_counts = true),
        OP(REBUILD, .starts = INTS(0), .payload = INTS(END), .payload_size = 2, .capacity = 9),
        OP(REBUILD, .starts = INTS(0), .payload = INTS(1, END), .payload_size = 2, .capacity = 1),
        OP(REBUILD, .starts = INTS(-1000000000), .payload = INTS(1, END), .payload_size = 2, .capacity = 9),
    };
    for (size_t each = 0; each < G_N_ELEMENTS(ops); each++) {
        plant_three_rows(twins, 100, 4, 3);
        expect(twins, ops[each], ENGINE_CBST_UNDEFINED);
    }
}

static void keys_and_offsets_end_at_32_bits(void **state)
{
    Twins *twins = need(state);
    const EngineCbstOp *insert = OP(INSERT, .keys = INTS(1, 2), .payload = INTS(7, 8), .prefix = INTS(1, 2));
    plant_three_rows(twins, INT32_MAX, 4, INT32_MAX - 2);
    expect(twins, insert, ENGINE_CBST_OK);
    expect(twins, OP(UNFILL, .keys = INTS(INT32_MAX, INT32_MIN), .payload = INTS(8, 1), .prefix = INTS(1, 2)),
           ENGINE_CBST_OK);
    assert_int_equal(twins->rows->len, 6);
    expect(twins, insert, ENGINE_CBST_UNDEFINED);

    plant_three_rows(twins, 100, INT32_MAX / 2, 3);
    expect(twins, insert, ENGINE_CBST_UNDEFINED);
}

static void half_of_a_long_row_is_removed(void **state)
{
    Twins *twins = need(state);
    const int32_t count = 400000;
    g_autoptr(GArray) values = ints_new();
    for (int32_t value = 0; value < count; value++)
        ints_add(values, 1 + value * 4096);
    plant_three_rows(twins, 100, 4, 3);
    expect(twins, OP(FILL, .keys = INTS(2), .payload = ints_view(values), .prefix = INTS(count)), ENGINE_CBST_OK);
    expect(twins, OP(UNFILL, .keys = INTS(2), .payload = ints_view(values), .prefix = INTS(count / 2)), ENGINE_CBST_OK);
    assert_int_equal(twins->rows->len, 6 + count / 2);
}

static void some_ranks_can_be_read(void **state)
{
    Twins *twins = need(state);
    plant_three_rows(twins, 100, 4, 3);
    const Twin *twin = &twins->tested;
    EngineCbstRanks outer = { (const int32_t[]){ 0, 2 }, 2 }, beyond = { (const int32_t[]){ 3 }, 1 };
    EngineCbstMessage error;
    EngineCbstRecord records[2];
    int32_t values[5];
    assert_true(twin->table->read_records(twin->tree, outer, records, &error));
    assert_memory_equal(&records[1], &g_array_index(twins->records, EngineCbstRecord, 2), sizeof *records);
    assert_true(twin->table->read_rows(twin->tree, outer, values, 5, &error));
    assert_memory_equal(values, INTS(1, 2, 4, 5, 6).values, sizeof values);
    assert_false(twin->table->read_rows(twin->tree, outer, values, 4, &error));
    assert_false(twin->table->read_records(twin->tree, beyond, records, &error));
}

static void running_out_of_memory_breaks_only_that_tree(void **state)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* the sanitizer needs the address space */
#endif
    Twins *twins = need(state);
    plant_three_rows(twins, INT32_MAX, 4, 3);
    const Twin *twin = &twins->tested;
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    setrlimit(RLIMIT_AS, &(struct rlimit){ MIN(before.rlim_cur, (rlim_t)1 << 32), before.rlim_max });
    /* A stored link could lead to any slot of the capacity. */
    EngineCbstResult result = { 0 };
    twin->table->apply(twin->tree, OP(FILL, .keys = INTS(2), .payload = INTS(-7), .prefix = INTS(1)), &result);
    setrlimit(RLIMIT_AS, &before);
    assert_int_equal(result.status, ENGINE_CBST_BROKEN);
    assert_non_null(strstr(result.reason.text, "out of memory"));
    int32_t keys[3];
    assert_false(twin->table->read_keys(twin->tree, keys, &result.reason));
    plant_three_rows(twins, 100, 4, 3);
}

static int open_cpu(void **state)
{
    EngineCbstMessage error;
    return !(*state = twins_open("cpu", &error));
}

static int open_cuda(void **state)
{
    EngineCbstMessage error;
    if (!(*state = twins_open("cuda", &error)))
        print_message("cuda: %s\n", error.text);
    return 0;
}

static int close_store(void **state)
{
    if (*state)
        twins_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_inputs_are_undefined),
        cmocka_unit_test(keys_and_offsets_end_at_32_bits),
        cmocka_unit_test(half_of_a_long_row_is_removed),
        cmocka_unit_test(some_ranks_can_be_read),
    };
    const struct CMUnitTest on_the_host[] = { cmocka_unit_test(running_out_of_memory_breaks_only_that_tree) };
    return cmocka_run_group_tests_name("cpu", tests, open_cpu, close_store) +
           cmocka_run_group_tests_name("cpu", on_the_host, open_cpu, close_store) +
           cmocka_run_group_tests_name("cuda", tests, open_cuda, close_store);
}
