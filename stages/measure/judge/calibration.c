#include "stages/measure/judge/calibration.h"

#include "engine/base/text.h"
#include "stages/measure/host/host.h"
#include "stages/measure/judge/stated.h"

static const Field floor_fields[] = {
    { "subject", FIELD_TEXT, "Its name.", .required = true },
    { "median_floor", FIELD_NUMBER, "Over its cells.", .required = true, .nullable = true },
    { "floors", FIELD_MAP, "By cell: how far it and its twin may be apart, as a share.", .required = true,
      .element = &(const Field){ "floor", FIELD_NUMBER, .nullable = true } },
    { 0 },
};

static const Field signer = { "key", FIELD_DIGEST, .nullable = true };

static const Field record_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "rows_sha256", FIELD_DIGEST, "The raw rows from which all else here follows.", .required = true },
    { "policy", FIELD_OBJECT, "The limits that were applied.", .required = true, .fields = policy_fields,
      .open = true },
    { "calibrated", FIELD_BOOL, "Whether the host met them, by rows that the run trusts.", .required = true },
    { "evidence_class", FIELD_CHOICE, "The best class that a run on this calibration can have.", .required = true,
      .choices = evidence_classes },
    { "reasons", FIELD_LIST, "Each limit that was not met.", .required = true,
      .element = &(const Field){ "reason", FIELD_TEXT } },
    { "host", FIELD_OBJECT, "Where it was measured.", .required = true, .fields = host_fields },
    { "runs", FIELD_INT, "Rounds of each cell.", .required = true },
    { "held_out_claims", FIELD_INT, "Identical pairs that were called different; null if the test could not fire.",
      .required = true, .nullable = true },
    { "peak_load_per_core", FIELD_NUMBER, "The most that others used of the processors.", .required = true,
      .nullable = true },
    { "flush_ns", FIELD_NUMBER, "The slower probe's median flush.", .required = true, .nullable = true },
    { "small_files_per_second", FIELD_NUMBER, "The slower probe's rate.", .required = true, .nullable = true },
    { "subjects", FIELD_LIST, "The floors of each subject that ran.", .required = true,
      .element = &(const Field){ "subject", FIELD_OBJECT, .fields = floor_fields } },
    { "signers", FIELD_LIST,
      "If the rows are an earlier campaign's: the key of each that has passed them on; null for an unsigned one.",
      .element = &signer },
    { "untrusted", FIELD_LIST, "Those of the signers that the run did not trust; with any, it is not calibrated.",
      .element = &signer },
    { 0 },
};

const Document calibration_document = {
    .name = "calibration",
    .help = "record.json, the record of a calibrate step.",
    .version = 1,
    .value = &(const Field){ "record", FIELD_OBJECT, .fields = record_fields },
};

int64_t calibration_rounds(const Json *policy, size_t pairs)
{
    return MAX(json_int(policy, "min_runs"), (int64_t)stats_held_out_rounds(pairs));
}

static void judge_floors(const Json *policy, const char *subject, Values floors, Json *reasons)
{
    double median = stats_median(floors), cell_limit = json_number(policy, "max_cell_floor");
    if (median > json_number(policy, "max_median_floor"))
        json_add_format(
            reasons, NULL,
            "Two identical copies of %s may differ by %s in the median cell; the policy asks for at most %s.", subject,
            format_percent(median).text, format_percent(json_number(policy, "max_median_floor")).text);
    size_t noisy = 0;
    for (size_t i = 0; i < floors.count; i++)
        noisy += floors.values[i] > cell_limit;
    double share_limit = fmax(json_number(policy, "max_noisy_cells"), 0);
    if (noisy > 0 && (double)noisy / (double)floors.count > share_limit)
        json_add_format(reasons, NULL,
                        "Two identical copies of %s may differ by more than %s in %zu of %s; the policy allows that in "
                        "%s of them.",
                        subject, format_percent(cell_limit).text, noisy,
                        format_plural((int64_t)floors.count, "cell").text, format_percent(share_limit).text);
}

static void add_subject(const Measurement *rows, size_t subject, const Json *policy, Json *subjects, Json *reasons)
{
    const char *name = name_at(rows->subjects, subject);
    g_autoptr(Json) by_cell = cJSON_CreateObject();
    g_autoptr(GArray) floors = g_array_new(false, false, sizeof(double));
    for (size_t cell = 0; cell < rows->cells->len; cell++) {
        const Entrant *entrant = measurement_entrant(rows, cell, subject);
        if (entrant->skip_reason)
            continue;
        double floor = expm1(entrant_floor(entrant, METRIC_WALL));
        json_add_number(by_cell, name_at(rows->cells, cell), floor);
        if (!isnan(floor))
            g_array_append_val(floors, floor);
    }
    if (!by_cell->child)
        return;
    Json *entry = json_add_object(subjects, NULL);
    json_add_text(entry, "subject", name);
    json_add_number(entry, "median_floor", stats_median(values_of(floors)));
    json_add(entry, "floors", g_steal_pointer(&by_cell));
    judge_floors(policy, name, values_of(floors), reasons);
}

static double count_held_out_claims(const Measurement *rows)
{
    size_t entrants = (size_t)rows->cells->len * rows->subjects->len, pairs = 0;
    for (size_t i = 0; i < entrants; i++)
        pairs += !rows->entrants[i].skip_reason;
    double claims = pairs > 0 ? 0 : NAN;
    for (size_t i = 0; i < entrants; i++) {
        const Entrant *entrant = &rows->entrants[i];
        Verdict verdict;
        if (entrant->skip_reason)
            continue;
        if (entrant->failure || !stats_held_out(series_values(&entrant->own, METRIC_WALL),
                                                series_values(&entrant->twin, METRIC_WALL), pairs, &verdict))
            return NAN;
        claims += verdict == VERDICT_FASTER || verdict == VERDICT_SLOWER;
    }
    return claims;
}

static void add_rounds(Json *record, const Measurement *rows, const Json *policy, Json *reasons)
{
    int64_t runs = json_int(rows->header, "runs");
    double claims = count_held_out_claims(rows);
    json_add_int(record, "runs", runs);
    json_add_number(record, "held_out_claims", claims);
    if (runs < json_int(policy, "min_runs"))
        json_add_format(reasons, NULL, "The calibration has %s; the policy asks for at least %s.",
                        format_plural(runs, "round").text, format_count(json_int(policy, "min_runs")).text);
    if (isnan(claims))
        json_add_text(reasons, NULL,
                      "The calibration has too few sound rounds to test identical copies against each other.");
    else if (claims > 0)
        json_add_format(reasons, NULL, "In %s of the calibration, one of two identical copies was called faster.",
                        format_plural((int64_t)claims, "cell").text);
}

static void add_probes(Json *record, const Measurement *rows)
{
    double load = NAN, flush_ns = NAN, files_per_second = NAN;
    json_each (probe, rows->probes) {
        load = fmax(load, json_number(probe, "load_per_core"));
        flush_ns = fmax(flush_ns, json_number(probe, "flush_ns"));
        files_per_second = fmin(files_per_second, json_number(probe, "small_files_per_second"));
    }
    for (guint i = 0; i < rows->loads->len; i++)
        load = fmax(load, g_array_index(rows->loads, double, i));
    json_add_number(record, "peak_load_per_core", load);
    json_add_number(record, "flush_ns", flush_ns);
    json_add_number(record, "small_files_per_second", files_per_second);
}

Json *calibration_derive(const Measurement *rows, const Json *policy)
{
    Json *record = document_new(&calibration_document);
    json_add_digest(record, "rows_sha256", &rows->digest);
    json_add_copy(record, "policy", policy);
    Json *reasons = json_add_array(record, "reasons");
    json_add_copy(record, "host", json_get(rows->header, "host"));
    policy_judge_host(policy, rows, "the calibration", reasons);
    add_probes(record, rows);
    add_rounds(record, rows, policy, reasons);
    Json *subjects = json_add_array(record, "subjects");
    for (size_t subject = 0; subject < rows->subjects->len; subject++)
        add_subject(rows, subject, policy, subjects, reasons);
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func(g_free);
    measurement_list_failures(rows, " during the calibration", failures);
    for (guint i = 0; i < failures->len; i++)
        json_add_text(reasons, NULL, failures->pdata[i]);
    json_add_bool(record, "calibrated", !reasons->child);
    json_add_text(record, "evidence_class", reasons->child ? CLASS_DEVELOPMENT : policy_class(policy));
    return record;
}

static void distrust(Json *record, const char *key)
{
    Json *reasons = (Json *)json_get(record, "reasons");
    if (key)
        json_add_format(reasons, NULL,
                        "The calibration comes from a campaign signed by the key %s, which is neither the runner's "
                        "nor in the gate's 'trust'.",
                        key);
    else
        json_add_text(reasons, NULL, "The calibration comes from a campaign that no signature vouches for.");
    cJSON_ReplaceItemInObjectCaseSensitive(record, "calibrated", cJSON_CreateFalse());
    cJSON_ReplaceItemInObjectCaseSensitive(record, "evidence_class", cJSON_CreateString(CLASS_DEVELOPMENT));
}

void calibration_add_origin(Json *record, const Json *origin)
{
    if (json_has(origin, "signers"))
        json_add_copy(record, "signers", json_get(origin, "signers"));
    if (json_has(origin, "untrusted"))
        json_add_copy(record, "untrusted", json_get(origin, "untrusted"));
    json_each (key, json_get(origin, "untrusted"))
        distrust(record, cJSON_GetStringValue(key));
}

void calibration_free(Calibration *calibration)
{
    g_clear_pointer(&calibration->rows, measurement_free);
    cJSON_Delete(calibration->record);
    g_free(calibration);
}

static bool verify(Calibration *calibration, const char *rows_path, const char *record_path, GError **error)
{
    if (!(calibration->rows = measurement_read(rows_path, error)))
        return fail_prefix(error, "the calibration's rows are not sound");
    if (!text_is(json_text(calibration->rows->header, "purpose"), "calibrate"))
        return fail(error, "the calibration's rows are those of a time step");
    g_autoptr(Json) stated = stated_read(&calibration_document, record_path, error);
    if (!stated)
        return fail_prefix(error, "the calibration's record is not sound");
    if (!text_is(json_text(stated, "rows_sha256"), digest_hex(&calibration->rows->digest).text))
        return fail(error, "the calibration's record is of other rows: it names %s, but its rows hash to %s",
                    json_text(stated, "rows_sha256"), digest_hex(&calibration->rows->digest).text);
    calibration->record = calibration_derive(calibration->rows, json_get(stated, "policy"));
    calibration_add_origin(calibration->record, stated);
    return stated_check(stated, calibration->record, error) ||
           fail_prefix(error, "the calibration's record does not follow from its rows");
}

Calibration *calibration_verify(const char *rows_path, const char *record_path, GError **error)
{
    g_autoptr(Calibration) calibration = g_new0(Calibration, 1);
    return verify(calibration, rows_path, record_path, error) ? g_steal_pointer(&calibration) : NULL;
}
