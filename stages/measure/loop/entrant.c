#include "stages/measure/loop/entrant.h"

#include "engine/base/text.h"
#include "stages/measure/loop/metric.h"

enum {
    MAX_SET_MEMBERS = 256,
    MAX_STAMP_VALUES = 8,
};

static Series series_new(size_t metric_count)
{
    Series series = { g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref) };
    for (size_t i = 0; i < metric_count; i++)
        g_ptr_array_add(series.columns, g_array_new(false, false, sizeof(double)));
    return series;
}

void entrant_init(Entrant *entrant, size_t metric_count)
{
    *entrant = (Entrant){
        .own = series_new(metric_count),
        .twin = series_new(metric_count),
        .absent = cJSON_CreateObject(),
        .estimated = cJSON_CreateObject(),
        .stamps = cJSON_CreateObject(),
        .notes = cJSON_CreateObject(),
    };
}

void entrant_clear(Entrant *entrant)
{
    g_ptr_array_unref(entrant->own.columns);
    g_ptr_array_unref(entrant->twin.columns);
    g_free(entrant->skip_reason);
    g_free(entrant->failure);
    g_free(entrant->oracle_reader);
    g_free(entrant->oracle_note);
    cJSON_Delete(entrant->absent);
    cJSON_Delete(entrant->estimated);
    cJSON_Delete(entrant->stamps);
    cJSON_Delete(entrant->notes);
}

static void note_oracle(Entrant *entrant, const Json *row)
{
    const char *note = json_text(row, "oracle_note");
    if (json_has(row, "error"))
        entrant->failure = g_strdup(json_text(row, "error"));
    else if (cJSON_IsFalse(json_get(row, "oracle_ok")))
        entrant->failure = g_strconcat("the oracle failed", note ? ": " : NULL, note, NULL);
    entrant->unchecked |= !json_has(row, "oracle_ok");
    if (!entrant->oracle_reader)
        entrant->oracle_reader = g_strdup(json_text(row, "oracle_reader"));
    if (!entrant->oracle_note)
        entrant->oracle_note = g_strdup(note);
}

/* The member under `key`, which is added as an empty object if there is room. */
static Json *set_member(Json *set, const char *key, int room)
{
    Json *member = (Json *)json_get(set, key);
    return member || !set || json_length(set) >= room ? member : json_add_object(set, key);
}

static void note_remarks(Entrant *entrant, const Json *row)
{
    json_each (stamp, json_get(row, "stamps"))
        set_member(set_member(entrant->stamps, stamp->string, MAX_SET_MEMBERS), stamp->valuestring, MAX_STAMP_VALUES);
    json_each (note, json_get(row, "notes"))
        set_member(entrant->notes, note->valuestring, MAX_STAMP_VALUES);
}

static bool lists(const Json *list, const char *name)
{
    json_each (item, list)
        if (text_is(item->valuestring, name))
            return true;
    return false;
}

static double value_of(const Json *row, bool per_iteration, size_t metric, const char *name)
{
    static const char *const standard[STANDARD_METRICS] = { "wall_ns", "cpu_ns", "max_rss_bytes" };
    if (metric == METRIC_MAX_RSS || (metric < STANDARD_METRICS && !per_iteration))
        return json_number(row, standard[metric]);
    return json_number(json_get(row, per_iteration ? "per_iteration" : "totals"), name);
}

static bool take_values(Entrant *entrant, Series *series, const Json *row, const GPtrArray *metrics, GError **error)
{
    bool per_iteration = text_is(json_text(row, "holds"), "iteration");
    if (entrant->own.rounds + entrant->twin.rounds > 0 && per_iteration != entrant->per_iteration)
        return fail(error, "totals and values for one iteration are mixed");
    entrant->per_iteration = per_iteration;
    series->rounds++;
    for (guint i = 0; i < metrics->len; i++) {
        const char *name = json_text(metrics->pdata[i], "name"), *reason = json_text(json_get(row, "absent"), name);
        double value = value_of(row, per_iteration, i, name);
        if (i == METRIC_WALL && !(value > 0))
            return fail(error, "a run that did not fail must have taken time");
        if (!isnan(value))
            g_array_append_val((GArray *)series->columns->pdata[i], value);
        if (reason && !json_has(entrant->absent, name))
            json_add_text(entrant->absent, name, reason);
        bool is_bound = i == METRIC_MAX_RSS && json_has(json_get(row, "stamps"), name);
        if (is_bound || lists(json_get(row, "estimated"), name))
            set_member(entrant->estimated, name, (int)metrics->len);
    }
    return true;
}

bool entrant_take_run(Entrant *entrant, Series *series, const Json *row, const GPtrArray *metrics, GError **error)
{
    note_oracle(entrant, row);
    if (json_bool(row, "warmup")) {
        series->warmups++;
        return true;
    }
    note_remarks(entrant, row);
    return entrant->failure || take_values(entrant, series, row, metrics, error);
}

Values series_by_round(const Series *series, size_t metric)
{
    Values values = series_values(series, metric);
    return (int64_t)values.count == series->rounds ? values : (Values){ 0 };
}

double entrant_floor(const Entrant *entrant, size_t metric)
{
    if (!entrant_is_sound(entrant))
        return NAN;
    return stats_floor(series_by_round(&entrant->own, metric), series_by_round(&entrant->twin, metric));
}
