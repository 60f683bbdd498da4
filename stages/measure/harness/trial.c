#include "stages/measure/harness/trial.h"

#include "engine/base/clock.h"
#include "stages/measure/counters/counters.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* About 1,000 readings of the clock. Short samples let the median step round interrupts. */
#define SAMPLE_NS INT64_C(20000)
#define STEADY_SPREAD 0.01
#define LONGEST_SAMPLING_NS (100 * NS_PER_MS)
#define BATCH_NS ((double)NS_PER_MS)
/* More than the harness itself spends round a loop. */
#define SURROUNDINGS_NS 250
#define SLOW_SURROUNDINGS_NS NS_PER_MS
/* Reached only by a hook that does not loop. */
#define MAX_ITERATIONS (UINT64_C(1) << 30)

enum {
    SAMPLES = 33,
    MAX_GROWTH = 64,
    STEADY_SAMPLES = 5,
    STEADY_ITERATIONS = 1000,
    CALL_SAMPLES = 101,
    YARDSTICK_SAMPLES = 3,
    HEEDING_SAMPLES = 3,
    EMPTY_ITERATIONS = 4096,
    CHAIN_ITERATIONS = 1024,
    CHAIN_LINKS = 32,
    COUNTED_BATCHES = 2,
    STATE_ALIGNMENT = 64,
};

typedef enum {
    LOOP_UNMEASURED, /* as in the other hooks */
    LOOP_AWAITED,
    LOOP_ENTERED,
    LOOP_FINISHED,
} LoopState;

/* What is read round a hook's loop. */
typedef struct {
    bool reads_cpu;
    EngineCounters *batch, *window; /* with either, the clocks are not read */
    LoopState state;
    int64_t wall_ns, cpu_ns;
} Bracket;

typedef struct {
    BenchRun run; /* first, so that a hook's argument leads here */
    const BenchEntry *entry;
    const BenchCase *hooks;
    const Settings *settings;
    Outcome *outcome;
    char **files;
    size_t file_count;
    Bracket bracket;         /* of the latest measured call */
    bool loops;              /* whether `run` has a BENCH_LOOP, once it was called */
    int64_t surroundings_ns; /* the least that a call of `run` spent outside its loop */
} Trial;

static bool is_sound(const Trial *trial)
{
    return !*trial->outcome->failure;
}

void bench_fail(BenchRun *run, const char *format, ...)
{
    Outcome *outcome = ((Trial *)run)->outcome;
    if (*outcome->failure)
        return;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(outcome->failure, sizeof outcome->failure, format, arguments) <= 0)
        snprintf(outcome->failure, sizeof outcome->failure, "no reason given");
    va_end(arguments);
}

void bench_report(BenchRun *run, const char *metric, double value)
{
    Trial *trial = (Trial *)run;
    for (size_t i = 0; i < trial->entry->metric_count; i++) {
        if (strcmp(trial->entry->metrics[i].name, metric) == 0) {
            trial->outcome->metrics[i] = value;
            return;
        }
    }
    bench_fail(run, "the metric '%s' was not declared with bench_metric", metric);
}

void bench_file(BenchRun *run, const char *path)
{
    Trial *trial = (Trial *)run;
    char *absolute = path ? realpath(path, NULL) : NULL;
    if (!absolute) {
        bench_fail(run, "bench_file: %s: %s", path ? path : "NULL", strerror(path ? errno : EINVAL));
        return;
    }
    trial->files = bench_resize(trial->files, (trial->file_count + 1) * sizeof *trial->files);
    trial->files[trial->file_count++] = absolute;
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static bool call(Trial *trial, BenchHook hook)
{
    if (hook && is_sound(trial))
        hook(&trial->run);
    return is_sound(trial);
}

static void open_bracket(Bracket *bracket)
{
    if (bracket->window) {
        engine_counters_window_restart(bracket->window);
    } else if (bracket->batch) {
        engine_counters_start(bracket->batch);
    } else {
        bracket->cpu_ns = bracket->reads_cpu ? -clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0;
        bracket->wall_ns = -monotonic_ns();
    }
}

static void close_bracket(Bracket *bracket)
{
    if (bracket->window) {
        bracket->wall_ns = engine_counters_window_end(bracket->window);
    } else if (bracket->batch) {
        engine_counters_stop(bracket->batch);
    } else {
        bracket->wall_ns += monotonic_ns();
        bracket->cpu_ns += bracket->reads_cpu ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0;
    }
}

uint64_t bench_loop_begin(BenchRun *run)
{
    Bracket *bracket = &((Trial *)run)->bracket;
    if (bracket->state == LOOP_AWAITED) {
        bracket->state = LOOP_ENTERED;
        open_bracket(bracket);
    } else if (bracket->state != LOOP_UNMEASURED) {
        bench_fail(run, "BENCH_LOOP was entered twice in one call of 'run'; give each loop a case of its own");
        return 0;
    }
    return run->iterations;
}

void bench_loop_end(BenchRun *run)
{
    Bracket *bracket = &((Trial *)run)->bracket;
    if (bracket->state != LOOP_ENTERED)
        return;
    close_bracket(bracket);
    bracket->state = LOOP_FINISHED;
}

/* Returns whether the hook had a loop. If not, the bracket holds the whole call, unless it is a batch that waits for a
 * loop. A loop opens the bracket anew. */
static bool call_in_bracket(Trial *trial, BenchHook hook, uint64_t iterations, Bracket wanted)
{
    Bracket *bracket = &trial->bracket;
    bool opens_now = !wanted.batch || !trial->loops;
    trial->run.iterations = iterations;
    *bracket = wanted;
    bracket->state = LOOP_AWAITED;
    if (bracket->window)
        engine_counters_window_begin(bracket->window);
    else if (opens_now)
        open_bracket(bracket);
    hook(&trial->run);
    LoopState reached = bracket->state;
    if (reached == LOOP_ENTERED || (reached == LOOP_AWAITED && opens_now))
        close_bracket(bracket);
    if (reached == LOOP_ENTERED)
        bench_fail(&trial->run, "BENCH_LOOP was left early, as by break or return; it must run all its iterations");
    bracket->state = LOOP_UNMEASURED;
    return reached != LOOP_AWAITED;
}

static void repeat_run(Trial *trial, uint64_t iterations, Bracket wanted)
{
    if (call_in_bracket(trial, trial->hooks->run, iterations, wanted) != trial->loops)
        bench_fail(&trial->run, "'run' reached its BENCH_LOOP in only some calls");
    call(trial, trial->hooks->after);
}

static int64_t take_sample(Trial *trial, uint64_t iterations, bool reads_cpu)
{
    repeat_run(trial, iterations, (Bracket){ .reads_cpu = reads_cpu });
    return MAX(trial->bracket.wall_ns, 1);
}

static int64_t try_iterations(Trial *trial, uint64_t iterations)
{
    int64_t start_ns = monotonic_ns();
    trial->loops |= call_in_bracket(trial, trial->hooks->run, iterations, (Bracket){ 0 });
    int64_t outside_ns = monotonic_ns() - start_ns - trial->bracket.wall_ns;
    trial->surroundings_ns = MIN(trial->surroundings_ns, outside_ns);
    call(trial, trial->hooks->after);
    return trial->bracket.wall_ns;
}

/* Every try pays for what surrounds the loop, so where that is slow the steps are larger. */
static uint64_t choose_growth(const Trial *trial, int64_t spent_ns)
{
    int64_t growth = 2;
    while (trial->surroundings_ns > SLOW_SURROUNDINGS_NS && growth < MAX_GROWTH && growth * spent_ns < 2 * SAMPLE_NS)
        growth *= 2;
    return (uint64_t)growth;
}

/* Also the warm-up. One slow sample may be a first call or an interrupt, so it takes two in a row. */
static uint64_t choose_iterations(Trial *trial)
{
    uint64_t pinned = trial->hooks->after           ? 1
                      : trial->settings->iterations ? trial->settings->iterations
                                                    : trial->hooks->iterations;
    trial->surroundings_ns = INT64_MAX;
    if (pinned) {
        try_iterations(trial, pinned);
        return pinned;
    }
    uint64_t iterations = 1;
    for (int reached = 0; reached < 2 && iterations < MAX_ITERATIONS && is_sound(trial);) {
        int64_t spent_ns = try_iterations(trial, iterations);
        reached = spent_ns >= SAMPLE_NS ? reached + 1 : 0;
        iterations *= reached ? 1 : choose_growth(trial, spent_ns);
    }
    return iterations;
}

/* A hook without BENCH_LOOP may never look at its iterations. Unless these take over twice as long as one, it gets
 * just one, which is true of it either way. */
static uint64_t if_heeded(Trial *trial, uint64_t iterations)
{
    if (trial->loops || iterations == 1)
        return iterations;
    int64_t one_ns = INT64_MAX, all_ns = INT64_MAX;
    for (int i = 0; i < HEEDING_SAMPLES && is_sound(trial); i++) {
        int64_t first_ns = take_sample(trial, 1, false), second_ns = take_sample(trial, iterations, false);
        one_ns = MIN(one_ns, first_ns);
        all_ns = MIN(all_ns, second_ns);
    }
    return all_ns / 2 > one_ns ? iterations : 1;
}

/* Once the last few agree, more would say the same, unless there is a rare cost: hence the least number of iterations.
 */
static bool is_steady(const double *samples_ns, const Outcome *outcome)
{
    if (outcome->samples < STEADY_SAMPLES || outcome->samples * outcome->iterations < STEADY_ITERATIONS)
        return false;
    for (size_t i = outcome->samples - STEADY_SAMPLES; i < outcome->samples; i++)
        if (fabs(samples_ns[i] / samples_ns[outcome->samples - 1] - 1) > STEADY_SPREAD)
            return false;
    return true;
}

static void time_samples(Trial *trial)
{
    Outcome *outcome = trial->outcome;
    uint64_t pinned = trial->settings->samples, wanted = pinned ? pinned : trial->hooks->after ? CALL_SAMPLES : SAMPLES;
    double *samples_ns = bench_resize(NULL, wanted * sizeof *samples_ns), total_ns = 0;
    outcome->iterations = if_heeded(trial, choose_iterations(trial));
    /* Reading processor time is a system call, so it is done for each sample only if there is code to leave out. */
    bool cpu_by_sample = !trial->hooks->after && trial->surroundings_ns > SURROUNDINGS_NS;
    int64_t loops_cpu_ns = 0;
    int64_t deadline_ns = monotonic_ns() + LONGEST_SAMPLING_NS, cpu_ns = -clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    while (is_sound(trial) && outcome->samples < wanted &&
           (pinned || outcome->samples == 0 || (monotonic_ns() < deadline_ns && !is_steady(samples_ns, outcome)))) {
        total_ns += samples_ns[outcome->samples++] = (double)take_sample(trial, outcome->iterations, cpu_by_sample);
        loops_cpu_ns += trial->bracket.cpu_ns;
    }
    cpu_ns = cpu_by_sample ? loops_cpu_ns : cpu_ns + clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (is_sound(trial)) {
        double all_iterations = (double)outcome->samples * (double)outcome->iterations;
        outcome->wall_ns = bench_median(samples_ns, outcome->samples) / (double)outcome->iterations;
        outcome->mean_ns = total_ns / all_iterations;
        outcome->cpu_ns = trial->hooks->after ? NAN : (double)cpu_ns / all_iterations;
    }
    free(samples_ns);
}

/* Each addition waits for the one before, and so takes one cycle. Some processors would fold away a constant. */
static void add_in_a_chain(BenchRun *run)
{
    uint64_t sum = 0, step = 1;
    BENCH_HIDE(step);
    BENCH_LOOP (run) {
#pragma GCC unroll 32
        for (int link = 0; link < CHAIN_LINKS; link++) {
            sum += step;
            BENCH_HIDE(sum);
        }
    }
}

static double time_yardstick(Trial *trial, BenchHook hook, uint64_t iterations)
{
    double samples_ns[YARDSTICK_SAMPLES];
    for (size_t i = 0; i < YARDSTICK_SAMPLES; i++) {
        call_in_bracket(trial, hook, iterations, (Bracket){ 0 });
        samples_ns[i] = (double)trial->bracket.wall_ns;
    }
    return bench_median(samples_ns, YARDSTICK_SAMPLES) / (double)iterations;
}

static uint64_t choose_batch(const Trial *trial)
{
    if (trial->hooks->after)
        return 1;
    if (trial->settings->batch || trial->hooks->batch)
        return trial->settings->batch ? trial->settings->batch : trial->hooks->batch;
    /* A power of two, so that most rounds agree on it. */
    uint64_t batch = 1;
    while (batch < MAX_ITERATIONS && 1.5 * (double)batch * trial->outcome->wall_ns < BATCH_NS)
        batch *= 2;
    return batch;
}

static void count_batches(Trial *trial, EngineCounters *counters)
{
    Outcome *outcome = trial->outcome;
    uint64_t batches = trial->hooks->after ? outcome->samples : COUNTED_BATCHES;
    outcome->batch = if_heeded(trial, choose_batch(trial));
    outcome->counted_iterations = batches * outcome->batch;
    for (size_t pass = 0; pass < engine_counters_passes(counters); pass++) {
        engine_counters_open(counters, pass, trial->hooks->after ? ENGINE_COUNT_CALLS : ENGINE_COUNT_BATCHES);
        for (uint64_t i = 0; i < batches && is_sound(trial); i++)
            repeat_run(trial, outcome->batch, (Bracket){ .batch = counters });
        engine_counters_close(counters);
    }
}

static void time_window(Trial *trial, EngineCounters *counters)
{
    Outcome *outcome = trial->outcome;
    if (trial->hooks->cache != BENCH_STEADY && trial->file_count == 0) {
        bench_fail(&trial->run, "'cache' is set, but setup named no file with bench_file");
        return;
    }
    if (trial->hooks->cache != BENCH_STEADY)
        outcome->regime = engine_apply_regime(trial->hooks->cache == BENCH_COLD, trial->files, trial->file_count);
    outcome->iterations = MAX(trial->hooks->reps, 1);
    outcome->samples = outcome->counted_iterations = 1;
    call_in_bracket(trial, trial->hooks->run, outcome->iterations, (Bracket){ .window = counters });
    outcome->wall_ns = (double)MAX(trial->bracket.wall_ns, 1);
}

static void measure(Trial *trial, BenchHook empty_loop)
{
    const char *plan = trial->settings->count_plan;
    Outcome *outcome = trial->outcome;
    if (!trial->hooks->window) {
        time_samples(trial);
        outcome->cycles = outcome->wall_ns * CHAIN_LINKS / time_yardstick(trial, add_in_a_chain, CHAIN_ITERATIONS);
        outcome->empty_loop_ns = time_yardstick(trial, empty_loop, MIN(outcome->iterations, EMPTY_ITERATIONS));
    }
    if (!is_sound(trial) || (!plan && !trial->hooks->window))
        return;
    EngineCounters *counters = engine_counters_new(plan ? plan : "");
    if (!counters)
        bench_refuse("the plan of counters cannot be read; build this program with the engine that runs it");
    (trial->hooks->window ? time_window : count_batches)(trial, counters);
    outcome->counts = plan ? engine_counters_report(counters) : NULL;
    engine_counters_free(counters);
}

static void turn_amounts_into_rates(const BenchEntry *entry, Outcome *outcome)
{
    double per_second = (entry->description.window ? (double)outcome->iterations : 1) * 1e9 / outcome->wall_ns;
    for (size_t i = 0; i < entry->metric_count; i++)
        if (entry->metrics[i].rate)
            outcome->metrics[i] *= per_second;
}

void bench_try(const BenchSuite *suite, const BenchEntry *entry, const Settings *settings, Outcome *outcome)
{
    *outcome = (Outcome){ .wall_ns = NAN, .mean_ns = NAN, .cpu_ns = NAN, .empty_loop_ns = NAN, .cycles = NAN };
    for (size_t i = 0; i < MAX_METRICS; i++)
        outcome->metrics[i] = NAN;
    const BenchCase *hooks = &entry->description;
    void *state;
    if (posix_memalign(&state, STATE_ALIGNMENT, MAX(hooks->state_size, 1)) != 0)
        bench_refuse("%s: out of memory for a state of %zu bytes", entry->title, hooks->state_size);
    Trial trial = { { memset(state, 0, hooks->state_size), 1, hooks->argument }, entry, hooks, settings, outcome };
    if (call(&trial, hooks->setup)) {
        measure(&trial, suite->program->empty_loop);
        outcome->check_failed = is_sound(&trial) && !call(&trial, hooks->check);
        if (hooks->teardown)
            hooks->teardown(&trial.run);
    }
    turn_amounts_into_rates(entry, outcome);
    for (size_t i = 0; i < trial.file_count; i++)
        free(trial.files[i]);
    free(trial.files);
    free(state);
}
