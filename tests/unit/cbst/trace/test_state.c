#include "tests/unit/check.h"

#include "stages/cbst/trace/fnv.h"
#include "stages/cbst/trace/state.h"

enum {
    KEYS = 90,
    MOST_VALUES = 40,
};

/* The oracle: everything about each possible key, with nothing shared or moved. */
typedef struct {
    bool present, changed;
    int32_t columns[COLUMN_COUNT], row[MOST_VALUES];
} Plain;

static void test_fnv_gives_the_published_values(void **unused)
{
    assert_int_equal(fnv_add(FNV_START, "a", 1), 0xaf63dc4c8601ec8c);
    assert_int_equal(fnv_add(FNV_START, "foobar", 6), 0x85944171f73967e8);
}

static void test_hashes_side_by_side_equal_those_one_by_one(void **unused)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    uint8_t bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = g_rand_int(dice);
    for (size_t count = 0; count < 400; count++) {
        FnvJob jobs[20], given[20];
        for (size_t i = 0; i < count % 20; i++)
            given[i] = jobs[i] = (FnvJob){ bytes + i, g_rand_int(dice) % (count % 2 ? 3 : 200), g_rand_int(dice) };
        fnv_run(jobs, count % 20);
        for (size_t i = 0; i < count % 20; i++)
            assert_int_equal(jobs[i].hash, fnv_add(given[i].hash, given[i].data, given[i].size));
    }
}

static void test_a_state_has_the_published_hashes(void **unused)
{
    const int32_t columns[COLUMN_COUNT][2] = { { 1, 2 }, { 0, 0 }, { 4, 4 }, { 8, 8 }, { 2, 1 }, { 3, 3 },
                                               { 0, 4 }, { 0, 4 }, { 1, 1 }, { 2, 1 }, { 1, 1 } };
    Records records = { 2, .rows = (const int32_t[]){ 1, 2, 50 } };
    for (int column = 0; column < COLUMN_COUNT; column++)
        records.columns[column] = columns[column];
    TreeState state = { 0 };
    assert_true(state_set_keys(&state, columns[COLUMN_KEY], 2, NULL) && state_put(&state, &records, NULL));
    state_hash_changes(&state);
    assert_int_equal(state.record_hashes[0], 0x0fd5595ae67bdbb7);
    assert_int_equal(state.record_hashes[1], 0x232bb303d18ec243);
    uint64_t head = state_hash_head(&(Scalars){ { 4096, 2, 8, 4 } }, 0xc9c28939c99668c6, 0xa8c7f832281a39c5);
    assert_int_equal(fnv_add(head, state.record_hashes, 16), 0x92c519cb5b2f7220);
    state_clear(&state);
}

static void mutate(GRand *dice, Plain *plain, int32_t key, int rarity)
{
    int choice = g_rand_int_range(dice, 0, rarity);
    Plain before = *plain;
    plain->columns[COLUMN_KEY] = key;
    if (choice == 0)
        plain->present = !plain->present;
    if (choice == 1)
        plain->columns[g_rand_int_range(dice, COLUMN_AVAIL, COLUMN_ROW_LEN)]++;
    if (choice == 2)
        plain->columns[COLUMN_ROW_LEN] = g_rand_int_range(dice, 0, MOST_VALUES);
    if (choice == 3)
        plain->row[g_rand_int_range(dice, 0, MOST_VALUES)]++;
    plain->changed = !before.present || memcmp(before.columns, plain->columns, sizeof before.columns) != 0 ||
                     memcmp(before.row, plain->row, plain->columns[COLUMN_ROW_LEN] * sizeof(int32_t)) != 0;
}

static void update(TreeState *state, const Plain *plains, bool whole)
{
    static int32_t keys[KEYS], columns[COLUMN_COUNT][KEYS], rows[KEYS * MOST_VALUES];
    Records records = { .rows = rows };
    size_t count = 0, values = 0;
    for (const Plain *plain = plains; plain < plains + KEYS; plain++) {
        if (plain->present)
            keys[count++] = plain->columns[COLUMN_KEY];
        if (!plain->present || !(whole || plain->changed))
            continue;
        for (int column = 0; column < COLUMN_COUNT; column++)
            columns[column][records.count] = plain->columns[column];
        records.count++;
        for (int32_t i = 0; i < plain->columns[COLUMN_ROW_LEN]; i++)
            rows[values++] = plain->row[i];
    }
    for (int column = 0; column < COLUMN_COUNT; column++)
        records.columns[column] = columns[column];
    state_begin(state);
    assert_true(state_set_keys(state, keys, count, NULL) && state_put(state, &records, NULL) && state_end(state, NULL));
}

static void check_against(const TreeState *state, const Plain *plains)
{
    size_t rank = 0, seen = 0, values = 0, count;
    const Change *changes = state_changes(state, &count);
    for (const Plain *plain = plains; plain < plains + KEYS; rank += plain++->present) {
        if (!plain->present)
            continue;
        for (int column = 0; column < COLUMN_COUNT; column++)
            assert_int_equal(state->columns[column][rank], plain->columns[column]);
        assert_memory_equal(state_row(state, rank), plain->row, plain->columns[COLUMN_ROW_LEN] * sizeof(int32_t));
        values += (size_t)plain->columns[COLUMN_ROW_LEN];
        assert_true(!plain->changed || (seen < count && changes[seen++].rank == (int32_t)rank));
    }
    assert_int_equal(state->count, rank);
    assert_int_equal(count, seen);
    assert_int_equal(state->row_values, values);
    assert_true(state->rows.size <= (2 * values + 2000) * sizeof(int32_t));
}

static void test_it_follows_any_updates_and_names_exactly_what_changed(void **unused)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(2);
    Plain plains[KEYS] = { 0 };
    TreeState state = { 0 };
    for (int round = 0; round < 4000; round++) {
        for (int32_t i = 0; i < KEYS; i++)
            mutate(dice, &plains[i], 3 * i - 100, round % 10 ? 150 : 5);
        update(&state, plains, g_rand_boolean(dice));
        check_against(&state, plains);
    }
    state_clear(&state);
}

static void test_keys_must_ascend_and_have_records(void **unused)
{
    TreeState state = { 0 };
    assert_false(state_set_keys(&state, (const int32_t[]){ 1, 3, 3 }, 3, NULL));
    assert_true(state_set_keys(&state, (const int32_t[]){ 1, 3, 5 }, 3, NULL));
    assert_false(state_set_keys(&state, (const int32_t[]){ 1, 3, 5, 4 }, 4, NULL));
    const int32_t three = 3;
    Records records = { 1 };
    for (int column = 0; column < COLUMN_COUNT; column++)
        records.columns[column] = &three;
    assert_true(state_put(&state, &records, NULL));
    assert_false(state_put(&state, &records, NULL));
    assert_false(state_end(&state, NULL));
    state_clear(&state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fnv_gives_the_published_values),
        cmocka_unit_test(test_hashes_side_by_side_equal_those_one_by_one),
        cmocka_unit_test(test_a_state_has_the_published_hashes),
        cmocka_unit_test(test_it_follows_any_updates_and_names_exactly_what_changed),
        cmocka_unit_test(test_keys_must_ascend_and_have_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
