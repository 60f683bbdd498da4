#include "stages/measure/report/present_marks.h"

#include "stages/measure/loop/metric.h"
#include "stages/measure/report/wording.h"

/* How many times wider than the widest distribution a shared axis may be. */
#define WIDEST_AXIS 12

Tone verdict_tone(const Json *comparison, bool is_claim)
{
    const char *verdict = json_text(comparison, "verdict");
    if (!is_claim || text_is(verdict, "unresolved"))
        return TONE_MUTED;
    return text_is(verdict, "faster") ? TONE_GOOD : text_is(verdict, "slower") ? TONE_BAD : TONE_NONE;
}

Mark ratio_mark(const Json *comparison, bool is_claim)
{
    Interval ratio = wording_bounds(comparison);
    return (Mark){
        ratio.median,       ratio.low, ratio.high, json_number(comparison, "floor"), verdict_tone(comparison, is_claim),
        .hollow = !is_claim
    };
}

Mark distribution_mark(const Json *cell, double unit_ns)
{
    Mark mark = { json_number(cell, "median_ns") / unit_ns, json_number(cell, "min_ns") / unit_ns,
                  json_number(cell, "max_ns") / unit_ns };
    json_each (bin, json_get(cell, "histogram"))
        if (mark.bin_count < MARK_MAX_BINS)
            mark.bins[mark.bin_count++] = (float)bin->valuedouble;
    return mark;
}

bool distributions_share_axis(const Json *cells)
{
    double least = NAN, most = NAN, widest = 0;
    json_each (cell, cells) {
        if (!text_is(json_text(cell, "cell"), json_text(json_first(cells), "cell")))
            return false;
        least = fmin(least, json_number(cell, "min_ns"));
        most = fmax(most, json_number(cell, "max_ns"));
        widest = fmax(widest, log(json_number(cell, "max_ns") / json_number(cell, "min_ns")));
    }
    return log(most / least) <= WIDEST_AXIS * widest;
}

static Entry entry_of(const char *type, const char *step, const Json *summary, const Json *item)
{
    Entry entry = entry_new(type, step);
    entry.cell = json_text(item, "cell");
    entry.subject = json_text(item, "subject");
    entry.evidence_class = json_text(summary, "evidence_class");
    entry.claim_eligible = json_bool(summary, "claim_eligible");
    return entry;
}

static void set_estimate(Entry *entry, const Json *item)
{
    Interval bounds = wording_bounds(item);
    entry->value = bounds.median;
    entry->low = bounds.low;
    entry->high = bounds.high;
    entry->floor = json_number(item, "floor");
    entry->mde = json_number(item, "mde");
}

static Entry ratio_entry(const char *step, const Json *summary, const Json *comparison)
{
    Entry entry = entry_of(ENTRY_RATIO, step, summary, comparison);
    set_estimate(&entry, comparison);
    entry.baseline = json_text(comparison, "baseline");
    entry.metric = json_text(comparison, "metric");
    entry.verdict = json_text(comparison, "verdict");
    entry.note = json_text(comparison, "reason");
    entry.tone = verdict_tone(comparison, entry.claim_eligible);
    /* Only the gate fails a campaign for being slower. */
    entry.result = entry.tone == TONE_MUTED ? CASE_SKIPPED : CASE_PASSED;
    return entry;
}

static void add_ratio(View *view, const char *step, const Json *summary, const Json *comparison)
{
    Entry entry = ratio_entry(step, summary, comparison);
    g_autofree char *name = wording_name(comparison);
    g_autofree char *estimate = wording_estimate(comparison);
    g_autofree char *verdict = wording_verdict(comparison, entry.claim_eligible);
    bool unmarked = !entry.claim_eligible && text_is(entry.verdict, "unresolved");
    g_autofree char *wording = g_strconcat(verdict, unmarked ? " (no claim)" : "", "; ratio ", estimate, NULL);
    entry.name = name;
    entry.wording = wording;
    view_add_entry(view, &entry);
}

static void add_wall_time(View *view, Entry entry, const Json *cell)
{
    g_autofree char *name = wording_name(cell);
    g_autofree char *estimate = wording_estimate(cell);
    g_autofree char *wording = g_strconcat("median ", estimate, entry.claim_eligible ? NULL : " (no claim)", NULL);
    set_estimate(&entry, cell);
    entry.metric = standard_metrics[METRIC_WALL].name;
    entry.unit = standard_metrics[METRIC_WALL].unit;
    entry.result = json_has(cell, "skip_reason") ? CASE_SKIPPED : json_has(cell, "error") ? CASE_FAILED : CASE_PASSED;
    entry.note = json_text(cell, entry.result == CASE_SKIPPED ? "skip_reason" : "error");
    entry.name = name;
    entry.wording = entry.note ? entry.note : wording;
    view_add_entry(view, &entry);
}

static void add_figures(View *view, const char *step, const Json *summary, const Json *cell)
{
    static const char *const keys[] = { [METRIC_CPU] = "cpu_median_ns", [METRIC_MAX_RSS] = "max_rss_bytes" };
    Entry entry = entry_of("figure", step, summary, cell);
    entry.runs = json_number(cell, "runs");
    add_wall_time(view, entry, cell);
    for (size_t i = METRIC_CPU; entry.runs > 0 && i < STANDARD_METRICS; i++) {
        entry.metric = standard_metrics[i].name;
        entry.unit = standard_metrics[i].unit;
        entry.value = json_number(cell, keys[i]);
        view_add_entry(view, &entry);
    }
    json_each (figure, json_get(cell, "metrics")) {
        entry.metric = figure->string;
        entry.unit = json_text(json_find(json_get(summary, "metrics"), "name", figure->string), "unit");
        entry.runs = json_number(figure, "runs");
        entry.value = json_number(figure, "median");
        entry.note = json_bool(figure, "estimated") ? "estimated" : json_text(figure, "reason");
        view_add_entry(view, &entry);
    }
}

void summary_add_entries(View *view, const char *step, const Json *summary)
{
    json_each (comparison, json_get(summary, "comparisons"))
        add_ratio(view, step, summary, comparison);
    json_each (cell, json_get(summary, "cells"))
        add_figures(view, step, summary, cell);
    json_each (reason, json_get(summary, "reasons"))
        view_caveat(view, reason->valuestring);
    g_autofree char *host = wording_host(json_get(summary, "host"));
    view_host(view, host);
}
