#include "engine/base/clock.h"
#include "engine/campaign/entry.h"
#include "engine/campaign/render.h"

static void add_attribute(GString *page, const char *name, const char *value)
{
    g_string_append_printf(page, " %s=\"", name);
    render_markup(page, value ? value : "");
    g_string_append_c(page, '"');
}

/* A step's own time holds that of its figures. */
static double seconds_of(const Json *entry)
{
    return text_is(json_text(entry, "type"), ENTRY_STEP) ? fmax(json_number(entry, "value"), 0) / NS_PER_SECOND : 0;
}

static void add_totals(GString *page, const View *view)
{
    int counts[CASE_FAILED + 1] = { 0 };
    double seconds = 0;
    json_each (entry, view->entries) {
        counts[json_int(entry, "result")]++;
        seconds += seconds_of(entry);
    }
    add_attribute(page, "name", view->title);
    g_string_append_printf(page, " tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\" time=\"%.3f\">\n",
                           counts[CASE_PASSED] + counts[CASE_SKIPPED] + counts[CASE_FAILED], counts[CASE_FAILED],
                           counts[CASE_SKIPPED], seconds);
}

static void add_lines(GString *page, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        render_markup(page, *line);
        g_string_append(page, line[1] ? "\n" : "");
    }
}

static void add_case(GString *page, const char *suite, const Json *entry)
{
    static const char *const elements[] = {
        [CASE_PASSED] = "system-out", [CASE_SKIPPED] = "skipped", [CASE_FAILED] = "failure"
    };
    CaseResult result = (CaseResult)json_int(entry, "result");
    bool is_step = text_is(json_text(entry, "type"), ENTRY_STEP);
    g_autofree char *class = g_strconcat(suite, is_step ? NULL : ".", json_text(entry, "step"), NULL);
    add_attribute(g_string_append(page, "    <testcase"), "classname", class);
    add_attribute(page, "name", json_text(entry, "name"));
    g_string_append_printf(page, " time=\"%.3f\"><%s", seconds_of(entry), elements[result]);
    if (result != CASE_PASSED)
        add_attribute(page, "message", json_text(entry, "wording"));
    add_lines(g_string_append_c(page, '>'), json_text(entry, "wording"));
    if (json_has(entry, "log"))
        add_lines(g_string_append(page, "\n\n"), json_text(entry, "log"));
    g_string_append_printf(page, "</%s></testcase>\n", elements[result]);
}

static void add_properties(GString *page, const View *view)
{
    g_auto(EntryEvidence) evidence = entries_evidence(view);
    if (!evidence.classes)
        return;
    add_attribute(g_string_append(page, "    <properties><property name=\"evidence_class\""), "value",
                  evidence.classes);
    g_string_append_printf(page, "/><property name=\"claim_eligible\" value=\"%s\"/></properties>\n",
                           evidence.lacks_claims ? "false" : "true");
}

char *view_as_junit(const View *view)
{
    GString *page = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
    add_totals(page, view);
    add_totals(g_string_append(page, "  <testsuite"), view);
    add_properties(page, view);
    json_each (entry, view->entries)
        if (json_int(entry, "result") != CASE_NONE)
            add_case(page, view->title, entry);
    return g_string_free(g_string_append(page, "  </testsuite>\n</testsuites>\n"), false);
}
