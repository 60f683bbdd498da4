/* From rows to the evidence class, and on to the gate. */
#include "stages/measure/judge/gate.h"
#include "stages/measure/judge/summary.h"
#include "stages/measure/loop/bench.h"

#include "tests/unit/measure/scenario.h"

#define CALIBRATION_ROUNDS 16

typedef struct {
    Json *policy, *calibration, *run;
} Campaign;

static Campaign quiet_campaign(int runs, double new_over_old)
{
    return (Campaign){ quiet_policy(), scenario_rows("calibrate", CALIBRATION_ROUNDS, new_over_old),
                       scenario_rows("time", runs, new_over_old) };
}

/* Frees the campaign, after writing its four files as the steps would. */
static Json *write_campaign(Campaign campaign)
{
    scenario_write(campaign.calibration, "calibration");
    g_autoptr(Measurement) rehearsal = measurement_read("calibration", NULL);
    g_autoptr(Json) record = calibration_derive(rehearsal, campaign.policy);
    assert_true(json_write_file("record", record, NULL));
    if (!json_has(campaign.run->child, "calibration_rows_sha256")) {
        g_autofree char *quoted = g_strdup_printf("'%s'", digest_hex(&rehearsal->digest).text);
        json_set(campaign.run, "0.calibration_rows_sha256", quoted);
    }
    scenario_write(campaign.run, "rows");
    g_autoptr(Measurement) run = measurement_read("rows", NULL);
    g_autoptr(Calibration) calibration = calibration_verify("calibration", "record", NULL);
    assert_non_null(calibration);
    Json *summary = summary_derive(run, (Backing){ calibration });
    assert_true(json_write_file("summary", summary, NULL));
    cJSON_Delete(campaign.policy);
    cJSON_Delete(campaign.calibration);
    cJSON_Delete(campaign.run);
    return summary;
}

static void assert_class(Campaign campaign, const char *class, const char *reason)
{
    g_autoptr(Json) summary = write_campaign(campaign);
    assert_mentions(json_get(summary, "reasons"), reason ? reason : "[]");
    assert_string_equal(json_text(summary, "evidence_class"), class);
    assert_int_equal(json_bool(summary, "claim_eligible"), reason == NULL);
}

static void the_class_follows_the_policys_content(void **state)
{
    assert_class(quiet_campaign(6, 1), CLASS_QUIET, NULL);

    Campaign loosened = quiet_campaign(6, 1);
    json_set(loosened.policy, "name", "'quiet-host'");
    json_set(loosened.policy, "max_flush", "2500001");
    assert_class(loosened, CLASS_CUSTOM, NULL);

    Campaign shared = quiet_campaign(6, 1);
    cJSON_Delete(shared.policy);
    shared.policy = json_of("{'min_runs': 10, 'max_noisy_cells': 0, 'physical_volume': false}");
    json_set(shared.calibration, "1.load_per_core", "0.9");
    json_set(shared.run, "2.flush_ns", "null");
    assert_class(shared, CLASS_SHARED, NULL);
}

static void each_host_limit_counts_in_the_calibration_and_in_the_run(void **state)
{
    static const char *const cases[][3] = {
        { "1.load_per_core", "0.11", "At the start of" },
        { "2.load_per_core", "null", "was not measured" },
        { "2.flush_ns", "2600000", "flush to disk was 2.60 ms" },
        { "1.flush_ns", "null", "was not measured" },
        { "1.small_files_per_second", "1999", "1,999 a second" },
        { "9.load_per_core", "0.5", "up to 50% of the processors" },
        { "9.load_per_core", "null", "load was not measured" },
        { "0.host.volume_kind", "'RAM disk'", "volume" },
    };
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        Campaign campaign = quiet_campaign(6, 1);
        json_set(i % 2 ? campaign.run : campaign.calibration, cases[i / 2][0], cases[i / 2][1]);
        assert_class(campaign, CLASS_DEVELOPMENT, cases[i / 2][2]);
    }
    Campaign in_memory = quiet_campaign(6, 1);
    json_set(in_memory.calibration, "0.host.volume_kind", "'RAM disk'");
    json_set(in_memory.run, "0.host.volume_kind", "'RAM disk'");
    assert_class(in_memory, CLASS_DEVELOPMENT, "on a RAM disk");

    Campaign unprobed = quiet_campaign(6, 1);
    cJSON_DeleteItemFromArray(unprobed.run, 2);
    assert_class(unprobed, CLASS_DEVELOPMENT, "At the end of the run");
}

static void a_calibration_holds_only_for_what_it_measured(void **state)
{
    static const char *const cases[][3] = {
        { "0.host.runner", "'other'", "another machine" },
        { "0.host.cpu_count", "4", "number of processors" },
        { "0.host.memory_bytes", "1100000", "amount of memory" },
        { "0.host.volume", "'other'", "another volume" },
        { "0.programs.git", "'" OTHER_DIGEST "'", "program 'git'" },
        { "0.inputs.repo", "'" OTHER_DIGEST "'", "input 'repo'" },
        { "0.facts.fixture_spec_sha256", "'" OTHER_DIGEST "'", "another fixture" },
        { "0.subjects.1.facts.build", "3", "subject 'new'" },
        { "0.recipe_sha256", "'" OTHER_DIGEST "'", "other fields, vars" },
        { "0.kind", "'time/other'", "another kind" },
        { "0.calibration_rows_sha256", "'" OTHER_DIGEST "'", "another calibration" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Campaign campaign = quiet_campaign(6, 1);
        json_set(campaign.run, cases[i][0], cases[i][1]);
        assert_class(campaign, CLASS_DEVELOPMENT, cases[i][2]);
    }
}

static void slow_down_twin(Json *rows, int first_round, double factor)
{
    json_each (row, rows)
        if (text_is(json_text(row, "arm"), "new_aa") && json_int(row, "round") >= first_round)
            cJSON_SetNumberHelper((Json *)json_get(row, "wall_ns"), round(json_number(row, "wall_ns") * factor));
}

static void identical_subjects_must_agree(void **state)
{
    Campaign apart = quiet_campaign(6, 1);
    slow_down_twin(apart.calibration, 0, 1.2);
    assert_class(apart, CLASS_DEVELOPMENT, "in the median cell");

    Campaign drifting = quiet_campaign(6, 1);
    slow_down_twin(drifting.calibration, CALIBRATION_ROUNDS / 2, 1.05);
    assert_class(drifting, CLASS_DEVELOPMENT, "In 2 cells of the calibration");

    /* Ten rounds meet the policy, but their halves could never show a false claim. */
    Campaign brief = quiet_campaign(6, 1);
    cJSON_Delete(brief.calibration);
    brief.calibration = scenario_rows("calibrate", 10, 1);
    assert_class(brief, CLASS_DEVELOPMENT, "too few sound rounds");
}

static Json *judge(const char *require)
{
    static const Kind kind = { .recheck = bench_recheck };
    g_autoptr(Json) files = json_of(
        "{'rows': 'rows', 'summary': 'summary', 'calibrate.rows': 'calibration', 'calibrate.record': 'record'}");
    g_autoptr(Json) requirements = json_of("%s", require);
    g_autoptr(GArray) judged = g_array_new(false, false, sizeof(Finished));
    g_array_append_vals(judged, &(Finished){ "speed", &kind, NULL, files }, 1);
    return gate_judge(judged, requirements, NULL);
}

static void assert_gate(const char *require, const char *refusal)
{
    g_autoptr(Json) verdict = judge(require);
    assert_mentions(json_get(verdict, "refusals"), refusal ? refusal : "[]");
    assert_int_equal(json_bool(verdict, "passed"), refusal == NULL);
}

static void the_gate_trusts_no_stated_number(void **state)
{
    static const char *const cases[][3] = {
        { "summary", "cells.0.median_ns", "5" },
        { "summary", "comparisons.1.verdict", "'faster'" },
        { "summary", "evidence_class", "'" CLASS_QUIET "'" },
        { "summary", "claim_eligible", "true" },
        { "summary", "cells", "[]" },
        { "record", "calibrated", "true" },
        { "record", "peak_load_per_core", "0.01" },
        { "record", "subjects.0.floors.first", "0" },
        { "record", "policy.max_load_per_core", "1" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Campaign loaded = quiet_campaign(12, 1.5);
        json_set(loaded.calibration, "9.load_per_core", "0.5");
        cJSON_Delete(write_campaign(loaded));
        assert_gate("{}", NULL);
        g_autoptr(Json) stated = json_read_file(cases[i][0], NULL);
        json_set(stated, cases[i][1], cases[i][2]);
        assert_true(json_write_file(cases[i][0], stated, NULL));
        assert_gate("{}", "does not follow from");
    }
}

static void a_failed_oracle_is_refused_and_has_no_figures(void **state)
{
    Campaign campaign = quiet_campaign(12, 1);
    Json *last = cJSON_GetArrayItem(campaign.run, json_length(campaign.run) - 1);
    json_set(last, "oracle_ok", "false");
    json_set(last, "oracle_note", "'wrong bytes'");
    const char *subject = *json_text(last, "subject") == 'n' ? "new" : "old";
    g_autoptr(Json) summary = write_campaign(campaign);
    assert_false(json_bool(summary, "claim_eligible"));
    const Json *cell = cJSON_GetArrayItem(json_get(summary, "cells"), text_is(subject, "new") ? 3 : 2);
    assert_true(cJSON_IsFalse(json_get(cell, "oracle_ok")) && !json_has(cell, "median_ns"));
    assert_false(json_has(cJSON_GetArrayItem(json_get(summary, "comparisons"), 1), "ratio"));
    assert_gate("{}", "wrong bytes");
}

static void requirements_pass_only_on_evidence(void **state)
{
    cJSON_Delete(write_campaign(quiet_campaign(12, 1.03)));
    assert_gate("{'evidence_class': ['" CLASS_SHARED "'], 'max_regression': 0.05}", NULL);
    assert_gate("{'evidence_class': ['" CLASS_CUSTOM "']}", "is required");
    assert_gate("{'max_regression': 0.01}", "has regressed");
    assert_gate("{'max_regression': 0.03}", "is unresolved");

    /* Identical subjects are 20% apart here, so an interval within the limit shows nothing. */
    Campaign biased = quiet_campaign(12, 1.03);
    slow_down_twin(biased.run, 0, 1.2);
    cJSON_Delete(write_campaign(biased));
    assert_gate("{'max_regression': 0.05}", "identical subjects may differ by");

    cJSON_Delete(write_campaign(quiet_campaign(5, 0.5)));
    assert_gate("{}", NULL);
    assert_gate("{'max_regression': 0.05}", "needs 7 rounds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_class_follows_the_policys_content),
        cmocka_unit_test(each_host_limit_counts_in_the_calibration_and_in_the_run),
        cmocka_unit_test(a_calibration_holds_only_for_what_it_measured),
        cmocka_unit_test(identical_subjects_must_agree),
        cmocka_unit_test(the_gate_trusts_no_stated_number),
        cmocka_unit_test(a_failed_oracle_is_refused_and_has_no_figures),
        cmocka_unit_test(requirements_pass_only_on_evidence),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
