#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "stages/exact_json.h"
#include "stages/field_set.h"
#include "stages/json_path.h"
#include "stages/replay_report.h"

#define ONE "1111111111111111111111111111111111111111111111111111111111111111"
#define TWO "2222222222222222222222222222222222222222222222222222222222222222"

static bool recheck_match(int status, const char *output_sha256, bool was_kept)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *path = g_build_filename(folder, "report.json", NULL);
    g_autofree char *text = g_strdup_printf(
        "{'version': 1, 'recorded': false, 'field_set': null, 'unused_paths': [], 'cases': [{'name': '%s', "
        "'expected_status': 0, 'status': %d, 'golden_sha256': '" ONE "', 'output_sha256': '%s', 'compared': 1, "
        "'divergence': null}]}",
        was_kept ? "report.json" : "a", status, output_sha256);
    assert_true(file_write(path, g_strdelimit(text, "'", '"'), strlen(text), NULL));
    g_autoptr(Json) files = cJSON_CreateObject();
    json_add_text(files, "report", path);
    json_add_text(files, "diverged", folder);
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    bool sound = replay_report_recheck(&(Finished){ "check", .files = files }, &(Findings){ refusals }, NULL);
    path_remove(folder, NULL);
    return sound && refusals->len == 0;
}

static void a_report_whose_divergence_was_removed_is_refused(void **state)
{
    assert_true(recheck_match(0, ONE, false));
    assert_false(recheck_match(1, ONE, false));
    assert_false(recheck_match(0, TWO, false));
    assert_false(recheck_match(0, ONE, true));
}

static char *mutate(GRand *random, const char *sound)
{
    static const char alphabet[] = "[]{}\",:\\.-+eE01 \n*$'tu";
    GString *text = g_string_new(sound);
    for (int edits = g_rand_int_range(random, 1, 4); edits > 0; edits--) {
        gssize place = g_rand_int_range(random, 0, (int)text->len);
        g_string_erase(text, place, g_rand_boolean(random));
        if (g_rand_boolean(random))
            g_string_insert_c(text, place, alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)]);
    }
    return g_string_free(text, false);
}

/* The numbers here are small, so cJSON's own reading is right. */
static void damaged_json_diverges_just_if_its_value_changed(void **state)
{
    static const char sound[] = "{\"a\": [1.5, -20e1, \"x\\\"1\", true], \"b\": {\"c\": null, \"d\": 0}}";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Json) entry = cJSON_Parse("{\"compare\": [\"$\"]}"), rounded = cJSON_Parse(sound);
    g_autoptr(FieldSet) set = field_set_new(entry, NULL);
    g_autoptr(Json) golden = exact_json_parse(sound, strlen(sound), NULL);
    int same = 0, changed = 0;
    for (int64_t trial = 0, compared = 0; trial < 20000; trial++) {
        g_autofree char *text = mutate(random, sound);
        g_autoptr(Json) output = exact_json_parse(text, strlen(text), NULL);
        g_autoptr(Json) divergence = output ? field_set_compare(set, golden, output, &compared) : NULL;
        g_autoptr(Json) plain = cJSON_ParseWithOpts(text, NULL, true);
        if (output)
            assert_int_equal(!divergence, cJSON_Compare(rounded, plain, true));
        same += output && !divergence;
        changed += divergence != NULL;
    }
    assert_true(same > 100 && changed > 100);
}

static void the_path_to_any_key_reads_back(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 5000; trial++) {
        g_autofree char *key = mutate(random, "$..a['b'][0].*[\"c\"]");
        g_autoptr(GArray) whatever = json_path_parse(key, NULL);
        assert_true(!whatever || g_array_index(whatever, PathPart, whatever->len - 1).type == PATH_END);
        g_autoptr(GString) path = g_string_new("$");
        json_path_append(path, key, 0);
        g_autoptr(GArray) parts = json_path_parse(path->str, NULL);
        assert_int_equal(parts->len, 2);
        assert_string_equal(g_array_index(parts, PathPart, 0).key, key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_whose_divergence_was_removed_is_refused),
        cmocka_unit_test(damaged_json_diverges_just_if_its_value_changed),
        cmocka_unit_test(the_path_to_any_key_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
