#include "stages/measure/measurement.h"

#include "engine/base/text.h"
#include "stages/measure/rows.h"

enum {
    MAX_ENTRANTS = 100000,
};

Measurement *measurement_new(void)
{
    Measurement *measurement = g_new(Measurement, 1);
    *measurement = (Measurement){
        .cells = g_ptr_array_new(),
        .subjects = g_ptr_array_new(),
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

static Series series_new(void)
{
    return (Series){ g_array_new(false, false, sizeof(double)), g_array_new(false, false, sizeof(double)) };
}

static void series_clear(Series *series)
{
    g_array_unref(series->wall_ns);
    g_array_unref(series->cpu_ns);
}

void measurement_free(Measurement *measurement)
{
    for (size_t i = 0; measurement->entrants && i < entrant_count(measurement); i++) {
        Entrant *entrant = &measurement->entrants[i];
        series_clear(&entrant->own);
        series_clear(&entrant->twin);
        g_free(entrant->skip_reason);
        g_free(entrant->failure);
        g_free(entrant->oracle_reader);
        g_free(entrant->oracle_note);
    }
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
    if (entrant_count(measurement) > MAX_ENTRANTS)
        return fail(error, "cells times subjects pass the limit of %d", MAX_ENTRANTS);
    measurement->entrants = g_new(Entrant, entrant_count(measurement));
    for (size_t i = 0; i < entrant_count(measurement); i++)
        measurement->entrants[i] = (Entrant){ series_new(), series_new() };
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

static bool take_sample(Entrant *entrant, Series *series, const Json *row, GError **error)
{
    double wall_ns = json_number(row, "wall_ns"), cpu_ns = json_number(row, "cpu_ns");
    if (!(wall_ns > 0))
        return fail(error, "a run that did not fail must have taken time");
    g_array_append_val(series->wall_ns, wall_ns);
    g_array_append_val(series->cpu_ns, cpu_ns);
    if (series == &entrant->own)
        entrant->max_rss_bytes = fmax(entrant->max_rss_bytes, json_number(row, "max_rss_bytes"));
    return true;
}

static bool take_run(Measurement *measurement, Entrant *entrant, const Json *row, GError **error)
{
    const char *subject = json_text(row, "subject"), *arm = json_text(row, "arm");
    if (!g_str_has_prefix(arm, subject) || (arm[strlen(subject)] && !text_is(arm + strlen(subject), TWIN_SUFFIX)))
        return fail(error, "'%s' is no arm of '%s'", arm, subject);
    Series *series = text_is(arm, subject) ? &entrant->own : &entrant->twin;
    int64_t turn = series->warmups + series->wall_ns->len;
    bool warmup = turn < json_int(measurement->header, "warmup");
    if (!entrant_is_sound(entrant) || warmup != json_bool(row, "warmup") ||
        json_int(row, "round") != (warmup ? series->warmups : series->wall_ns->len))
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
    note_oracle(entrant, row);
    series->warmups += warmup;
    return warmup || entrant->failure || take_sample(entrant, series, row, error);
}

static bool check_cell(const Measurement *measurement, size_t cell, GError **error)
{
    int64_t rounds = json_int(measurement->header, "runs");
    for (size_t subject = 0; subject < measurement->subjects->len; subject++) {
        const Entrant *entrant = measurement_entrant(measurement, cell, subject);
        if (!entrant_is_sound(entrant))
            continue;
        if (rounds == 0)
            rounds = entrant->own.wall_ns->len;
        if (rounds == 0 || entrant->own.wall_ns->len != rounds || entrant->twin.wall_ns->len != rounds)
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

double entrant_floor(const Entrant *entrant)
{
    return entrant_is_sound(entrant) ? stats_floor(values_of(entrant->own.wall_ns), values_of(entrant->twin.wall_ns))
                                     : NAN;
}

size_t measurement_comparisons(const Measurement *measurement)
{
    size_t count = 0;
    for (size_t cell = 0; cell < measurement->cells->len; cell++)
        for (size_t subject = 1; subject < measurement->subjects->len; subject++)
            count += !measurement_entrant(measurement, cell, 0)->skip_reason &&
                     !measurement_entrant(measurement, cell, subject)->skip_reason;
    return count;
}

double measurement_level(const Measurement *measurement)
{
    size_t looks = json_has(measurement->header, "runs") ? 1 : STATS_LOOKS;
    return STATS_ALPHA / (double)(MAX(measurement_comparisons(measurement), 1) * looks);
}

Comparison measurement_compare(const Measurement *measurement, size_t cell, size_t subject, double level)
{
    const Entrant *baseline = measurement_entrant(measurement, cell, 0);
    const Entrant *other = measurement_entrant(measurement, cell, subject);
    double baseline_floor = entrant_floor(baseline), other_floor = entrant_floor(other);
    Comparison comparison = {
        .log_ratio = stats_log_ratio(values_of(baseline->own.wall_ns), values_of(other->own.wall_ns), level),
        .floor = isnan(baseline_floor) || isnan(other_floor) ? NAN : fmax(baseline_floor, other_floor),
    };
    comparison.verdict = stats_verdict(comparison.log_ratio, comparison.floor);
    return comparison;
}

void measurement_list_failures(const Measurement *measurement, const char *where, GPtrArray *sentences)
{
    for (size_t cell = 0; cell < measurement->cells->len; cell++) {
        for (size_t subject = 0; subject < measurement->subjects->len; subject++) {
            const char *failure = measurement_entrant(measurement, cell, subject)->failure;
            if (failure)
                g_ptr_array_add(sentences,
                                g_strdup_printf("%s failed in %s%s: %s", name_at(measurement->subjects, subject),
                                                name_at(measurement->cells, cell), where, failure));
        }
    }
}
