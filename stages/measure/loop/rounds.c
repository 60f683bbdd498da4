#include "stages/measure/loop/rounds.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"

#include <inttypes.h>

#define PROGRESS_PAUSE_NS (500 * NS_PER_MS)

enum {
    COUNTED_ROUNDS = 5,
};

typedef struct {
    Arm arm;
    Digest order_key;
} Slot;

typedef struct {
    Step *step;
    const Bench *bench;
    Recorder *recorder;
    const Measurement *measurement;
    GPtrArray *slots; /* those whose arms were opened */
    GStringChunk *texts;
    int64_t runs, min_runs, max_runs; /* each 0 if not given */
    int64_t warmup, budget_ns, least_rounds, counted_rounds;
    double level;
    int64_t next_progress_ns;
} Rounds;

static void rounds_clear(Rounds *rounds)
{
    for (guint i = 0; rounds->bench->close_arm && i < rounds->slots->len; i++)
        rounds->bench->close_arm(rounds->bench->data, &((Slot *)rounds->slots->pdata[i])->arm);
    g_ptr_array_unref(rounds->slots);
    g_string_chunk_free(rounds->texts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rounds, rounds_clear)

static bool takes_part(const Rounds *rounds, size_t subject)
{
    for (size_t cell = 0; cell < rounds->bench->cell_count; cell++)
        if (!measurement_entrant(rounds->measurement, cell, subject)->skip_reason)
            return true;
    return false;
}

static bool open_arm(Rounds *rounds, size_t subject, bool twin, GError **error)
{
    const Bench *bench = rounds->bench;
    g_autofree char *name = g_strconcat(bench->subjects[subject].name, twin ? TWIN_SUFFIX : "", NULL);
    g_autofree char *folder = g_canonicalize_filename(format_short("arm%06u", rounds->slots->len).text, NULL);
    if (!folder_make(folder, error))
        return false;
    Slot *slot = g_new0(Slot, 1);
    slot->arm = (Arm){ subject, twin, g_string_chunk_insert(rounds->texts, name),
                       g_string_chunk_insert(rounds->texts, folder) };
    g_ptr_array_add(rounds->slots, slot);
    step_progress(rounds->step, NAN, "preparing %s", name);
    return !bench->open_arm || bench->open_arm(bench->data, &slot->arm, error) ||
           fail_prefix(error, "preparing '%s'", name);
}

static bool open_arms(Rounds *rounds, GError **error)
{
    const Bench *bench = rounds->bench;
    for (size_t subject = 0; subject < bench->subject_count; subject++)
        if (takes_part(rounds, subject) &&
            (!open_arm(rounds, subject, false, error) || !open_arm(rounds, subject, true, error)))
            return false;
    for (guint i = 0; bench->settle_arm && i < rounds->slots->len; i++) {
        Arm *arm = &((Slot *)rounds->slots->pdata[i])->arm;
        if (!bench->settle_arm(bench->data, arm, error))
            return fail_prefix(error, "preparing '%s'", arm->name);
    }
    return true;
}

static int64_t round_of(const Rounds *rounds, int64_t turn)
{
    return turn < rounds->warmup ? turn : turn - rounds->warmup;
}

static bool run_once(const Rounds *rounds, Arm *arm, size_t cell, int64_t turn, GError **error)
{
    const Bench *bench = rounds->bench;
    g_auto(Sample) sample = { .counting = turn >= rounds->warmup && round_of(rounds, turn) < rounds->counted_rounds };
    if (!bench->run(bench->data, arm, cell, turn, &sample, error))
        return fail_prefix(error, "'%s' in '%s'", arm->name, bench->cells[cell].name);
    Json *row = row_new("run");
    json_add_text(row, "cell", bench->cells[cell].name);
    json_add_text(row, "subject", bench->subjects[arm->subject].name);
    json_add_text(row, "arm", arm->name);
    json_add_bool(row, "warmup", turn < rounds->warmup);
    json_add_int(row, "round", round_of(rounds, turn));
    sample_fill_row(&sample, row);
    return recorder_add(rounds->recorder, row, error);
}

static int compare_slots(const void *a, const void *b)
{
    return memcmp(&(*(const Slot *const *)a)->order_key, &(*(const Slot *const *)b)->order_key, sizeof(Digest));
}

static bool run_round(const Rounds *rounds, size_t cell, int64_t turn, GError **error)
{
    for (guint i = 0; i < rounds->slots->len; i++) {
        Slot *slot = rounds->slots->pdata[i];
        slot->order_key = stats_order_key(json_int(rounds->measurement->header, "seed"),
                                          rounds->bench->cells[cell].name, round_of(rounds, turn), slot->arm.name);
    }
    g_ptr_array_sort(rounds->slots, compare_slots);
    for (guint i = 0; i < rounds->slots->len; i++) {
        Arm *arm = &((Slot *)rounds->slots->pdata[i])->arm;
        if (entrant_is_sound(measurement_entrant(rounds->measurement, cell, arm->subject)) &&
            !run_once(rounds, arm, cell, turn, error))
            return false;
    }
    return true;
}

/* A gate would refuse it as unresolved, which more rounds may mend. */
static bool crosses_limit(const Rounds *rounds, const Json *metric, Interval log_ratio)
{
    double sign = text_is(json_text(metric, "better"), "higher") ? -1 : 1;
    json_each (gate, step_judges(rounds->step)) {
        double limit = log1p(sign * json_number(json_get(gate, "require"), "max_regression"));
        if (log_ratio.low <= limit && limit < log_ratio.high)
            return true;
    }
    return false;
}

static bool is_decided(const Rounds *rounds, size_t cell)
{
    const Measurement *measurement = rounds->measurement;
    for (size_t subject = measurement_baseline(measurement, cell) + 1; subject < rounds->bench->subject_count;
         subject++) {
        for (guint i = 0; i < measurement->judged->len; i++) {
            size_t metric = g_array_index(measurement->judged, size_t, i);
            Comparison comparison = measurement_compare(measurement, cell, subject, metric, rounds->level);
            if ((comparison.verdict == VERDICT_UNRESOLVED && !comparison.obstacle) ||
                crosses_limit(rounds, measurement->metrics->pdata[metric], comparison.log_ratio))
                return false;
        }
    }
    return true;
}

static bool compares(const Rounds *rounds, size_t cell)
{
    size_t entrants = 0;
    for (size_t subject = 0; subject < rounds->bench->subject_count; subject++)
        entrants += !measurement_entrant(rounds->measurement, cell, subject)->skip_reason;
    return entrants > 1;
}

/* Verdicts are looked at only at the declared looks: testing after every round would find false differences. */
static bool is_finished(const Rounds *rounds, size_t cell, int64_t done, int64_t spent_ns)
{
    bool anyone_left = false;
    for (size_t subject = 0; subject < rounds->bench->subject_count; subject++)
        anyone_left |= entrant_is_sound(measurement_entrant(rounds->measurement, cell, subject));
    if (!anyone_left || rounds->runs > 0)
        return !anyone_left || done >= rounds->runs;
    if (rounds->max_runs > 0 && done >= rounds->max_runs)
        return true;
    if (done < rounds->min_runs)
        return false;
    if (rounds->bench->lone_rounds > 0 && done >= rounds->bench->lone_rounds && !compares(rounds, cell))
        return true;
    if (done < rounds->least_rounds)
        return false;
    return done >= STATS_LAST_LOOK || spent_ns >= rounds->budget_ns ||
           (stats_is_look((size_t)done) && is_decided(rounds, cell));
}

static void tell_progress(Rounds *rounds, size_t cell, int64_t turn, int64_t spent_ns)
{
    if (monotonic_ns() < rounds->next_progress_ns)
        return;
    rounds->next_progress_ns = monotonic_ns() + PROGRESS_PAUSE_NS;
    double within = rounds->runs > 0 ? (double)turn / (double)(rounds->warmup + rounds->runs)
                                     : fmin((double)spent_ns / (double)MAX(rounds->budget_ns, 1), 1);
    ShortText round =
        turn < rounds->warmup ? format_short("warm-up") : format_short("round %" PRId64, turn - rounds->warmup + 1);
    step_progress(rounds->step, ((double)cell + within) / (double)rounds->bench->cell_count, "%s (%zu of %zu), %s",
                  rounds->bench->cells[cell].name, cell + 1, rounds->bench->cell_count, round.text);
}

static bool run_cell(Rounds *rounds, size_t cell, GError **error)
{
    int64_t start_ns = monotonic_ns();
    for (int64_t turn = 0; !is_finished(rounds, cell, turn - rounds->warmup, monotonic_ns() - start_ns); turn++) {
        tell_progress(rounds, cell, turn, monotonic_ns() - start_ns);
        if (!run_round(rounds, cell, turn, error))
            return false;
    }
    return true;
}

static int64_t rounds_to_count(const Measurement *measurement)
{
    for (guint i = 0; i < measurement->judged->len; i++)
        if (text_is(json_text(measurement->metrics->pdata[g_array_index(measurement->judged, size_t, i)], "pass"),
                    "counting"))
            return INT64_MAX;
    return text_is(json_text(measurement->header, "purpose"), "calibrate") ? 0 : COUNTED_ROUNDS;
}

bool rounds_run(Step *step, const Bench *bench, Recorder *recorder, GError **error)
{
    const Measurement *measurement = recorder_measurement(recorder);
    g_auto(Rounds) rounds = {
        .step = step,
        .bench = bench,
        .recorder = recorder,
        .measurement = measurement,
        .slots = g_ptr_array_new_with_free_func(g_free),
        .texts = g_string_chunk_new(256),
        .runs = json_int(measurement->header, "runs"),
        .warmup = json_int(measurement->header, "warmup"),
        .min_runs = json_int(step_fields(step), "min_runs"),
        .max_runs = json_int(step_fields(step), "max_runs"),
        .budget_ns = json_int(step_fields(step), "budget"),
        .counted_rounds = rounds_to_count(measurement),
        .level = measurement_level(measurement),
    };
    rounds.least_rounds = (int64_t)stats_least_count(rounds.level);
    if (!open_arms(&rounds, error))
        return false;
    for (size_t cell = 0; cell < bench->cell_count; cell++)
        if (!run_cell(&rounds, cell, error))
            return false;
    return true;
}
