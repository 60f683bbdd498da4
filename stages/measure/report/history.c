#include "stages/measure/report/history.h"

#include "stages/measure/report/change_point.h"
#include "stages/measure/report/footing.h"
#include "stages/measure/report/wording.h"

typedef struct {
    Json *json;    /* borrowed: its item of "series" */
    Json *footing; /* of its last point */
    int64_t segment;
    int64_t last_campaign; /* the number of its last point's */
} Series;

struct History {
    const HistoryRules *rules;
    Json *result, *series, *left_out;
    GHashTable *by_key; /* Series */
    int64_t campaigns, untrusted;
    int64_t last_confirmed; /* the number of the campaign, from 1 */
};

/* One time step of one campaign. */
typedef struct {
    const StepIndex *index;
    const Json *record, *step, *summary;
    Json *commits;
    Json *footings; /* by baseline, as they are needed */
} Night;

static void series_free(void *data)
{
    Series *series = data;
    cJSON_Delete(series->footing);
    g_free(series);
}

History *history_new(const char *name, const HistoryRules *rules)
{
    History *history = g_new(History, 1);
    Json *result = document_new(&history_document);
    json_add_text(result, "name", name);
    *history = (History){ rules, result };
    history->left_out = json_add_array(result, "left_out");
    history->series = json_add_array(result, "series");
    history->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, series_free);
    return history;
}

void history_free(History *history)
{
    g_hash_table_unref(history->by_key);
    cJSON_Delete(history->result);
    g_free(history);
}

static Series *find_series(History *history, const char *step, const Json *item)
{
    g_autofree char *place = wording_key(item);
    g_autofree char *key = g_strconcat(step, "\n", place, NULL);
    Series *series = g_hash_table_lookup(history->by_key, key);
    if (series)
        return series;
    series = g_new0(Series, 1);
    g_hash_table_insert(history->by_key, g_steal_pointer(&key), series);
    series->json = json_add_object(history->series, NULL);
    json_add_text(series->json, "step", step);
    static const char *const copied[] = { "cell", "subject", "baseline", "metric", "better" };
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        json_add_copy(series->json, copied[i], json_get(item, copied[i]));
    json_add_array(series->json, "suspects");
    json_add_array(series->json, "points");
    return series;
}

static const Json *footing_of(const Night *night, const char *baseline)
{
    const char *key = baseline ? baseline : "";
    const Json *known = json_get(night->footings, key);
    return known ? known
                 : json_add(night->footings, key, footing_new(night->index, night->step, night->summary, baseline));
}

/* Returns why a segment starts here, or NULL. */
static char *advance(const History *history, Series *series, const Json *footing)
{
    char *reason = series->footing ? footing_change(series->footing, footing, history->rules->fleet) : NULL;
    if (!reason && series->footing && series->last_campaign < history->last_confirmed)
        reason = g_strdup("confirmed change");
    series->segment += reason != NULL;
    series->last_campaign = history->campaigns;
    cJSON_Delete(series->footing);
    series->footing = cJSON_Duplicate(footing, true);
    return reason;
}

static void add_point(History *history, const Night *night, const Json *item)
{
    static const char *const of_ratio[] = { "ratio", "ci", "floor", "mde", "verdict", "reason", NULL };
    static const char *const of_time[] = { "median_ns", "ci_ns", "floor", NULL };
    if (!(wording_bounds(item).median > 0))
        return;
    Series *series = find_series(history, json_text(night->step, "id"), item);
    /* The summaries of version 0.2.0 may judge a metric twice. */
    if (series->last_campaign == history->campaigns)
        return;
    g_autofree char *reason = advance(history, series, footing_of(night, json_text(item, "baseline")));
    Json *point = json_add_object((Json *)json_get(series->json, "points"), NULL);
    json_add_text(point, "campaign", json_text(night->record, "id"));
    json_add_text(point, "started", json_text(night->record, "started"));
    json_add_text(point, "status", json_text(night->record, "status"));
    if (night->commits->child)
        json_add_copy(point, "commits", night->commits);
    json_add_int(point, "segment", series->segment);
    if (reason)
        json_add_text(point, "starts_segment", reason);
    for (const char *const *key = json_has(item, "baseline") ? of_ratio : of_time; *key; key++)
        json_add_copy(point, *key, json_get(item, *key));
    json_add_text(point, "evidence_class", json_text(night->summary, "evidence_class"));
    json_add_bool(point, "claim_eligible", json_bool(night->summary, "claim_eligible"));
}

/* A {revision, commit} for each commit that the step's inputs were made from, however indirectly. */
static Json *list_commits(const StepIndex *index, const Json *step)
{
    Json *commits = cJSON_CreateArray();
    g_autoptr(GPtrArray) lineage = step_index_lineage(index, step);
    for (guint i = 0; i < lineage->len; i++) {
        const Json *identity = json_get(lineage->pdata[i], "identity");
        const char *revision = json_text(json_get(identity, "fields"), "revision");
        const char *id = json_text(json_get(identity, "resolved"), "commit");
        if (!revision || !id || text_is(json_text(json_find(commits, "revision", revision), "commit"), id))
            continue;
        Json *commit = json_add_object(commits, NULL);
        json_add_text(commit, "revision", revision);
        json_add_text(commit, "commit", id);
    }
    return commits;
}

/* If this campaign is left out, the segment starts at the next. */
static void note_confirmed(History *history, const char *id)
{
    char *const *confirmed = history->rules->confirmed;
    if (confirmed && g_strv_contains((const char *const *)confirmed, id))
        history->last_confirmed = history->campaigns + 1;
}

void history_add(History *history, const Json *record, const Json *summaries, bool trusted)
{
    note_confirmed(history, json_text(record, "id"));
    history->campaigns++;
    history->untrusted += !trusted;
    g_auto(StepIndex) index;
    step_index_init(&index, record);
    const Json *summary = json_first(summaries);
    json_each (step, json_get(record, "steps")) {
        if (!summary || !text_is(summary->string, json_text(step, "id")))
            continue;
        g_autoptr(Json) footings = cJSON_CreateObject();
        g_autoptr(Json) commits = list_commits(&index, step);
        const Json *comparisons = json_get(summary, "comparisons");
        json_each (item, json_first(comparisons) ? comparisons : json_get(summary, "cells"))
            add_point(history, &(Night){ &index, record, step, summary, commits, footings }, item);
        summary = summary->next;
    }
}

void history_leave_out(History *history, const char *id, const char *reason)
{
    note_confirmed(history, id);
    Json *entry = json_add_object(history->left_out, NULL);
    json_add_text(entry, "campaign", id);
    json_add_text(entry, "reason", reason);
}

static void add_suspects(const Json *series, const GPtrArray *points, const GArray *log_ratios)
{
    g_autoptr(GArray) tests = change_points((Values){ &g_array_index(log_ratios, double, 0), log_ratios->len });
    for (guint i = 0; i < tests->len; i++) {
        const ChangeTest *test = &g_array_index(tests, ChangeTest, i);
        Json *suspect = json_add_object((Json *)json_get(series, "suspects"), NULL);
        json_add_text(suspect, "before", json_text(points->pdata[test->first - 1], "campaign"));
        json_add_text(suspect, "campaign", json_text(points->pdata[test->first], "campaign"));
        json_add_text(suspect, "started", json_text(points->pdata[test->first], "started"));
        json_add_number(suspect, "shift", exp(test->shift));
        json_add_number(suspect, "u", test->larger);
        json_add_bool(suspect, "worse", (test->shift > 0) != text_is(json_text(series, "better"), "higher"));
    }
}

static void search_series(const Json *series)
{
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    g_autoptr(GArray) log_ratios = g_array_new(false, false, sizeof(double));
    json_each (point, json_get(series, "points")) {
        g_ptr_array_add(points, (Json *)point);
        g_array_append_vals(log_ratios, &(double){ log(json_number(point, "ratio")) }, 1);
        if (point->next && !json_has(point->next, "starts_segment"))
            continue;
        add_suspects(series, points, log_ratios);
        g_ptr_array_set_size(points, 0);
        g_array_set_size(log_ratios, 0);
    }
}

const Json *history_finish(History *history)
{
    json_add_int(history->result, "campaigns", history->campaigns);
    json_add_int(history->result, "untrusted", history->untrusted);
    /* A time has no reference that would cancel the host's drift, which alone raises suspects all year. */
    json_each (series, history->series)
        if (json_has(series, "baseline"))
            search_series(series);
    return history->result;
}
