#include "tests/unit/check.h"

#include "stages/vcs/sizer/delta.h"

/* Every buffer has its exact size, so that the sanitizers see a step beyond one. */
static char *apply(const uint8_t *bytes, size_t size, const char *base, size_t base_size)
{
    g_autofree uint8_t *data = g_memdup2(bytes, size);
    g_autofree char *own_base = g_memdup2(base, base_size);
    Delta delta;
    if (!delta_open(data, size, &delta) || delta.base_size != base_size || delta.result_size > 1 << 20)
        return NULL;
    g_autofree char *result = g_malloc(MAX(delta.result_size, 1));
    return delta_apply(&delta, own_base, result) ? g_strndup(result, delta.result_size) : NULL;
}

/* From "0123456789": copy 3 from 7, insert "ab", copy 2 from 0. */
static const uint8_t sample[] = { 10, 7, 0x91, 7, 3, 2, 'a', 'b', 0x90, 2 };

static void copies_and_insertions_make_the_result(void **state)
{
    g_autofree char *result = apply(sample, sizeof sample, "0123456789", 10);
    assert_string_equal(result, "789ab01");
    g_autofree char *base = g_strnfill(0x10000, 'x');
    g_autofree char *whole = apply((const uint8_t[]){ 0x80, 0x80, 4, 0x80, 0x80, 4, 0x80 }, 7, base, 0x10000);
    assert_string_equal(whole, base);
}

static void a_cut_or_changed_delta_stays_within_bounds(void **state)
{
    for (size_t size = 1; size < sizeof sample; size++)
        assert_null(apply(sample, size, "0123456789", 10));
    for (size_t place = 0; place < sizeof sample; place++) {
        for (int value = 0; value < 256; value++) {
            uint8_t changed[sizeof sample];
            memcpy(changed, sample, sizeof sample);
            changed[place] = value;
            g_autofree char *result = apply(changed, sizeof changed, "0123456789", 10);
            if (place == 3)
                assert_int_equal(result != NULL, value <= 7);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_and_insertions_make_the_result),
        cmocka_unit_test(a_cut_or_changed_delta_stays_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
