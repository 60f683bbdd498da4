#include "stages/vcs/growth_charts.h"

enum {
    MAX_CHARTS = 12,
    MAX_TIERS = 12,
};

typedef struct {
    const char *operation;
    bool stands_out;
    double factor;
} Candidate;

typedef struct {
    const TierPair *pairs;
    size_t count;
    GPtrArray *tiers; /* summaries, each after the one that it is set against */
} Tiers;

static const TierPair *pair_of(const Tiers *tiers, const Json *summary)
{
    for (size_t i = 0; i < tiers->count; i++)
        if (tiers->pairs[i].summary == summary)
            return &tiers->pairs[i];
    return NULL;
}

static void order_from(const Tiers *tiers, const Json *summary)
{
    g_ptr_array_add(tiers->tiers, (Json *)summary);
    for (size_t i = 0; i < tiers->count; i++)
        if (tiers->pairs[i].base == summary)
            order_from(tiers, tiers->pairs[i].summary);
}

static int compare_candidates(const void *a, const void *b)
{
    const Candidate *first = a, *second = b;
    if (first->stands_out != second->stands_out)
        return second->stands_out - first->stands_out;
    return (second->factor > first->factor) - (second->factor < first->factor);
}

/* An operation is there once for each subject and tier, the most striking first. */
static GArray *rank_operations(const Tiers *tiers)
{
    GArray *candidates = g_array_new(false, false, sizeof(Candidate));
    for (const TierPair *pair = tiers->pairs; pair < tiers->pairs + tiers->count; pair++) {
        json_each (cell, json_get(pair->summary, "cells")) {
            Growth growth;
            if (growth_of(pair, cell, &growth) && growth.factor >= GROWTH_NOTABLE)
                g_array_append_vals(candidates,
                                    &(Candidate){ json_text(cell, "cell"), growth.stands_out, growth.factor }, 1);
        }
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

static void add_line(Chart *chart, const Tiers *tiers, const Json *like)
{
    Line *line = chart_add_line(chart, json_text(like, "subject"));
    for (guint place = 0; place < tiers->tiers->len; place++) {
        const Json *cell = growth_find_cell(tiers->tiers->pdata[place], like);
        const TierPair *pair = pair_of(tiers, tiers->tiers->pdata[place]);
        Point point = { place, -1, json_number(cell, "median_ns"), json_number(cell, "min_ns"),
                        json_number(cell, "max_ns") };
        Growth growth;
        if (!(point.value > 0))
            continue;
        for (guint i = 0; pair && i < line->points->len; i++)
            if (tiers->tiers->pdata[line_point(line, i)->place] == pair->base)
                point.joins = (int)i;
        point.tone = pair && growth_of(pair, cell, &growth) && growth.stands_out ? TONE_BAD : TONE_NONE;
        g_array_append_val(line->points, point);
    }
}

static void add_chart(View *view, const Tiers *tiers, const char *operation)
{
    Chart *chart = view_chart(view, operation, QUANTITY_NS);
    chart->small = true;
    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    for (guint i = 0; i < tiers->tiers->len; i++) {
        const Json *summary = tiers->tiers->pdata[i];
        g_ptr_array_add(chart->places, g_strdup(summary->string));
        json_each (cell, json_get(summary, "cells")) {
            if (!text_is(json_text(cell, "cell"), operation) || !json_has(cell, "median_ns") ||
                names_contain(subjects, json_text(cell, "subject")))
                continue;
            g_ptr_array_add(subjects, (char *)json_text(cell, "subject"));
            add_line(chart, tiers, cell);
        }
    }
}

void growth_charts_add(View *view, const Json *summaries, const TierPair *pairs, size_t count)
{
    g_autoptr(GPtrArray) ordered = g_ptr_array_new();
    const Tiers tiers = { pairs, count, ordered };
    json_each (summary, summaries)
        if (!pair_of(&tiers, summary))
            order_from(&tiers, summary);
    g_autoptr(GArray) candidates = rank_operations(&tiers);
    g_autoptr(GPtrArray) drawn = g_ptr_array_new();
    for (guint i = 0; ordered->len <= MAX_TIERS && i < candidates->len && drawn->len < MAX_CHARTS; i++) {
        const char *operation = g_array_index(candidates, Candidate, i).operation;
        if (names_contain(drawn, operation))
            continue;
        g_ptr_array_add(drawn, (char *)operation);
        add_chart(view, &tiers, operation);
    }
    if (drawn->len > 0)
        view_legend(view, "Median times of the operations that grew most, on logarithmic axes. A line joins each tier "
                          "to its nearest smaller one, and a red dot grew faster than its operation has reason to.");
}
