/* difference_view: a difference for people. */
#include "engine/campaign/difference.h"

#include <math.h>

enum {
    MAX_STEPS_SHOWN = 40,
    MAX_CHANGES_SHOWN = 20,
};

static void add_side(Block *table, const char *label, const Json *side)
{
    g_autofree char *name = g_strconcat(json_text(side, "name"), "/", json_text(side, "id"), NULL);
    table_cell(table, label);
    table_cell(table, name);
    table_cell(table, json_text(side, "status"));
}

static void add_verdict(View *view, const Json *difference)
{
    int64_t steps = json_int(difference, "unchanged_steps"), differing = 0, figures = 0, agreeing = 0, unresolved = 0;
    json_each (step, json_get(difference, "steps")) {
        steps++;
        differing += !json_bool(step, "agrees");
        json_each (result, json_get(step, "results")) {
            figures++;
            agreeing += text_is(json_text(result, "outcome"), "agrees");
            unresolved += text_is(json_text(result, "outcome"), "unresolved");
        }
    }
    g_autofree char *verdict = g_strdup_printf("The campaigns differ in %s of %s", format_count(differing).text,
                                               format_plural(steps, "step").text);
    g_autofree char *doubt = g_strdup_printf("The campaigns agree, but %s had too few rounds to compare",
                                             format_plural(unresolved, "figure").text);
    view_banner(view, differing + unresolved > 0 ? TONE_WARNING : TONE_GOOD,
                differing > 0    ? verdict
                : unresolved > 0 ? doubt
                                 : "The campaigns agree");
    Block *table = view_table(view);
    for (int i = 0; i < 3; i++)
        table_text_column(table, "");
    add_side(table, "before", json_get(difference, "before"));
    add_side(table, "after", json_get(difference, "after"));
    view_paragraph(view, "Equal: %s. Agreeing by their intervals: %s of %s.",
                   format_plural(json_int(difference, "equal_outputs"), "deterministic output").text,
                   format_count(agreeing).text, format_plural(figures, "measured figure").text);
}

static void add_changes(View *view, const Json *changes)
{
    int shown = 0;
    json_each (change, changes)
        if (shown++ < MAX_CHANGES_SHOWN)
            view_item(view, "%s", json_text(change, "text"));
    if (shown > MAX_CHANGES_SHOWN)
        view_item(view, "%d more are in the JSON", shown - MAX_CHANGES_SHOWN);
}

static void add_result(Block *table, const Json *result)
{
    const Json *before = json_get(result, "before"), *after = json_get(result, "after");
    double change = json_number(after, "value") / json_number(before, "value") - 1;
    const char *outcome = json_text(result, "outcome");
    bool unclaimed = !json_bool(result, "claim_eligible") && !text_is(outcome, "unresolved");
    table_cell(table, json_text(result, "name"));
    table_cell(table, json_has(result, "before") ? json_text(before, "text") : "-");
    table_cell(table, json_has(result, "after") ? json_text(after, "text") : "-");
    table_cell(table, isfinite(change) ? format_short("%+.1f%%", change * 100).text : NULL);
    table_toned_cell(table, format_short("%s%s", outcome, unclaimed ? " (no claim)" : "").text,
                     text_is(outcome, "differs") ? TONE_WARNING : TONE_NONE);
}

static void add_step(View *view, const Json *step)
{
    view_heading(view, "%s: %s", json_text(step, "id"), json_bool(step, "agrees") ? "no disagreement" : "differs");
    add_changes(view, json_get(step, "changes"));
    if (!json_first(json_get(step, "results")))
        return;
    Block *table = view_table(view);
    table_text_column(table, "figure");
    table_text_column(table, "before");
    table_text_column(table, "after");
    table_number_column(table, "change");
    table_text_column(table, "outcome");
    json_each (result, json_get(step, "results"))
        add_result(table, result);
}

/* Those that differ get room first. */
static void add_steps(View *view, const Json *steps)
{
    int differing = 0, left_out = 0;
    json_each (step, steps)
        differing += !json_bool(step, "agrees");
    int room[] = { [false] = MAX_STEPS_SHOWN, [true] = MAX_STEPS_SHOWN - differing };
    json_each (step, steps) {
        if (room[json_bool(step, "agrees")]-- > 0)
            add_step(view, step);
        else
            left_out++;
    }
    if (left_out > 0)
        view_paragraph(view, "The JSON has %s.", format_plural(left_out, "more step").text);
}

View *difference_view(const Json *difference)
{
    View *view = view_new();
    view->title = g_strdup(json_text(json_get(difference, "after"), "name"));
    add_verdict(view, difference);
    if (cJSON_IsFalse(json_get(difference, "same_host")))
        view_paragraph(view, "They were measured on different hosts, so only ratios are compared.");
    add_changes(view, json_get(difference, "changes"));
    add_steps(view, json_get(difference, "steps"));
    return view;
}
