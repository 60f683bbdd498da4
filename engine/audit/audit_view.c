#include "engine/audit/audit.h"

enum {
    MAX_PROBLEMS_SHOWN = 100,
    MAX_UNCHECKED_SHOWN = 15,
    SHOWN_DIGITS = 16,
};

char *audit_describe_item(const Json *item)
{
    const char *id = json_text(item, "step");
    return g_strconcat(id ? id : "", id ? ": " : "", json_text(item, "text"), NULL);
}

static void add_items(View *view, const char *title, const Json *items, int most)
{
    int count = 0;
    /* What concerns the whole campaign comes first, so that no flood of steps can hide it. */
    for (int of_steps = false; of_steps <= true; of_steps++) {
        json_each (item, items) {
            if (json_has(item, "step") != of_steps)
                continue;
            if (count++ == 0)
                view_heading(view, "%s", title);
            g_autofree char *text = count <= most ? audit_describe_item(item) : NULL;
            if (text)
                view_item(view, "%s", text);
        }
    }
    if (count > most)
        view_item(view, "and %s more, which --json lists", format_count(count - most).text);
}

static void add_row(Block *table, const char *step, const char *part, const char *name, const char *digest,
                    const char *detail)
{
    table_cell(table, step);
    table_cell(table, part);
    table_cell(table, name);
    table_cell(table, digest ? format_short("%.*s", SHOWN_DIGITS, digest).text : NULL);
    table_cell(table, detail);
}

static void add_values(Block *table, const char *part, const Json *values)
{
    json_each (value, values) {
        g_autofree char *text = json_print(value, JSON_LINE);
        add_row(table, NULL, part, value->string, NULL, text);
    }
}

static void add_ancestor(Block *table, const Json *step)
{
    const Json *identity = json_get(step, "identity");
    add_row(table, json_text(step, "id"), "key", json_text(identity, "kind"), json_text(step, "key"),
            text_is(json_text(step, "state"), "cached") ? "reused from an earlier run" : json_text(step, "state"));
    json_each (output, json_get(step, "outputs"))
        add_row(table, NULL, "output", output->string, json_text(output, "sha256"), json_text(output, "path"));
    json_each (input, json_get(identity, "inputs")) {
        const char *from = input->string ? json_text(json_get(step, "from"), input->string) : NULL;
        add_row(table, NULL, from ? "input" : "source", input->string, json_text(input, "sha256"),
                from ? from : json_text(input, "file"));
    }
    json_each (program, json_get(identity, "programs"))
        add_row(table, NULL, "program", program->string, cJSON_GetStringValue(program), NULL);
    add_values(table, "var", json_get(identity, "vars"));
    if (cJSON_IsString(json_get(identity, "resolved")))
        add_row(table, NULL, "resolved", NULL, NULL, json_text(identity, "resolved"));
    add_values(table, "resolved", json_get(identity, "resolved"));
}

static void add_lineage(View *view, const Json *lineage)
{
    static const char *const titles[] = { "step", "part", "name", "sha256", "detail" };
    view_heading(view, "Lineage");
    Block *table = view_table(view);
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_text_column(table, titles[i]);
    json_each (step, lineage)
        add_ancestor(table, step);
}

static void add_counts(View *view, const Json *checked)
{
    view_paragraph(view, "Checked: %s (%s), %s, %s, %s and %s.", format_plural(json_int(checked, "files"), "file").text,
                   format_bytes(json_number(checked, "bytes")).text,
                   format_plural(json_int(checked, "keys"), "key").text,
                   format_plural(json_int(checked, "pins"), "pin").text,
                   format_plural(json_int(checked, "results"), "result").text,
                   format_plural(json_int(checked, "verdicts"), "verdict").text);
}

View *audit_view(const Json *findings)
{
    View *view = view_new();
    view_heading(view, "Audit %s: %s", json_bool(findings, "passed") ? "passed" : "refused",
                 json_text(findings, "campaign"));
    if (json_has(findings, "signer"))
        view_paragraph(view, "Signed by the %s key %s.", json_text(findings, "signature"),
                       json_text(findings, "signer"));
    if (json_has(findings, "checked"))
        add_counts(view, json_get(findings, "checked"));
    if (json_bool(findings, "passed") && !text_is(json_text(findings, "status"), "ok"))
        view_paragraph(view, "It is a true record of a campaign whose status is '%s'.", json_text(findings, "status"));
    add_items(view, "Problems", json_get(findings, "problems"), MAX_PROBLEMS_SHOWN);
    add_items(view, "Not checked", json_get(findings, "unchecked"), MAX_UNCHECKED_SHOWN);
    if (json_has(findings, "lineage"))
        add_lineage(view, json_get(findings, "lineage"));
    return view;
}
