#include "stages/measure/judge/evidence.h"

#include "engine/base/text.h"

/* What the kernel keeps for itself varies a little from boot to boot. */
#define MEMORY_TOLERANCE 0.01

bool hosts_differ_in_memory(const Json *host, const Json *other)
{
    double memory_bytes = json_number(host, "memory_bytes");
    return fabs(json_number(other, "memory_bytes") - memory_bytes) > MEMORY_TOLERANCE * memory_bytes;
}

static void compare_hosts(const Json *calibrated, const Json *running, Json *reasons)
{
    static const char *const facts[][2] = {
        { "runner", "on another machine" },
        { "cpu", "on another model of processor" },
        { "cpu_count", "with another number of processors" },
        { "volume", "on another volume" },
        { "volume_kind", "on another kind of volume" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        if (!cJSON_Compare(json_get(calibrated, facts[i][0]), json_get(running, facts[i][0]), true))
            json_add_format(reasons, NULL, "The calibration was made %s.", facts[i][1]);
    if (hosts_differ_in_memory(running, calibrated))
        json_add_text(reasons, NULL, "The calibration was made with another amount of memory.");
}

static void compare_members(const Json *calibrated, const Json *running, const char *noun, Json *reasons)
{
    json_each (member, running)
        if (!cJSON_Compare(json_get(calibrated, member->string), member, true))
            json_add_format(reasons, NULL, "The %s '%s' is not the one that was calibrated.", noun, member->string);
}

static void compare_fixtures(const Json *calibrated, const Json *running, Json *reasons)
{
    static const char *const identities[] = { "fixture_spec_sha256", "fixture_manifest_sha256" };
    for (size_t i = 0; i < G_N_ELEMENTS(identities); i++) {
        if (!text_is(json_text(calibrated, identities[i]), json_text(running, identities[i]))) {
            json_add_text(reasons, NULL, "The calibration was made on another fixture.");
            return;
        }
    }
}

static void compare_subject(const Measurement *calibration, const Measurement *run, size_t subject, Json *reasons)
{
    const char *name = name_at(run->subjects, subject), *uncovered = NULL;
    bool ran = false;
    for (size_t cell = 0; cell < run->cells->len; cell++) {
        const Entrant *calibrated = measurement_find(calibration, name_at(run->cells, cell), name);
        if (measurement_entrant(run, cell, subject)->skip_reason)
            continue;
        ran = true;
        if (!uncovered && (!calibrated || calibrated->skip_reason))
            uncovered = name_at(run->cells, cell);
    }
    const Json *calibrated = json_find(json_get(calibration->header, "subjects"), "name", name);
    if (uncovered)
        json_add_format(reasons, NULL, "The calibration did not run %s in %s.", name, uncovered);
    else if (ran && !cJSON_Compare(calibrated, run->subjects->pdata[subject], true))
        json_add_format(reasons, NULL, "The subject '%s' is not the one that was calibrated.", name);
}

static void judge_calibrated_run(const Measurement *run, const Calibration *calibration, Json *reasons)
{
    const Json *calibrated = calibration->rows->header, *running = run->header;
    json_add_all(reasons, json_get(calibration->record, "reasons"));
    if (!text_is(json_text(running, "calibration_rows_sha256"), digest_hex(&calibration->rows->digest).text))
        json_add_text(reasons, NULL, "The run was made after another calibration.");
    if (!text_is(json_text(calibrated, "kind"), json_text(running, "kind")))
        json_add_text(reasons, NULL, "The calibration is of another kind of step.");
    if (!text_is(json_text(calibrated, "recipe_sha256"), json_text(running, "recipe_sha256")))
        json_add_text(reasons, NULL, "The calibration is of a step with other fields, vars or environment.");
    compare_hosts(json_get(calibrated, "host"), json_get(running, "host"), reasons);
    compare_fixtures(json_get(calibrated, "facts"), json_get(running, "facts"), reasons);
    compare_members(json_get(calibrated, "inputs"), json_get(running, "inputs"), "input", reasons);
    compare_members(json_get(calibrated, "programs"), json_get(running, "programs"), "program", reasons);
    for (size_t subject = 0; subject < run->subjects->len; subject++)
        compare_subject(calibration->rows, run, subject, reasons);
    policy_judge_host(json_get(calibration->record, "policy"), run, "the run", reasons);
}

static void judge_results(const Measurement *run, Json *reasons)
{
    if (run->runs == 0)
        json_add_text(reasons, NULL, "Nothing was measured: everything was skipped.");
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func(g_free);
    measurement_list_failures(run, "", failures);
    for (guint i = 0; i < failures->len; i++)
        json_add_text(reasons, NULL, failures->pdata[i]);
}

void evidence_derive(const Measurement *run, Backing backing, Json *summary)
{
    Json *reasons = cJSON_CreateArray();
    const char *class = CLASS_DEVELOPMENT;
    if (backing.verified) {
        judge_calibrated_run(run, backing.verified, reasons);
        if (!reasons->child)
            class = policy_class(json_get(backing.verified->record, "policy"));
    } else if (backing.fault) {
        json_add_format(reasons, NULL, "There is no calibration to trust: %s.", backing.fault->message);
    } else {
        json_add_text(reasons, NULL, "The host was not calibrated; a manifest's calibrate step does that.");
    }
    judge_results(run, reasons);
    json_add_text(summary, "evidence_class", class);
    json_add_bool(summary, "claim_eligible", !reasons->child);
    json_add(summary, "reasons", reasons);
}
