#include "stages/measure/judge/measurement.h"

#include "engine/base/text.h"
#include "stages/measure/loop/rows.h"
#include "stages/measure/loop/sample.h"

enum {
    MAX_COLUMNS = 2000000,
};

Measurement *measurement_new(void)
{
    Measurement *measurement = g_new(Measurement, 1);
    *measurement = (Measurement){
        .cells = g_ptr_array_new(),
        .subjects = g_ptr_array_new(),
        .metrics = g_ptr_array_new(),
        .judged = g_array_new(false, false, sizeof(size_t)),
        .metric_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .probes = cJSON_CreateArray(),
        .loads = g_array_new(false, false, sizeof(double)),
        .cell_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .subject_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .last.turn = -1,
    };
    return measurement;
}

static size_t entrant_count(const Measurement *measurement)
{
    return (size_t)measurement->cells->len * measurement->subjects->len;
}

void measurement_free(Measurement *measurement)
{
    for (size_t i = 0; measurement->entrants && i < entrant_count(measurement); i++)
        entrant_clear(&measurement->entrants[i]);
    g_hash_table_unref(measurement->metric_numbers);
    g_ptr_array_unref(measurement->metrics);
    g_array_unref(measurement->judged);
    g_free(measurement->entrants);
    g_hash_table_unref(measurement->cell_numbers);
    g_hash_table_unref(measurement->subject_numbers);
    g_ptr_array_unref(measurement->cells);
    g_ptr_array_unref(measurement->subjects);
    g_array_unref(measurement->loads);
    cJSON_Delete(measurement->probes);
    cJSON_Delete(measurement->header);
    g_free(measurement);
}

static bool number_names(const Json *list, const char *noun, GPtrArray *items, GHashTable *numbers, GError **error)
{
    json_each (item, list) {
        const char *name = json_text(item, "name");
        g_ptr_array_add(items, (void *)item);
        if (!g_hash_table_insert(numbers, (void *)name, GUINT_TO_POINTER(items->len)))
            return fail(error, "two %ss are named '%s'", noun, name);
    }
    return items->len > 0 || fail(error, "there is no %s", noun);
}

static bool take_metrics(Measurement *measurement, const Json *header, GError **error)
{
    if (!number_names(json_get(header, "metrics"), "metric", measurement->metrics, measurement->metric_numbers, error))
        return false;
    for (size_t i = 0; i < STANDARD_METRICS; i++)
        if (i >= measurement->metrics->len || !text_is(name_at(measurement->metrics, i), standard_metrics[i].name))
            return fail(error, "the metric '%s' is missing", standard_metrics[i].name);
    json_each (name, json_get(header, "judge")) {
        size_t number = GPOINTER_TO_UINT(g_hash_table_lookup(measurement->metric_numbers, name->valuestring));
        if (number == 0) {
            g_autoptr(GPtrArray) known = g_ptr_array_new();
            for (guint i = 0; i < measurement->metrics->len; i++)
                g_ptr_array_add(known, (void *)name_at(measurement->metrics, i));
            g_autofree char *suggestion = names_suggest(known, name->valuestring);
            return fail(error, "'judge' names '%s', which is not measured%s", name->valuestring, suggestion);
        }
        g_array_append_vals(measurement->judged, &(size_t){ number - 1 }, 1);
    }
    return measurement->judged->len > 0 || fail(error, "'judge' names no metric");
}

static bool take_header(Measurement *measurement, const Json *row, GError **error)
{
    const Json *header = measurement->header = cJSON_Duplicate(row, true);
    if (!number_names(json_get(header, "cells"), "cell", measurement->cells, measurement->cell_numbers, error) ||
        !number_names(json_get(header, "subjects"), "subject", measurement->subjects, measurement->subject_numbers,
                      error))
        return false;
    for (guint i = 0; i < measurement->subjects->len; i++) {
        g_autofree char *twin = g_strconcat(name_at(measurement->subjects, i), TWIN_SUFFIX, NULL);
        if (g_hash_table_contains(measurement->subject_numbers, twin))
            return fail(error, "'%s' is the name of a twin, which every subject gets; give that subject another", twin);
    }
    if (!take_metrics(measurement, header, error))
        return false;
    if (entrant_count(measurement) * measurement->metrics->len > MAX_COLUMNS)
        return fail(error, "cells times subjects times metrics pass the limit of %s", format_count(MAX_COLUMNS).text);
    measurement->entrants = g_new(Entrant, entrant_count(measurement));
    for (size_t i = 0; i < entrant_count(measurement); i++)
        entrant_init(&measurement->entrants[i], measurement->metrics->len);
    return true;
}

const Entrant *measurement_find(const Measurement *measurement, const char *cell, const char *subject)
{
    guint cell_number = GPOINTER_TO_UINT(g_hash_table_lookup(measurement->cell_numbers, cell));
    guint subject_number = GPOINTER_TO_UINT(g_hash_table_lookup(measurement->subject_numbers, subject));
    return cell_number && subject_number ? measurement_entrant(measurement, cell_number - 1, subject_number - 1) : NULL;
}

/* The seeded order is what makes the statistics valid, so rows in any other are no evidence. */
static bool check_order(Measurement *measurement, const Json *row, size_t cell, int64_t turn, GError **error)
{
    Digest key = stats_order_key(json_int(measurement->header, "seed"), json_text(row, "cell"), json_int(row, "round"),
                                 json_text(row, "arm"));
    bool same_cell = cell == measurement->last.cell, same_round = same_cell && turn == measurement->last.turn;
    bool in_order = same_round  ? memcmp(&measurement->last.order_key, &key, sizeof key) < 0
                    : same_cell ? turn == measurement->last.turn + 1
                                : cell > measurement->last.cell && turn == 0;
    measurement->last.cell = cell;
    measurement->last.turn = turn;
    measurement->last.order_key = key;
    return in_order || fail(error, "the run is not where the seed puts it");
}

static bool take_run(Measurement *measurement, Entrant *entrant, const Json *row, GError **error)
{
    const char *subject = json_text(row, "subject"), *arm = json_text(row, "arm");
    if (!g_str_has_prefix(arm, subject) || (arm[strlen(subject)] && !text_is(arm + strlen(subject), TWIN_SUFFIX)))
        return fail(error, "'%s' is no arm of '%s'", arm, subject);
    Series *series = text_is(arm, subject) ? &entrant->own : &entrant->twin;
    int64_t turn = series->warmups + series->rounds;
    bool warmup = turn < json_int(measurement->header, "warmup");
    if (!entrant_is_sound(entrant) || warmup != json_bool(row, "warmup") ||
        json_int(row, "round") != (warmup ? series->warmups : series->rounds))
        return fail(error, "a run of '%s' is missing before this one, or this one is too many", arm);
    if (!check_order(measurement, row, (size_t)(entrant - measurement->entrants) / measurement->subjects->len, turn,
                     error))
        return false;

    double load = json_number(row, "load_per_core");
    measurement->runs++;
    if (isnan(load))
        measurement->runs_without_load++;
    else
        g_array_append_val(measurement->loads, load);
    return entrant_take_run(entrant, series, row, measurement->metrics, error);
}

static bool check_cell(const Measurement *measurement, size_t cell, GError **error)
{
    int64_t rounds = json_int(measurement->header, "runs");
    for (size_t subject = 0; subject < measurement->subjects->len; subject++) {
        const Entrant *entrant = measurement_entrant(measurement, cell, subject);
        if (!entrant_is_sound(entrant))
            continue;
        if (rounds == 0)
            rounds = entrant->own.rounds;
        if (rounds == 0 || entrant->own.rounds != rounds || entrant->twin.rounds != rounds)
            return fail(error, "'%s' does not have all its rounds of '%s'", name_at(measurement->subjects, subject),
                        name_at(measurement->cells, cell));
    }
    return true;
}

static bool take_end(Measurement *measurement, const Json *row, GError **error)
{
    measurement->ended = true;
    for (size_t cell = 0; cell < measurement->cells->len; cell++)
        if (!check_cell(measurement, cell, error))
            return false;
    return json_int(row, "rows") == measurement->rows - 1 || fail(error, "rows were added or removed");
}

bool measurement_take_row(Measurement *measurement, const Json *row, GError **error)
{
    const char *type = json_text(row, "row");
    if (measurement->ended || text_is(type, "header") != (measurement->rows++ == 0))
        return fail(error, "a header must come first, and an end row last");
    if (text_is(type, "header"))
        return take_header(measurement, row, error);
    if (text_is(type, "end"))
        return take_end(measurement, row, error);
    if (text_is(type, "probe")) {
        if (json_find(measurement->probes, "when", json_text(row, "when")))
            return fail(error, "the probe is repeated");
        json_add_copy(measurement->probes, NULL, row);
        return true;
    }
    Entrant *entrant = (Entrant *)measurement_find(measurement, json_text(row, "cell"), json_text(row, "subject"));
    if (!entrant)
        return fail(error, "the header has no such cell or subject");
    if (text_is(type, "run"))
        return take_run(measurement, entrant, row, error);
    if (measurement->runs > 0 || entrant->skip_reason)
        return fail(error, "what is skipped must be said once, before the first run");
    entrant->skip_reason = g_strdup(json_text(row, "skip_reason"));
    return true;
}

static bool take_row(const Json *row, void *measurement, GError **error)
{
    return measurement_take_row(measurement, row, error);
}

Measurement *measurement_read(const char *path, GError **error)
{
    g_autoptr(Measurement) measurement = measurement_new();
    bool whole = rows_read(path, take_row, measurement, error) &&
                 (measurement->ended || fail(error, "the end row is missing")) &&
                 digest_of_file(path, &measurement->digest, error);
    return whole ? g_steal_pointer(&measurement) : NULL;
}

size_t measurement_baseline(const Measurement *measurement, size_t cell)
{
    size_t subject = 0;
    while (subject + 1 < measurement->subjects->len && measurement_entrant(measurement, cell, subject)->skip_reason &&
           json_bool(measurement->header, "baseline_per_cell"))
        subject++;
    return subject;
}

size_t measurement_comparisons(const Measurement *measurement)
{
    size_t count = 0;
    for (size_t cell = 0; cell < measurement->cells->len; cell++) {
        size_t baseline = measurement_baseline(measurement, cell);
        for (size_t subject = baseline + 1; subject < measurement->subjects->len; subject++)
            count += !measurement_entrant(measurement, cell, baseline)->skip_reason &&
                     !measurement_entrant(measurement, cell, subject)->skip_reason;
    }
    return count * measurement->judged->len;
}

double measurement_level(const Measurement *measurement)
{
    size_t looks = json_has(measurement->header, "runs") ? 1 : STATS_LOOKS;
    return STATS_ALPHA / (double)(MAX(measurement_comparisons(measurement), 1) * looks);
}

static const char *find_obstacle(const Entrant *entrant, size_t metric, const Json *described)
{
    const char *name = json_text(described, "name");
    if (!entrant_is_sound(entrant))
        return "a run failed";
    if (json_has(entrant->estimated, name) || text_is(json_text(described, "stability"), "advisory"))
        return "the figure is only advisory";
    const Series *arms[] = { &entrant->own, &entrant->twin };
    for (size_t i = 0; i < G_N_ELEMENTS(arms); i++) {
        Values values = series_by_round(arms[i], metric);
        if (values.count == 0)
            return json_has(entrant->absent, name) ? json_text(entrant->absent, name) : "not every round measured it";
        for (size_t round = 0; round < values.count; round++)
            if (values.values[round] <= 0)
                return "a value of 0 or less has no ratio";
    }
    return NULL;
}

static const char *find_unequal_work(const Entrant *baseline, const Entrant *other)
{
    const Json *first = json_get(baseline->stamps, COMPARABILITY_STAMP);
    const Json *second = json_get(other->stamps, COMPARABILITY_STAMP);
    const Json *mark = json_first(second ? second : first);
    return !mark || cJSON_Compare(first, second, true) ? NULL : mark->string;
}

Comparison measurement_compare(const Measurement *measurement, size_t cell, size_t subject, size_t metric, double level)
{
    const Entrant *baseline = measurement_entrant(measurement, cell, measurement_baseline(measurement, cell));
    const Entrant *other = measurement_entrant(measurement, cell, subject);
    const Json *described = measurement->metrics->pdata[metric];
    const char *obstacle = find_obstacle(baseline, metric, described);
    if (obstacle || (obstacle = find_obstacle(other, metric, described)) ||
        (obstacle = find_unequal_work(baseline, other)))
        return (Comparison){ { NAN, NAN, NAN }, NAN, VERDICT_UNRESOLVED, obstacle };
    Interval ratio = stats_log_ratio(series_values(&baseline->own, metric), series_values(&other->own, metric), level);
    double floor = fmax(entrant_floor(baseline, metric), entrant_floor(other, metric));
    Interval inverse = { -ratio.median, -ratio.high, -ratio.low };
    return (Comparison){ ratio, floor,
                         stats_verdict(text_is(json_text(described, "better"), "higher") ? inverse : ratio, floor) };
}

char *cell_phrase(const char *cell)
{
    return text_is(cell, SOLE_CELL) ? g_strdup("") : g_strconcat(" in ", cell, NULL);
}

void measurement_list_failures(const Measurement *measurement, const char *where, GPtrArray *sentences)
{
    for (size_t cell = 0; cell < measurement->cells->len; cell++) {
        g_autofree char *place = cell_phrase(name_at(measurement->cells, cell));
        for (size_t subject = 0; subject < measurement->subjects->len; subject++) {
            const char *failure = measurement_entrant(measurement, cell, subject)->failure;
            if (failure)
                g_ptr_array_add(sentences,
                                g_strdup_printf("'%s' failed%s%s: %s", name_at(measurement->subjects, subject), place,
                                                where, failure));
        }
    }
}
