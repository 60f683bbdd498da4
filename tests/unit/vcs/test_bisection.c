#include "tests/unit/check.h"

#include "engine/base/text.h"
#include "stages/vcs/bisection.h"

enum {
    COMMITS = 64,
};

/* Commit 0 is the newest. Bit j of reach[i] says that commit i reaches commit j. */
static Json *make_history(GRand *random, double merge_share, uint64_t *reach)
{
    Json *range = cJSON_CreateArray();
    for (int i = COMMITS - 1; i >= 0; i--) {
        Json *commit = cJSON_CreateObject(), *parents = json_add_array(commit, "parents");
        json_add_format(commit, "commit", "%d", i);
        json_add_int(commit, "index", i);
        reach[i] = UINT64_C(1) << i;
        bool forks = g_rand_double(random) < merge_share;
        for (int j = i + 1; j < COMMITS; j++) {
            bool is_parent = forks ? g_rand_int_range(random, 0, 20) == 0 : j == i + 1;
            if (!is_parent && (i > 0 || reach[0] >> j & 1))
                continue;
            json_add_format(parents, NULL, "%d", j);
            reach[i] |= reach[j];
        }
        cJSON_InsertItemInArray(range, 0, commit);
    }
    return range;
}

/* Returns the suspects that are left, as bits. */
static uint64_t search(const Json *range, const uint64_t *reach, int culprit, uint64_t broken, int *out_probes)
{
    g_autoptr(Bisection) bisection = bisection_new(range);
    *out_probes = 0;
    for (const Json *commit; (commit = bisection_next(bisection)); ++*out_probes) {
        int64_t index = json_int(commit, "index");
        assert_true(*out_probes < COMMITS);
        if (broken >> index & 1)
            bisection_skip(bisection, commit);
        else
            (reach[index] >> culprit & 1 ? bisection_mark_bad : bisection_mark_good)(bisection, commit);
    }
    g_autoptr(GPtrArray) suspects = bisection_suspects(bisection);
    uint64_t bits = 0;
    for (guint i = 0; i < suspects->len; i++)
        bits |= UINT64_C(1) << json_int(suspects->pdata[i], "index");
    return bits;
}

static void a_line_takes_six_probes_and_a_broken_stretch_few_more(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t reach[COMMITS], stretch = UINT64_C(0xfffff) << 22;
    g_autoptr(Json) range = make_history(random, 0, reach);
    for (int culprit = 0, probes; culprit < COMMITS; culprit++) {
        assert_int_equal(search(range, reach, culprit, 0, &probes), UINT64_C(1) << culprit);
        assert_int_equal(probes, 6);
        if (culprit >= 16 && culprit < 48)
            continue;
        assert_int_equal(search(range, reach, culprit, stretch, &probes), UINT64_C(1) << culprit);
        assert_true(probes <= 8);
    }
}

static void the_suspects_are_those_that_no_sound_commit_tells_from_the_culprit(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0, probes; trial < 300; trial++) {
        uint64_t reach[COMMITS], broken = 0;
        g_autoptr(Json) range = make_history(random, 0.3, reach);
        for (int i = 0; i < trial % 30; i++)
            broken |= UINT64_C(1) << g_rand_int_range(random, 1, COMMITS);
        int culprit = g_rand_int_range(random, 0, COMMITS);
        uint64_t suspects = search(range, reach, culprit, broken, &probes), inseparable = reach[0];
        for (int i = 0; i < COMMITS; i++)
            if (!(broken >> i & 1))
                inseparable &= reach[i] >> culprit & 1 ? reach[i] : ~reach[i];
        assert_int_equal(suspects & inseparable, inseparable);
        assert_true(__builtin_popcountll(suspects & ~broken) == 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_takes_six_probes_and_a_broken_stretch_few_more),
        cmocka_unit_test(the_suspects_are_those_that_no_sound_commit_tells_from_the_culprit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
