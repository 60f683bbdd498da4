#include "stages/cbst/report.h"

#include "stages/cbst/replay/counters.h"
#include "stages/cbst/shrink/shrink.h"

#include <inttypes.h>

enum {
    MAX_SHOWN_PER_FIELD = 3,
    MAX_SHOWN_TREES = 20, /* of a trace, as is the next */
    MAX_LATER_PLACES = 6,
};

static const Field mismatch_fields[] = {
    { "op_index", FIELD_INT, "The operation, counted from 0 in the trace; outside one, the next.", .required = true },
    { "op", FIELD_TEXT, "Its name; null outside an operation.", .required = true, .nullable = true },
    { "seq", FIELD_INT, "Its record's number, or -1.", .required = true, .min = -1 },
    { "tree", FIELD_INT, "The tree's id, or 0.", .required = true },
    { "tree_op", FIELD_INT, "The operation, counted from 0 in its tree; or -1.", .required = true, .min = -1 },
    { "dataset", FIELD_TEXT, "The tree's name, if known.", .required = true, .nullable = true },
    { "field", FIELD_TEXT, "What differs.", .required = true },
    { "key", FIELD_INT, "The key whose field it is, or -1.", .required = true, .min = INT32_MIN },
    { "expected", FIELD_TEXT, "The trace's value.", .required = true },
    { "actual", FIELD_TEXT, "The store's value, or what went wrong.", .required = true },
    { 0 },
};

static const Field tree_fields[] = {
    { "tree", FIELD_INT, "Its id.", .required = true },
    { "dataset", FIELD_TEXT, "Its name.", .required = true },
    { "verdict", FIELD_CHOICE, "`damaged`: the trace contradicts itself about it.", .required = true,
      .choices = tree_verdicts },
    { "reason", FIELD_TEXT, "Why it is unreplayable.", .required = true, .nullable = true },
    { "ops", FIELD_INT, "Its operations.", .required = true },
    { "compared", FIELD_INT, "Those that were compared.", .required = true },
    { "unreplayable", FIELD_INT, "Those that could not be.", .required = true },
    { 0 },
};

static const Field trace_fields[] = {
    { "path", FIELD_TEXT, "The trace.", .required = true },
    { "policy", FIELD_TEXT, "The store's policy; null if it never came to one.", .required = true, .nullable = true },
    COUNTER_FIELDS,
    { "mismatches", FIELD_LIST, "Each tree's first divergence, with up to 100 keys a field, and every other failure.",
      .required = true, .element = &(const Field){ "mismatch", FIELD_OBJECT, .fields = mismatch_fields } },
    { "trees", FIELD_LIST, "Every tree; after a crash, those that had ended.", .required = true,
      .element = &(const Field){ "tree", FIELD_OBJECT, .fields = tree_fields } },
    { "shrunk", FIELD_OBJECT, "A small trace that shows its first divergence.", .fields = shrunk_fields },
    { "not_shrunk", FIELD_TEXT, "Why its first divergence has none." },
    { 0 },
};

static const Field report_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "passed", FIELD_BOOL, "Whether there is no mismatch.", .required = true },
    { "store", FIELD_TEXT, "The store's name, or that of its library.", .required = true },
    { "store_sha256", FIELD_DIGEST, "The digest of its library.", .required = true },
    { "fields", FIELD_TEXT, "The field set.", .required = true },
    { "read", FIELD_CHOICE, "How much of a tree was read after each operation.", .required = true,
      .choices = (const char *const[]){ "all", "touched", NULL } },
    { "totals", FIELD_OBJECT, "The sums over the traces.", .required = true, .fields = counter_fields },
    { "traces", FIELD_LIST, "Each trace.", .required = true,
      .element = &(const Field){ "trace", FIELD_OBJECT, .fields = trace_fields } },
    { 0 },
};

const Document cbst_report_document = {
    .name = "replay-cbst",
    .help = "The `report` of replay/cbst, and what `engine replay --json` prints.",
    .version = 1,
    .value = &(const Field){ "report", FIELD_OBJECT, .fields = report_fields },
};

static int64_t sum_of(const Json *items, const char *member)
{
    uint64_t sum = 0;
    json_each (item, items)
        sum += (uint64_t)json_int(item, member);
    return (int64_t)sum;
}

static const Json *first_failed(const Json *traces)
{
    json_each (trace, traces)
        if (json_first(json_get(trace, "mismatches")))
            return trace;
    return NULL;
}

Json *cbst_report_new(ReportHead head, Json *traces)
{
    int64_t totals[COUNTER_COUNT];
    for (int i = 0; i < COUNTER_COUNT; i++)
        totals[i] = sum_of(traces, counter_fields[i].name);
    Json *report = document_new(&cbst_report_document);
    json_add_bool(report, "passed", !first_failed(traces));
    json_add_text(report, "store", head.store);
    json_add_text(report, "store_sha256", head.store_sha256);
    json_add_text(report, "fields", head.fields);
    json_add_text(report, "read", head.touched_only ? "touched" : "all");
    counters_add_to(json_add_object(report, "totals"), totals);
    json_add(report, "traces", traces);
    return report;
}

/* Some failures are no pair of values: the trace's or the store's own words say all. */
static char *describe_difference(const Json *mismatch)
{
    const char *field = json_text(mismatch, "field"), *actual = json_text(mismatch, "actual");
    if (g_strv_contains((const char *[]){ "trace", "store", "unreplayable", "pre.matches", NULL }, field))
        return g_strdup_printf("%s: %s", field, actual);
    int64_t key = json_int(mismatch, "key");
    ShortText of = key == -1 ? (ShortText){ 0 } : format_short(" of key %" PRId64, key);
    if (text_is(field, "unreported_change"))
        return g_strdup_printf("%s%s: %s", field, of.text, actual);
    return g_strdup_printf("%s%s: trace %s, store %s", field, of.text, json_text(mismatch, "expected"), actual);
}

static char *describe_place(const Json *mismatch)
{
    GString *text = g_string_new(NULL);
    if (json_has(mismatch, "op"))
        g_string_append_printf(text, "op %" PRId64 " (%s)", json_int(mismatch, "op_index"), json_text(mismatch, "op"));
    else
        g_string_append_printf(text, "after %s", format_plural(json_int(mismatch, "op_index"), "op").text);
    if (json_int(mismatch, "tree") != 0)
        g_string_append_printf(text, ", tree %" PRId64, json_int(mismatch, "tree"));
    if (json_has(mismatch, "dataset"))
        g_string_append_printf(text, " '%s'", json_text(mismatch, "dataset"));
    return g_string_free(text, false);
}

static char *describe_briefly(const Json *mismatch, int64_t more)
{
    g_autofree char *place = describe_place(mismatch);
    g_autofree char *difference = describe_difference(mismatch);
    return g_strdup_printf("%s: %s%s", place, difference,
                           more > 0 ? format_short(" (and %s more)", format_count(more).text).text : "");
}

static char *describe_first(const Json *trace)
{
    g_autofree char *first =
        describe_briefly(json_first(json_get(trace, "mismatches")), json_int(trace, "mismatch_count") - 1);
    return g_strdup_printf("%s, %s", json_text(trace, "path"), first);
}

char *cbst_report_complaint(const Json *report)
{
    const Json *trace = first_failed(json_get(report, "traces"));
    return trace ? describe_first(trace) : NULL;
}

static const char *const counter_titles[COUNTER_COUNT] = { "ops",        "compared",       "unreplayable",
                                                           "keys",       "hash-only rows", "mappings",
                                                           "exceptions", "growths",        "compactions",
                                                           "mismatches" };

static void present_counters(const Json *report, View *view)
{
    Block *table = view_table(view);
    table_text_column(table, "trace");
    table_text_column(table, "policy");
    for (int i = 0; i < COUNTER_COUNT; i++)
        table_number_column(table, counter_titles[i]);
    json_each (trace, json_get(report, "traces")) {
        table_cell(table, json_text(trace, "path"));
        table_cell(table, json_text(trace, "policy"));
        for (int i = 0; i < COUNTER_COUNT; i++) {
            const char *name = counter_fields[i].name;
            bool shown = i <= COUNT_COMPARED || i == COUNT_MISMATCHES || json_int(json_get(report, "totals"), name) > 0;
            table_cell(table, shown ? format_count(json_int(trace, name)).text : NULL);
        }
    }
}

static bool same_place(const Json *a, const Json *b)
{
    return json_int(a, "op_index") == json_int(b, "op_index") && json_int(a, "tree") == json_int(b, "tree");
}

static const Json *next_place(const Json *first, int64_t *out_count)
{
    const Json *mismatch = first;
    for (*out_count = 0; mismatch && same_place(mismatch, first); mismatch = mismatch->next)
        ++*out_count;
    return mismatch;
}

static void present_difference(const Json *mismatch, const char *lead, View *view)
{
    g_autofree char *difference = describe_difference(mismatch);
    view_item(view, "%s%s", lead, difference);
}

static void present_first_place(const Json *trace, const Json *first, View *view)
{
    g_autofree char *place = describe_place(first);
    view_paragraph(view, "%s, %s:", json_text(trace, "path"), place);
    g_autoptr(GHashTable) by_field = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t shown = 0, hidden = 0;
    for (const Json *mismatch = first; mismatch && same_place(mismatch, first); mismatch = mismatch->next) {
        const char *field = json_text(mismatch, "field");
        int seen = GPOINTER_TO_INT(g_hash_table_lookup(by_field, field));
        g_hash_table_insert(by_field, (void *)field, GINT_TO_POINTER(seen + 1));
        if (seen < MAX_SHOWN_PER_FIELD)
            present_difference(mismatch, "", view);
        ++*(seen < MAX_SHOWN_PER_FIELD ? &shown : &hidden);
    }
    if (hidden > 0)
        view_item(view, "%s more in this trace", format_count(json_int(trace, "mismatch_count") - shown).text);
}

/* They mostly have the cause of the first, so each gets a line. What ended the replay is never left out. */
static void present_later_places(const Json *trace, const Json *first, View *view)
{
    int64_t count, places = 0, hidden = 0;
    const Json *mismatch = next_place(first, &count);
    if (mismatch)
        view_paragraph(view, "Later in %s:", json_text(trace, "path"));
    for (const Json *next; mismatch; mismatch = next) {
        next = next_place(mismatch, &count);
        if (++places > MAX_LATER_PLACES && next) {
            hidden++;
            continue;
        }
        if (hidden > 0)
            view_item(view, "%s, which the JSON report lists", format_plural(hidden, "more place").text);
        g_autofree char *line = describe_briefly(mismatch, count - 1);
        view_item(view, "%s", line);
    }
}

static void present_findings(const Json *trace, View *view)
{
    const Json *first = json_first(json_get(trace, "mismatches")), *shrunk = json_get(trace, "shrunk");
    if (first) {
        present_first_place(trace, first, view);
        present_later_places(trace, first, view);
    }
    shrink_present(trace, view);
    if (json_has(shrunk, "actual") && json_has(shrunk, "expected"))
        present_difference(shrunk, "and then ", view);
    int unreplayable = 0;
    json_each (tree, json_get(trace, "trees"))
        if (json_int(tree, "unreplayable") > 0 && unreplayable++ < MAX_SHOWN_TREES)
            view_paragraph(view, "%s, tree %" PRId64 " '%s': %s not replayed, the first because %s.",
                           json_text(trace, "path"), json_int(tree, "tree"), json_text(tree, "dataset"),
                           format_plural(json_int(tree, "unreplayable"), "op").text,
                           json_has(tree, "reason") ? json_text(tree, "reason") : "no reason is given");
}

static void present_verdict(const Json *report, View *view)
{
    const Json *traces = json_get(report, "traces");
    int failed = 0;
    json_each (trace, traces)
        failed += json_first(json_get(trace, "mismatches")) != NULL;
    ShortText all = format_plural(json_length(traces), "trace");
    ShortText verdict =
        failed ? format_short("%d of %s failed", failed, all.text) : format_short("No mismatch in %s", all.text);
    view_paragraph(view, "%s: %s of %s ops compared on the store %s, field set %s.", verdict.text,
                   format_count(sum_of(traces, "compared")).text, format_count(sum_of(traces, "ops")).text,
                   json_text(report, "store"), json_text(report, "fields"));
}

void cbst_report_present(const Json *report, const char *step, View *view)
{
    bool shrunk = false;
    present_counters(report, view);
    json_each (trace, json_get(report, "traces")) {
        present_findings(trace, view);
        shrunk |= json_has(trace, "shrunk");
    }
    if (shrunk && step)
        view_paragraph(view, "The campaign holds that folder: engine get CAMPAIGN '%s.shrunk' -o shrunk", step);
    present_verdict(report, view);
}

static void present_totals(const Json *reports, View *view)
{
    static const Counter shown[] = { COUNT_OPS, COUNT_COMPARED, COUNT_KEYS_COMPARED, COUNT_MISMATCHES };
    Block *table = view_table(view);
    table_text_column(table, "step");
    table_text_column(table, "store");
    table_text_column(table, "fields");
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        table_number_column(table, counter_titles[shown[i]]);
    json_each (report, reports) {
        table_cell(table, report->string);
        table_cell(table, json_text(report, "store"));
        table_cell(table, json_text(report, "fields"));
        for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
            table_cell(table, format_count(json_int(json_get(report, "totals"), counter_fields[shown[i]].name)).text);
    }
}

/* In a matrix, a single trace that agrees throughout gets only its row. */
bool cbst_reports_present(const Finished *instances, size_t count, View *view, GError **error)
{
    g_autoptr(Json) reports = cJSON_CreateObject();
    for (size_t i = 0; i < count; i++) {
        Json *report = document_read(&cbst_report_document, json_text(instances[i].files, "report"), error);
        if (!report)
            return false;
        json_add(reports, instances[i].id, report);
    }
    if (count > 1)
        present_totals(reports, view);
    json_each (report, reports) {
        const Json *traces = json_get(report, "traces");
        if (count > 1 && json_length(traces) == 1 && !first_failed(traces) && !sum_of(traces, "unreplayable"))
            continue;
        view_heading(view, "%s", report->string);
        cbst_report_present(report, report->string, view);
    }
    return true;
}

/* Of a trace without mismatches: every operation is accounted for, by a tree that did not fail. */
static bool adds_up(const Json *trace)
{
    const Json *trees = json_get(trace, "trees");
    json_each (tree, trees) {
        bool excused = json_int(tree, "unreplayable") > 0;
        if (!text_is(json_text(tree, "verdict"), excused ? "unreplayable" : "agrees") ||
            json_number(tree, "compared") + json_number(tree, "unreplayable") != json_number(tree, "ops"))
            return false;
    }
    for (int i = COUNT_OPS; i <= COUNT_UNREPLAYABLE; i++)
        if (sum_of(trees, counter_fields[i].name) != json_int(trace, counter_fields[i].name))
            return false;
    return json_int(trace, "mismatch_count") == 0;
}

bool cbst_report_recheck(const Finished *step, Findings *findings, GError **error)
{
    g_autoptr(Json) report = document_read(&cbst_report_document, json_text(step->files, "report"), error);
    if (!report)
        return false;
    const Json *traces = json_get(report, "traces");
    json_each (trace, traces) {
        if (json_first(json_get(trace, "mismatches")))
            g_ptr_array_add(findings->refusals, describe_first(trace));
        else if (!adds_up(trace))
            return fail(error, "%s has no mismatch, but its trees do not account for that", json_text(trace, "path"));
    }
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (sum_of(traces, counter_fields[i].name) != json_int(json_get(report, "totals"), counter_fields[i].name))
            return fail(error, "the report's total of '%s' is not that of its traces", counter_fields[i].name);
    if (json_bool(report, "passed") == (first_failed(traces) != NULL))
        return fail(error, "the report's 'passed' does not follow from its mismatches");
    if (!first_failed(traces) && json_first(traces) && sum_of(traces, "compared") == 0)
        g_ptr_array_add(findings->refusals, g_strdup("its traces hold no operation that could be compared"));
    return json_first(traces) || fail(error, "the report has no trace");
}
