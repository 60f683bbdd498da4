#include "stages/measure/calibrate.h"

#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "engine/campaign/view.h"
#include "engine/signing/signature.h"
#include "stages/measure/calibration.h"
#include "stages/stages.h"

#include <stdlib.h>

static const Field calibrate_fields[] = {
    { "policy", FIELD_ENTRY, "The limits that the host must meet.", .fallback = "quiet-host",
      .section = &policy_section },
    { "record", FIELD_SOURCE,
      "An earlier campaign's folder or bundle, whose calibration is judged instead of a new one." },
    { 0 },
};

static const Port calibrate_outputs[] = {
    { "rows", "Every run of the identical pairs, as zstd-compressed JSON lines.", "rows.jsonl.zst", .kept = true },
    { "record", "The floors and probes, and whether they meet the policy.", "record.json", .kept = true },
    { 0 },
};

static bool write_record(Step *step, const Measurement *rows, const Json *signers, GError **error)
{
    g_autoptr(Json) record = calibration_derive(rows, json_get(step_rehearsal_fields(step), "policy"));
    if (signers)
        json_add_copy(record, "signers", signers);
    return json_write_file(step_output(step, "record"), record, error);
}

bool calibrate_write_record(Step *step, GError **error)
{
    g_autoptr(Measurement) rows = measurement_read(step_output(step, "rows"), error);
    return rows && write_record(step, rows, NULL, error);
}

/* The one with this step's id, or else the only one with its axes. */
static const Json *find_earlier(const Step *step, const Campaign *campaign, GError **error)
{
    const Json *found = NULL;
    int count = 0;
    json_each (earlier, json_get(campaign->record, "steps")) {
        if (!text_is(json_text(earlier, "stage"), stage_calibrate.name) || !json_first(json_get(earlier, "outputs")) ||
            !cJSON_Compare(json_get(earlier, "axes"), step_axes(step), true))
            continue;
        if (text_is(json_text(earlier, "id"), step_id(step)))
            return earlier;
        found = earlier;
        count++;
    }
    if (count == 0)
        fail(error, "that campaign has no finished calibration with the axes of '%s'", step_id(step));
    else if (count > 1)
        fail(error, "that campaign has several calibrations, and none is named '%s'", step_id(step));
    return count == 1 ? found : NULL;
}

/* As it is: whether it can be trusted is for the rows to say. */
static bool copy_earlier(Step *step, const Campaign *campaign, const Json *outputs, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(campaign->folder, json_text(json_get(outputs, name), "path"), NULL);
    g_autofree char *real = realpath(path, NULL);
    if (!real || !path_is_within(real, campaign->folder) || !g_file_test(real, G_FILE_TEST_IS_REGULAR))
        return fail(error, "that campaign's folder does not hold its calibration's %s", name);
    return artifact_copy(&(Artifact){ 0 }, real, step_output(step, name), error);
}

/* A campaign that only passed the rows on must not hide whom it had them from. */
static Json *list_signers(const Signature *signature, const Json *earlier_record)
{
    Json *signers = cJSON_CreateArray();
    json_add_text(signers, NULL, *signature->signer.text ? signature->signer.text : NULL);
    json_each (signer, json_get(earlier_record, "signers"))
        if (!cJSON_Compare(signer, signers->child, true))
            json_add_copy(signers, NULL, signer);
    return signers;
}

static bool is_as_recorded(const Step *step, const Json *outputs, const char *name)
{
    Digest digest;
    return digest_of_file(step_output(step, name), &digest, NULL) &&
           text_is(json_text(json_get(outputs, name), "sha256"), digest_hex(&digest).text);
}

bool calibrate_take_earlier(Step *step, GError **error)
{
    g_autoptr(Campaign) campaign = campaign_open(step_input(step, ".record"), NULL, error);
    const Json *outputs = campaign ? json_get(find_earlier(step, campaign, error), "outputs") : NULL;
    if (!outputs || !copy_earlier(step, campaign, outputs, "rows", error) ||
        !copy_earlier(step, campaign, outputs, "record", error))
        return fail_prefix(error, "'record'");

    /* A record that does not recompute stays as it is, for the gate to refuse. */
    g_autoptr(GError) fault = NULL;
    g_autoptr(Calibration) earlier = calibration_verify(step_output(step, "rows"), step_output(step, "record"), &fault);
    if (!earlier) {
        step_mismatch(step, fault->message);
        return true;
    }
    g_autoptr(GArray) nobody = g_array_new(false, false, sizeof(PublicKey));
    Signature signature = signature_check(campaign, nobody);
    if (!is_as_recorded(step, outputs, "rows"))
        step_refuse(step, "the calibration's rows are not the ones that its campaign recorded");
    else if (signature.state == SIGNATURE_BAD ||
             (signature.state != SIGNATURE_NONE && !is_as_recorded(step, outputs, "record")))
        step_refuse(step, "the calibration's campaign was changed after it was signed");
    g_autoptr(Json) signers = list_signers(&signature, earlier->record);
    return write_record(step, earlier->rows, signers, error);
}

static bool recheck(const Finished *step, Findings *findings, GError **error)
{
    g_autoptr(Calibration) calibration =
        calibration_verify(json_text(step->files, "rows"), json_text(step->files, "record"), error);
    if (calibration)
        measurement_list_failures(calibration->rows, "", findings->refusals);
    return calibration != NULL;
}

static void add_figure(Block *table, double value, ShortText (*format)(double))
{
    table_cell(table, isnan(value) ? "-" : format(value).text);
}

static ShortText format_whole(double value)
{
    return format_count((int64_t)value);
}

static void add_row(Block *table, const char *id, const Json *record)
{
    double floor = NAN;
    json_each (subject, json_get(record, "subjects"))
        floor = fmax(floor, json_number(subject, "median_floor"));
    table_cell(table, id);
    add_figure(table, json_number(record, "runs"), format_whole);
    add_figure(table, floor, format_percent);
    add_figure(table, json_number(record, "held_out_claims"), format_whole);
    add_figure(table, json_number(record, "peak_load_per_core"), format_percent);
    add_figure(table, json_number(record, "flush_ns"), format_duration);
    add_figure(table, json_number(record, "small_files_per_second"), format_whole);
    table_cell(table, json_bool(record, "calibrated") ? "met" : "not met");
}

static bool present(const Finished *instances, size_t count, View *view, GError **error)
{
    static const char *const titles[] = { "rounds", "median floor", "false claims", "peak load", "flush", "files/s" };
    view_heading(view, "Calibration: each subject against an identical twin");
    Block *table = view_table(view);
    table_text_column(table, "step");
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_number_column(table, titles[i]);
    table_text_column(table, "policy");
    for (size_t i = 0; i < count; i++) {
        /* An earlier campaign's record is kept even if it is forged, so nothing in it is shown unchecked. */
        g_autoptr(GError) fault = NULL;
        g_autoptr(Calibration) calibration =
            calibration_verify(json_text(instances[i].files, "rows"), json_text(instances[i].files, "record"), &fault);
        if (calibration)
            add_row(table, instances[i].id, calibration->record);
        else
            view_item(view, "%s: %s.", instances[i].id, fault->message);
    }
    return true;
}

const Kind kind_calibrate = {
    .stage = &stage_calibrate,
    .help = "Runs a time step's subjects against identical twins, and probes the host.",
    .version = 1,
    .role = ROLE_REHEARSAL,
    .fields = calibrate_fields,
    .outputs = calibrate_outputs,
    .recheck = recheck,
    .present = present,
};
