#include "stages/measure/loop/bench.h"

#include "stages/measure/host/host.h"
#include "stages/measure/judge/stated.h"
#include "stages/measure/judge/summary.h"
#include "stages/measure/loop/calibrate.h"
#include "stages/measure/loop/rounds.h"
#include "stages/measure/loop/rows.h"

#define CALIBRATION_ROWS "calibrate.rows"
#define CALIBRATION_RECORD "calibrate.record"

const Port bench_outputs[] = {
    { "rows", "Every run, as zstd-compressed JSON lines.", "rows.jsonl.zst", .kept = true },
    { "summary", "Medians, comparisons and the evidence class.", "summary.json", .kept = true },
    { 0 },
};

static const char *skip_reason(const Bench *bench, size_t cell, size_t subject)
{
    return bench->skip_reason ? bench->skip_reason(bench->data, cell, subject) : NULL;
}

static void add_facts(Json *parent, const Json *facts)
{
    json_add_all(json_add_object(parent, "facts"), facts);
}

static void add_named(Json *list, const char *name, const Json *facts)
{
    Json *item = json_add_object(list, NULL);
    json_add_text(item, "name", name);
    add_facts(item, facts);
}

bool bench_check(const Json *fields, GError **error)
{
    if (json_has(fields, "runs") && (json_has(fields, "min_runs") || json_has(fields, "max_runs")))
        return fail(error, "'runs' is a fixed number, and goes with neither 'min_runs' nor 'max_runs'");
    return !(json_number(fields, "min_runs") > json_number(fields, "max_runs")) ||
           fail(error, "'min_runs' is more than 'max_runs'");
}

/* 0 if the verdicts decide. Bounds that leave no room for stopping early need not pay for it with wider intervals. */
static int64_t fixed_rounds(const Json *fields)
{
    int64_t most = json_int(fields, "max_runs");
    return most > 0 && most <= MAX(json_int(fields, "min_runs"), STATS_FIRST_LOOK) ? most : json_int(fields, "runs");
}

/* Each once, as every comparison widens the intervals of the others. */
static void add_judged(Json *header, const Json *names)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Json *judged = json_add_array(header, "judge");
    json_each (name, names)
        if (g_hash_table_add(seen, name->valuestring))
            json_add_text(judged, NULL, name->valuestring);
}

static void add_design(Json *header, const Step *step, const Bench *bench)
{
    const Json *fields = step_fields(step), *policy = json_get(step_rehearsal_fields(step), "policy");
    size_t pairs = 0;
    for (size_t cell = 0; cell < bench->cell_count; cell++)
        for (size_t subject = 0; subject < bench->subject_count; subject++)
            pairs += !skip_reason(bench, cell, subject);
    json_add_int(header, "seed", json_has(fields, "seed") ? json_int(fields, "seed") : g_random_int());
    int64_t runs = policy ? calibration_rounds(policy, pairs) : fixed_rounds(fields);
    json_add_number(header, "runs", runs > 0 ? (double)runs : NAN);
    json_add_int(header, "warmup", json_int(fields, "warmup"));
    Json *metrics = json_add_array(header, "metrics");
    for (size_t i = 0; i < STANDARD_METRICS; i++)
        metric_add(metrics, &standard_metrics[i]);
    json_add_all(metrics, bench->metrics);
    json_add_bool(header, "baseline_per_cell", bench->baseline_per_cell);
    add_judged(header, json_get(fields, "judge"));
}

static Digest digest_of_recipe(const Step *step)
{
    const Field about_rounds[] = { BENCH_FIELDS, { 0 } };
    g_autoptr(Json) recipe = cJSON_CreateObject();
    Json *fields = json_add_object(recipe, "fields"), *variables = json_add_object(recipe, "variables");
    json_each (field, step_fields(step))
        if (!field_find(about_rounds, field->string))
            json_add_copy(fields, field->string, field);
    json_each (variable, step_variables(step))
        if (!text_is(variable->string, "PATH") && !g_str_has_prefix(variable->valuestring, "../out/"))
            json_add_copy(variables, variable->string, variable);
    return json_hash(recipe);
}

static Json *header_new(const Step *step, const Bench *bench)
{
    Json *header = row_new("header");
    json_add_int(header, "version", rows_document.version);
    json_add_text(header, "purpose", step_rehearsal_fields(step) ? "calibrate" : "time");
    json_add_text(header, "kind", kind_label(step_kind(step)).text);
    json_add_copy(header, "axes", step_axes(step));
    json_add(header, "host", host_describe());
    json_add(header, "inputs", step_input_digests(step));
    json_add(header, "programs", step_program_digests(step));
    Digest recipe = digest_of_recipe(step), calibration;
    json_add_digest(header, "recipe_sha256", &recipe);
    bool calibrated =
        step_input(step, CALIBRATION_ROWS) && digest_of_file(step_input(step, CALIBRATION_ROWS), &calibration, NULL);
    json_add_text(header, "calibration_rows_sha256", calibrated ? digest_hex(&calibration).text : NULL);
    add_design(header, step, bench);
    add_facts(header, bench->facts);
    Json *cells = json_add_array(header, "cells"), *subjects = json_add_array(header, "subjects");
    for (size_t i = 0; i < bench->cell_count; i++)
        add_named(cells, bench->cells[i].name, bench->cells[i].facts);
    for (size_t i = 0; i < bench->subject_count; i++)
        add_named(subjects, bench->subjects[i].name, bench->subjects[i].facts);
    return header;
}

static bool record_skips(const Bench *bench, Recorder *recorder, GError **error)
{
    for (size_t cell = 0; cell < bench->cell_count; cell++) {
        for (size_t subject = 0; subject < bench->subject_count; subject++) {
            if (!skip_reason(bench, cell, subject))
                continue;
            Json *row = row_new("skip");
            json_add_text(row, "cell", bench->cells[cell].name);
            json_add_text(row, "subject", bench->subjects[subject].name);
            json_add_text(row, "skip_reason", skip_reason(bench, cell, subject));
            if (!recorder_add(recorder, row, error))
                return false;
        }
    }
    return true;
}

static bool measure(Step *step, const Bench *bench, GError **error)
{
    g_autoptr(Recorder) recorder = recorder_new(step_output(step, "rows"), error);
    if (!recorder || !recorder_add(recorder, header_new(step, bench), error) || !record_skips(bench, recorder, error))
        return false;
    const Measurement *measurement = recorder_measurement(recorder);
    /* A calibration has the comparisons of its step, so it can tell of that step's rounds before it takes its time. */
    g_autofree char *warning = summary_warn_of_rounds(measurement, fixed_rounds(step_fields(step)));
    if (warning && measurement_comparisons(measurement) > 0)
        step_note(step, "%s", warning);
    /* Without a calibration nothing would judge the probes. */
    bool probes = step_rehearsal_fields(step) || step_input(step, CALIBRATION_ROWS);
    return (!probes || recorder_probe(recorder, "start", error)) && rounds_run(step, bench, recorder, error) &&
           (!probes || recorder_probe(recorder, "end", error)) && recorder_finish(recorder, error);
}

/* The one way from raw rows to a summary and to what forbids publishing it. */
static bool derive(const char *rows, const char *calibration_rows, const char *calibration_record, Findings *findings,
                   GError **error)
{
    g_autoptr(Measurement) run = measurement_read(rows, error);
    if (!run)
        return fail_prefix(error, "the rows are not sound");
    g_autoptr(GError) fault = NULL;
    g_autoptr(Calibration) calibration =
        calibration_rows ? calibration_verify(calibration_rows, calibration_record, &fault) : NULL;
    findings->summary = summary_derive(run, (Backing){ calibration, fault });
    measurement_list_failures(run, "", findings->refusals);
    if (calibration && findings->refusals->len == 0)
        measurement_list_failures(calibration->rows, " during the calibration", findings->refusals);
    if (fault)
        g_ptr_array_add(findings->refusals, g_strdup(fault->message));
    return true;
}

static bool write_summary(Step *step, GError **error)
{
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    Findings findings = { refusals };
    if (!derive(step_output(step, "rows"), step_input(step, CALIBRATION_ROWS), step_input(step, CALIBRATION_RECORD),
                &findings, error))
        return false;
    g_autoptr(Json) summary = findings.summary;
    if (refusals->len > 0) {
        g_autofree char *reason =
            refusals->len > 1 ? g_strdup_printf("%s (and %u more)", (char *)refusals->pdata[0], refusals->len - 1)
                              : g_strdup(refusals->pdata[0]);
        step_mismatch(step, reason);
    }
    return json_write_file(step_output(step, "summary"), summary, error);
}

bool bench_run(Step *step, const Bench *bench, GError **error)
{
    const Json *calibrating = step_rehearsal_fields(step);
    if (!bench_check(step_fields(step), error))
        return false;
    if (json_has(calibrating, "record"))
        return calibrate_take_earlier(step, error);
    return measure(step, bench, error) && (calibrating ? calibrate_write_record : write_summary)(step, error);
}

bool bench_recheck(const Finished *step, Findings *findings, GError **error)
{
    if (!derive(json_text(step->files, "rows"), json_text(step->files, CALIBRATION_ROWS),
                json_text(step->files, CALIBRATION_RECORD), findings, error))
        return false;
    g_autoptr(Json) stated = stated_read(&summary_document, json_text(step->files, "summary"), error);
    return (stated && stated_check(stated, findings->summary, error)) ||
           fail_prefix(error, "the summary does not follow from the rows");
}
