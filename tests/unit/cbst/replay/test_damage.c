#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "tests/unit/cbst/replay/fuzz.h"

#define SOUND_PREFIX "sound-"

static uint8_t *read_sample(const char *name, size_t *out_size)
{
    g_autofree char *path = g_build_filename(CORPUS, name, NULL);
    uint8_t *data = (uint8_t *)file_read(path, SIZE_MAX, out_size, NULL);
    assert_non_null(data);
    return data;
}

/* Whether it passed. A complaint about the trace must name a file and an offset, or else the policy. */
static bool passes(const uint8_t *data, size_t size)
{
    g_autoptr(Json) mismatches = replay_bytes(data, size);
    json_each (mismatch, mismatches) {
        const char *actual = json_text(mismatch, "actual");
        if (text_is(json_text(mismatch, "field"), "trace") && !strstr(actual, "policy"))
            assert_non_null(strstr(actual, "/t.cbt: offset "));
    }
    return !mismatches->child;
}

static void test_the_sound_samples_pass_and_no_other_does(void **unused)
{
    g_autoptr(GPtrArray) names = folder_names(CORPUS);
    assert_true(names->len > 50);
    for (guint i = 0; i < names->len; i++) {
        size_t size;
        g_autofree uint8_t *data = read_sample(names->pdata[i], &size);
        if (passes(data, size) != g_str_has_prefix(names->pdata[i], SOUND_PREFIX))
            assert_string_equal(names->pdata[i], "a sample with the verdict that its name gives");
    }
}

static void test_no_cut_passes(void **unused)
{
    for (const char *const *name = (const char *[]){ "sound-side-file", "sound-compressed", NULL }; *name; name++) {
        size_t size;
        g_autofree uint8_t *data = read_sample(*name, &size);
        for (size_t kept = 0; kept < size; kept += kept < 40 || size - kept < 80 ? 1 : 11)
            assert_false(passes(data, kept));
    }
}

/* Between them the hashes and the comparison cover an op record from its first scalar to its state hash. */
static void test_no_flipped_bit_of_a_result_passes(void **unused)
{
    size_t size;
    g_autofree uint8_t *data = read_sample("sound-delta", &size);
    uint8_t *start = memmem(data, size, "out.mapping", strlen("out.mapping"));
    uint8_t *end = memmem(start, (size_t)(data + size - start), "rec.bad", strlen("rec.bad")) - 3;
    uint8_t *bins = memmem(start, (size_t)(end - start), "bins.fill", strlen("bins.fill"));
    uint8_t *digest = memmem(start, (size_t)(end - start), "digest.mode", strlen("digest.mode"));
    assert_true(bins && digest);
    for (uint8_t *byte = start; byte < end; byte++) {
        uint8_t bit = (byte - start) % 2 ? 0x01 : 0x10;
        *byte ^= bit;
        /* A trace need not have bins, so one whose name is damaged is not missed. */
        if (passes(data, size) && !(byte >= bins && byte < digest && g_ascii_isgraph(*byte ^ bit)))
            assert_int_equal(byte - data, -1);
        *byte ^= bit;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_sound_samples_pass_and_no_other_does),
        cmocka_unit_test(test_no_cut_passes),
        cmocka_unit_test(test_no_flipped_bit_of_a_result_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
