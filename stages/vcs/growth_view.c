#include "stages/vcs/growth_view.h"

#include "stages/measure/judge/policy.h"
#include "stages/vcs/growth_charts.h"

#include <math.h>

enum {
    TIERS_PER_TABLE = 3,
    MAX_FINDINGS_SHOWN = 12,
};

typedef struct {
    const TierPair *pair;
    const Json *cell;
    Growth growth;
} Finding;

static ShortText format_times(double factor)
{
    if (factor >= 9.95)
        return format_short("%sx", format_count(llround(factor)).text);
    return format_short(factor >= 0.95 ? "%.1fx" : "%.2gx", factor);
}

static ShortText format_change(double factor)
{
    if (factor >= 1)
        return format_times(factor);
    ShortText inverse = format_times(1 / factor);
    return format_short("1/%.*s", (int)strlen(inverse.text) - 1, inverse.text);
}

/* "files 50x, refs 1/70" */
static char *list_factors(const TierPair *pair, AxisSet among)
{
    GString *text = g_string_new(NULL);
    for (SizeAxis axis = 0; axis < AXIS_COUNT; axis++)
        if (among >> axis & 1)
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", axis_name(axis),
                                   format_change(pair->factors[axis]).text);
    return g_string_free(text, false);
}

static AxisSet other_differences(const TierPair *pair)
{
    AxisSet others = pair->grown & ~(1U << pair->pushed);
    for (SizeAxis axis = 0; axis < AXIS_COUNT; axis++)
        others |= (AxisSet)(pair->factors[axis] <= 1 / GROWTH_NOTABLE) << axis;
    return others;
}

static void add_pairs(View *view, const TierPair *pairs, size_t count)
{
    Block *table = view_table(view);
    table_text_column(table, "tier");
    table_text_column(table, "against");
    table_text_column(table, "pushes");
    table_text_column(table, "and differs in");
    bool confounded = false;
    for (const TierPair *pair = pairs; pair < pairs + count; pair++) {
        g_autofree char *pushed = list_factors(pair, 1U << pair->pushed);
        g_autofree char *others = list_factors(pair, other_differences(pair));
        table_cell(table, pair->summary->string);
        table_cell(table, pair->base->string);
        table_cell(table, pushed);
        table_cell(table, others);
        confounded |= *others != '\0';
    }
    view_paragraph(view,
                   "Below, each time's factor and its exponent along an axis, where 1 is linear. These describe the "
                   "runs and are no claim.%s",
                   confounded ? " Where tiers differ in several axes at once, any of them may be the cause." : "");
}

static bool growth_like(const TierPair *pair, const Json *like, Growth *out_growth)
{
    return growth_of(pair, growth_find_cell(pair->summary, like), out_growth);
}

/* The greatest factor, up or down, among the pairs; 0 if none has one. */
static double greatest_change(const TierPair *pairs, size_t count, const Json *like)
{
    double greatest = 0;
    Growth growth;
    for (size_t i = 0; i < count; i++)
        if (growth_like(&pairs[i], like, &growth))
            greatest = fmax(greatest, fmax(growth.factor, 1 / growth.factor));
    return greatest;
}

static void add_growth_cell(Block *table, const TierPair *pair, const Json *like)
{
    Growth growth;
    if (!growth_like(pair, like, &growth))
        table_cell(table, format_short("%5s", "-").text);
    else if (growth.factor < GROWTH_NOTABLE)
        table_cell(table, format_short("%5s", format_times(growth.factor).text).text);
    else
        table_toned_cell(table,
                         format_short("%5s %s^%.2f%s", format_times(growth.factor).text, axis_name(growth.along),
                                      growth.exponent, growth.stands_out ? " !" : "")
                             .text,
                         growth.stands_out ? TONE_WARNING : TONE_NONE);
}

/* Each operation and subject that any of the tiers has, once. */
static GPtrArray *list_rows(const TierPair *pairs, size_t count, bool *out_several_subjects)
{
    GPtrArray *rows = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        json_each (cell, json_get(pairs[i].summary, "cells")) {
            bool is_new = greatest_change(pairs, count, cell) > 0;
            for (size_t j = 0; j < i; j++)
                is_new &= !growth_find_cell(pairs[j].summary, cell);
            if (is_new)
                g_ptr_array_add(rows, (void *)cell);
            *out_several_subjects |=
                is_new && !text_is(json_text(cell, "subject"), json_text(rows->pdata[0], "subject"));
        }
    }
    return rows;
}

static void add_matrix(View *view, const TierPair *pairs, size_t count)
{
    bool names_subjects = false;
    g_autoptr(GPtrArray) rows = list_rows(pairs, count, &names_subjects);
    Block *table = view_table(view);
    table_text_column(table, rows->len > 0 && !names_subjects ? json_text(rows->pdata[0], "subject") : "");
    table_text_column(table, "subject");
    for (size_t i = 0; i < count; i++)
        table_text_column(table, pairs[i].summary->string);
    int64_t steady = 0;
    for (guint row = 0; row < rows->len; row++) {
        if (greatest_change(pairs, count, rows->pdata[row]) < GROWTH_NOTABLE) {
            steady++;
            continue;
        }
        table_cell(table, json_text(rows->pdata[row], "cell"));
        table_cell(table, names_subjects ? json_text(rows->pdata[row], "subject") : NULL);
        for (size_t i = 0; i < count; i++)
            add_growth_cell(table, &pairs[i], rows->pdata[row]);
    }
    if (steady > 0)
        view_item(view, "Not listed: %s that stayed within %.1fx.", format_plural(steady, "cell").text, GROWTH_NOTABLE);
}

static int compare_excess(const void *a, const void *b)
{
    const Growth *first = &((const Finding *)a)->growth, *second = &((const Finding *)b)->growth;
    double difference = second->factor / second->linear - first->factor / first->linear;
    return (difference > 0) - (difference < 0);
}

static char *explain(const Finding *finding)
{
    g_autofree char *expected = list_factors(finding->pair, finding->growth.expected);
    g_autofree char *others = list_factors(finding->pair, finding->pair->grown & ~finding->growth.expected);
    if (!*expected)
        return g_strdup_printf("it should not depend on what grew (%s)", others);
    return g_strdup_printf(*others ? "faster than linear in %s, or else due to %s" : "faster than linear in %s%s",
                           expected, others);
}

static void add_findings(View *view, const TierPair *pairs, size_t count)
{
    g_autoptr(GArray) findings = g_array_new(false, false, sizeof(Finding));
    bool quiet = true;
    for (const TierPair *pair = pairs; pair < pairs + count; pair++) {
        quiet &= text_is(json_text(pair->summary, "evidence_class"), CLASS_QUIET);
        json_each (cell, json_get(pair->summary, "cells")) {
            Finding finding = { pair, cell };
            if (growth_of(pair, cell, &finding.growth) && finding.growth.stands_out)
                g_array_append_val(findings, finding);
        }
    }
    g_array_sort(findings, compare_excess);
    if (findings->len == 0)
        view_paragraph(view, "Beyond the spread of its runs, no operation grew faster than linearly, or along an axis "
                             "that it should not depend on.");
    else
        view_paragraph(view,
                       "What stands out (!), the worst first. The cause may also be a tier's dirty, ignored or merged "
                       "files, which count towards no axis%s.",
                       quiet ? "" : ", or other load on this host");
    for (guint i = 0; i < MIN(findings->len, MAX_FINDINGS_SHOWN); i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        g_autofree char *reason = explain(finding);
        view_item(view, "%s of %s takes %s as long on %s as on %s: %s.", json_text(finding->cell, "cell"),
                  json_text(finding->cell, "subject"), format_times(finding->growth.factor).text,
                  finding->pair->summary->string, finding->pair->base->string, reason);
    }
    if (findings->len > MAX_FINDINGS_SHOWN)
        view_item(view, "%u more are marked above.", findings->len - MAX_FINDINGS_SHOWN);
}

void growth_view_add(View *view, const Json *summaries)
{
    g_autofree TierPair *pairs = g_new(TierPair, json_length(summaries));
    size_t count = 0;
    json_each (summary, summaries)
        count += growth_pair(summary, summaries, &pairs[count]);
    if (count == 0)
        return;
    view_heading(view, "Growth across tiers");
    /* A page has it as its topic's title. */
    view_begin(view, TOPIC_GROWTH);
    growth_charts_add(view, summaries, pairs, count);
    add_pairs(view, pairs, count);
    for (size_t first = 0; first < count; first += TIERS_PER_TABLE)
        add_matrix(view, pairs + first, MIN(TIERS_PER_TABLE, count - first));
    add_findings(view, pairs, count);
}
