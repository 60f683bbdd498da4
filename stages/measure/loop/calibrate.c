#include "stages/measure/loop/calibrate.h"

#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "engine/campaign/view.h"
#include "engine/plan/plan.h"
#include "engine/signing/signature.h"
#include "stages/measure/judge/calibration.h"
#include "stages/measure/judge/stated.h"
#include "stages/measure/report/wording.h"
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

static bool write_record(Step *step, const Measurement *rows, const Json *origin, GError **error)
{
    g_autoptr(Json) record = calibration_derive(rows, json_get(step_rehearsal_fields(step), "policy"));
    calibration_add_origin(record, origin);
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

static bool judges_calibration(const PlanStep *judge, const Json *fields)
{
    for (guint i = 0; i < judge->judges->len; i++) {
        const PlanStep *judged = judge->judges->pdata[i];
        const PlanStep *calibration = judged->rehearsal ? judged->rehearsal : judged;
        for (guint j = 0; j < calibration->tasks->len; j++)
            if (((const Task *)calibration->tasks->pdata[j])->recipe->fields == fields)
                return true;
    }
    return false;
}

/* No step sees the runner's key or another step's sources, so whom to trust is found out beforehand. */
static Json *resolve_trust(const Kind *kind, const Json *fields, const Occasion *occasion, GError **error)
{
    g_autoptr(GArray) keys = trusted_keys(NULL, NULL);
    for (guint i = 0; i < occasion->tasks->len; i++) {
        const Task *task = occasion->tasks->pdata[i];
        bool vouches = judges_calibration(task->step, fields);
        /* A gate's only sources are its key files. It is for the gate to report a bad one. */
        for (guint j = 0; vouches && j < task->links->len; j++)
            if (task_link(task, j)->source && g_file_test(task_link(task, j)->source, G_FILE_TEST_IS_REGULAR))
                public_keys_read(task_link(task, j)->source, keys, NULL);
    }
    Json *resolved = cJSON_CreateObject(), *trusted = json_add_array(resolved, "trusted");
    for (guint i = 0; i < keys->len; i++)
        json_add_text(trusted, NULL, public_key_id(&g_array_index(keys, PublicKey, i)).text);
    return resolved;
}

static bool lists_key(const Json *keys, const char *key)
{
    json_each (listed, keys)
        if (g_strcmp0(cJSON_GetStringValue(listed), key) == 0)
            return true;
    return false;
}

/* `key` is NULL where nobody signed. */
static void add_signer(Json *origin, const Json *trusted, const char *key)
{
    if (lists_key(json_get(origin, "signers"), key))
        return;
    json_add_text((Json *)json_get(origin, "signers"), NULL, key);
    if (!lists_key(trusted, key))
        json_add_text((Json *)json_get(origin, "untrusted"), NULL, key);
}

/* A campaign that only passed the rows on must not hide whom it had them from. */
static Json *describe_origin(const Step *step, const char *signer, const Json *earlier_record)
{
    const Json *trusted = json_get(json_get(step_rehearsal_fields(step), RESOLVED_FIELD), "trusted");
    Json *origin = cJSON_CreateObject();
    json_add_array(origin, "signers");
    json_add_array(origin, "untrusted");
    add_signer(origin, trusted, signer);
    json_each (key, json_get(earlier_record, "signers"))
        add_signer(origin, trusted, cJSON_GetStringValue(key));
    return origin;
}

static bool is_as_recorded(const Step *step, const Json *outputs, const char *name)
{
    Digest digest;
    return digest_of_file(step_output(step, name), &digest, NULL) &&
           text_is(json_text(json_get(outputs, name), "sha256"), digest_hex(&digest).text);
}

static const char *find_tampering(const Step *step, const Json *taken, SignatureState signature)
{
    const Json *outputs = json_get(taken, "outputs");
    if (!is_as_recorded(step, outputs, "rows"))
        return "the calibration's rows are not the ones that its campaign recorded";
    if (signature == SIGNATURE_BAD || (signature != SIGNATURE_NONE && !is_as_recorded(step, outputs, "record")))
        return "the calibration's campaign was changed after it was signed";
    /* A campaign keeps and signs even the rows that it refused. */
    return json_bool(taken, "refused") ? "that campaign itself refused the calibration, as changed" : NULL;
}

bool calibrate_take_earlier(Step *step, GError **error)
{
    g_autoptr(Campaign) campaign = campaign_open(step_input(step, ".record"), NULL, error);
    const Json *taken = campaign ? find_earlier(step, campaign, error) : NULL, *outputs = json_get(taken, "outputs");
    if (!taken || !copy_earlier(step, campaign, outputs, "rows", error) ||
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
    const char *tampering = find_tampering(step, taken, signature.state);
    if (tampering)
        step_refuse(step, tampering);
    const char *signer = !tampering && *signature.signer.text ? signature.signer.text : NULL;
    g_autoptr(Json) origin = describe_origin(step, signer, earlier->record);
    return write_record(step, earlier->rows, origin, error);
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
    return wording_figure(trunc(value), "count");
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
    table_cell(table, json_first(json_get(record, "untrusted")) ? "untrusted"
                      : json_bool(record, "calibrated")         ? "met"
                                                                : "not met");
}

/* An earlier campaign's record is kept even if it is forged, so it is held against its rows where they are. */
static void present_instance(View *view, Block *table, const Finished *instance, int64_t *unchecked)
{
    const char *rows = json_text(instance->files, "rows"), *record = json_text(instance->files, "record");
    bool has_rows = access(rows, F_OK) == 0;
    g_autoptr(GError) fault = NULL;
    g_autoptr(Calibration) calibration = has_rows ? calibration_verify(rows, record, &fault) : NULL;
    g_autoptr(Json) stated = has_rows ? NULL : stated_read(&calibration_document, record, &fault);
    if (fault)
        view_item(view, "%s: %s.", instance->id, fault->message);
    else
        add_row(table, instance->id, has_rows ? calibration->record : stated);
    *unchecked += stated != NULL;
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
    int64_t unchecked = 0;
    for (size_t i = 0; i < count; i++)
        present_instance(view, table, &instances[i], &unchecked);
    if (unchecked > 0)
        view_item(view, "Shown as recorded, since this copy lacks the raw rows: %s.",
                  format_plural(unchecked, "calibration").text);
    return true;
}

const Kind kind_calibrate = {
    .stage = &stage_calibrate,
    .help = "Runs a time step's subjects against identical twins, and probes the host.",
    .version = 1,
    .role = ROLE_REHEARSAL,
    .fields = calibrate_fields,
    .outputs = calibrate_outputs,
    .resolve = resolve_trust,
    .recheck = recheck,
    .present = present,
};
