#include "stages/replay_report.h"

#include "engine/base/files.h"
#include "engine/campaign/entry.h"
#include "stages/divergence.h"

enum {
    MAX_CASES_SHOWN = 50,
};

static const Field case_fields[] = {
    { "name", FIELD_TEXT, "The name of its folder.", .required = true },
    { "expected_status", FIELD_INT, "The recorded exit status.", .required = true },
    { "status", FIELD_INT, "That of this run; for a signal, 128 plus its number.", .required = true },
    { "golden_sha256", FIELD_DIGEST, "Null if there is no golden.", .required = true, .nullable = true },
    { "output_sha256", FIELD_DIGEST, "Null under a field set.", .required = true, .nullable = true },
    { "compared", FIELD_INT, "The values that were compared; a whole output is one.", .required = true },
    { "divergence", FIELD_OBJECT, "The first; null if the case matched.", .required = true, .nullable = true,
      .fields = divergence_fields },
    { 0 },
};

static const Field report_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "recorded", FIELD_BOOL, "Whether goldens were recorded instead of compared.", .required = true },
    { "field_set", FIELD_TEXT, "Its name; null if whole outputs were compared.", .required = true, .nullable = true },
    { "unused_paths", FIELD_LIST, "Paths to compare that select nothing in any case; known only if all matched.",
      .required = true, .element = &(const Field){ "path", FIELD_TEXT } },
    { "cases", FIELD_LIST, "In the byte order of their names.", .required = true,
      .element = &(const Field){ "case", FIELD_OBJECT, .fields = case_fields } },
    { 0 },
};

const Document replay_report_document = {
    .name = "replay-command",
    .help = "report.json, the outcome of each case of a replay/command step.",
    .version = 1,
    .value = &(const Field){ "report", FIELD_OBJECT, .fields = report_fields },
};

static char *describe_unused(const Json *path)
{
    return g_strdup_printf("the path '%s' selects nothing in any case, so nothing was compared by it",
                           path->valuestring);
}

GPtrArray *replay_report_faults(const Json *report)
{
    GPtrArray *faults = g_ptr_array_new_with_free_func(g_free);
    json_each (one, json_get(report, "cases")) {
        g_autofree char *text = json_has(one, "divergence") ? divergence_describe(json_get(one, "divergence")) : NULL;
        if (text)
            g_ptr_array_add(faults, g_strdup_printf("case '%s' diverges at %s", json_text(one, "name"), text));
    }
    json_each (path, json_get(report, "unused_paths"))
        g_ptr_array_add(faults, describe_unused(path));
    return faults;
}

static Json *read_report(const Finished *step, GError **error)
{
    const char *path = json_text(step->files, "report");
    if (!path)
        fail(error, "it has no report");
    return path ? document_read(&replay_report_document, path, error) : NULL;
}

static bool shows_a_match(const Json *report, const Json *one, const char *diverged)
{
    g_autofree char *kept = diverged ? g_build_filename(diverged, json_text(one, "name"), NULL) : NULL;
    return json_int(one, "status") == json_int(one, "expected_status") && json_has(one, "golden_sha256") &&
           (json_has(report, "field_set") ||
            text_is(json_text(one, "golden_sha256"), json_text(one, "output_sha256"))) &&
           !(kept && g_file_test(kept, G_FILE_TEST_EXISTS));
}

bool replay_report_recheck(const Finished *step, Findings *findings, GError **error)
{
    g_autoptr(Json) report = read_report(step, error);
    if (!report)
        return false;
    if (json_bool(report, "recorded") || !json_first(json_get(report, "cases"))) {
        g_ptr_array_add(findings->refusals,
                        g_strdup("it compared nothing; a step that records goldens cannot be judged"));
        return true;
    }
    json_each (one, json_get(report, "cases"))
        if (!json_has(one, "divergence") && !shows_a_match(report, one, json_text(step->files, "diverged")))
            return fail(error,
                        "the report says that case '%s' matched, but its digests, status or files show otherwise",
                        json_text(one, "name"));
    g_ptr_array_extend_and_steal(findings->refusals, replay_report_faults(report));
    return true;
}

static void add_divergences(View *view, const Json *report)
{
    static const char *const columns[] = { "where", "expected", "actual", "note" };
    Block *table = view_table(view);
    table_text_column(table, "case");
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        table_text_column(table, columns[i]);
    int shown = 0;
    json_each (one, json_get(report, "cases")) {
        const Json *divergence = json_get(one, "divergence");
        if (!json_has(one, "divergence") || ++shown > MAX_CASES_SHOWN)
            continue;
        table_cell(table, json_text(one, "name"));
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
            table_cell(table, cJSON_IsNull(json_get(divergence, columns[i])) ? "(nothing)"
                                                                             : json_text(divergence, columns[i]));
    }
    if (shown > MAX_CASES_SHOWN)
        view_paragraph(view, "%s more are in the step's report.", format_count(shown - MAX_CASES_SHOWN).text);
}

static void present_report(View *view, const Json *report)
{
    int64_t cases = 0, sound = 0, compared = 0;
    json_each (one, json_get(report, "cases")) {
        cases++;
        sound += !json_has(one, "divergence");
        compared += json_int(one, "compared");
    }
    ShortText of = format_short("%s of %s", format_count(sound).text, format_plural(cases, "case").text);
    if (json_bool(report, "recorded"))
        view_paragraph(view, "The goldens of %s were recorded; nothing was compared.", of.text);
    else if (json_has(report, "field_set"))
        view_paragraph(view, "%s matched, by %s of the field set '%s'.", of.text, format_plural(compared, "value").text,
                       json_text(report, "field_set"));
    else
        view_paragraph(view, "%s matched byte for byte.", of.text);
    json_each (path, json_get(report, "unused_paths")) {
        g_autofree char *text = describe_unused(path);
        view_item(view, "Mismatch: %s.", text);
    }
    if (sound < cases)
        add_divergences(view, report);
}

static void add_entries(View *view, const char *id, const Json *report)
{
    json_each (one, json_bool(report, "recorded") ? NULL : json_get(report, "cases")) {
        g_autofree char *text = json_has(one, "divergence") ? divergence_describe(json_get(one, "divergence")) : NULL;
        Entry entry = entry_new("case", id);
        entry.name = entry.cell = json_text(one, "name");
        entry.verdict = text ? "diverged" : "matched";
        entry.note = text;
        entry.wording = text ? text : entry.verdict;
        entry.result = text ? CASE_FAILED : CASE_PASSED;
        view_add_entry(view, &entry);
    }
}

bool replay_report_present(const Finished *instances, size_t count, View *view, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Json) report = read_report(&instances[i], error);
        if (!report)
            return false;
        view_heading(view, "%s", instances[i].id);
        present_report(view, report);
        add_entries(view, instances[i].id, report);
    }
    return true;
}
