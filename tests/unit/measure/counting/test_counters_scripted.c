#include "tests/unit/measure/counted.h"
#include "tests/unit/measure/fake_pmu.h"

#include "engine/base/clock.h"
#include "stages/measure/counting/counter_catalog.h"

#define SIX "instructions cycles branches branch-misses cache-references cache-misses"
#define WORK_NS (4 * NS_PER_MS)

static double truth(uint64_t config)
{
    return (double)(fake_rate(config) * WORK_NS);
}

static void work(void *fake)
{
    fake_work(fake, WORK_NS);
}

static Job job_on(Fake *fake, const char *selectors, Way way)
{
    return (Job){ selectors, work, fake, &fake->kernel, way };
}

static void assert_six_are_exact(const Sample *sample)
{
    assert_counted(*sample, "instructions", truth(PERF_COUNT_HW_INSTRUCTIONS));
    assert_counted(*sample, "cycles", truth(PERF_COUNT_HW_CPU_CYCLES));
    assert_counted(*sample, "branches", truth(PERF_COUNT_HW_BRANCH_INSTRUCTIONS));
    assert_counted(*sample, "branch-misses", truth(PERF_COUNT_HW_BRANCH_MISSES));
    assert_counted(*sample, "cache-references", truth(PERF_COUNT_HW_CACHE_REFERENCES));
    assert_counted(*sample, "cache-misses", truth(PERF_COUNT_HW_CACHE_MISSES));
}

static void events_that_do_not_fit_are_split_over_exact_passes(void **state)
{
    static const int cases[][3] = { { 6, 0, 1 }, { 6, 1, 2 }, { 4, 0, 2 }, { 2, 0, 3 }, { 3, 2, 6 } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fake) fake = fake_new(cases[i][0]);
        fake->taken = cases[i][1];
        Job job = job_on(fake, SIX, IN_BATCHES);
        job.calls = 3;
        job.between = work;
        job.estimates = i % 2;
        g_auto(Sample) sample = count(&job);
        assert_int_equal(job.passes, cases[i][2]);
        assert_six_are_exact(&sample);
        assert_stamp(sample, "bracket", "ioctl");
        assert_stamp(sample, "scope", "user+kernel");
    }
}

static void raw_events_compete_with_generic_ones(void **state)
{
    g_autoptr(Fake) fake = fake_new(2);
    Job job = job_on(fake, "instr raw:r1000000d0 raw:r20d1:k", IN_BATCHES);
    g_auto(Sample) sample = count(&job);
    assert_int_equal(job.passes, 2);
    assert_counted(sample, "instr", truth(PERF_COUNT_HW_INSTRUCTIONS));
    assert_counted(sample, "raw:r1000000d0", truth(0x1000000d0));
    assert_counted(sample, "raw:r20d1:k", truth(0x20d1));
}

static void a_ratio_comes_from_one_pass_or_is_absent(void **state)
{
    g_autoptr(Fake) two = fake_new(2);
    Job job = job_on(two, "branches ipc", IN_BATCHES);
    job.calls = 5;
    g_auto(Sample) together = count(&job);
    assert_counted(together, "ipc", 1.5);

    g_autoptr(Fake) one = fake_new(1);
    job = job_on(one, "ipc cycles", IN_BATCHES);
    g_auto(Sample) apart = count(&job);
    assert_absent(apart, "ipc", "together");
    assert_counted(apart, "cycles", truth(PERF_COUNT_HW_CPU_CYCLES));
}

static void each_refusal_has_its_reason(void **state)
{
    static const struct {
        int cause;
        const char *words;
    } cases[] = { { ENOENT, "no hardware counter" },
                  { ENODEV, "no hardware counter" },
                  { EOPNOTSUPP, "no hardware counter" },
                  { EACCES, "CAP_PERFMON" },
                  { EPERM, "security policy" },
                  { ENOSYS, "no perf events" },
                  { EBUSY, "are taken" },
                  { ENOSPC, "are taken" },
                  { EMFILE, "open files" },
                  { EINVAL, "refused it: Invalid argument" } };
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fake) fake = fake_new(4);
        fake->refusal = cases[i / 2].cause;
        fake->unprivileged = i % 2; /* its EACCES must not hide the cause */
        Job job = job_on(fake, "cycles cycles:k", IN_BATCHES);
        g_auto(Sample) sample = count(&job);
        assert_int_equal(job.passes, 0);
        assert_absent(sample, "cycles", cases[i / 2].words);
        assert_absent(sample, "cycles:k", cases[i / 2].words);
        assert_stamp(sample, "scope", "none");
    }
}

static void without_privilege_only_what_stays_true_is_narrowed(void **state)
{
    g_autoptr(Fake) fake = fake_new(4);
    fake->unprivileged = true;
    Job job = job_on(fake, "cycles cycles:k cycles:uk cpu-migrations", IN_BATCHES);
    g_auto(Sample) sample = count(&job);
    assert_counted(sample, "cycles", truth(PERF_COUNT_HW_CPU_CYCLES));
    assert_stamp(sample, "scope", "user");
    assert_absent(sample, "cycles:k", "CAP_PERFMON");
    assert_absent(sample, "cycles:uk", "CAP_PERFMON");
    assert_absent(sample, "cpu-migrations", "CAP_PERFMON");
}

static void take_all_counters(void *fake)
{
    ((Fake *)fake)->taken = ((Fake *)fake)->counters;
}

static void refuse_from_now_on(void *fake)
{
    ((Fake *)fake)->refusal = EBUSY;
}

static void read_short(void *fake)
{
    ((Fake *)fake)->short_reads = true;
}

static void stay_at_zero(void *fake)
{
    ((Fake *)fake)->stays_at_zero = true;
}

static void lose_half(void *fake)
{
    ((Fake *)fake)->lost_share = 0.5;
}

static void a_counter_that_did_not_count_is_absent(void **state)
{
    static const struct {
        void (*fault)(void *fake);
        const char *at_the_trial, *later;
    } cases[] = {
        { take_all_counters, "never gets a counter", "never got a counter" },
        { refuse_from_now_on, "are taken", "are taken" },
        { read_short, "cannot be read", "did not give" },
        { lose_half, "part of the time", "part of the time" },
        { stay_at_zero, "stays at 0", NULL },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        for (int variant = 0; variant < (cases[i].later ? 6 : 3); variant++) {
            g_autoptr(Fake) fake = fake_new(4);
            Job job = job_on(fake, "instructions", (Way)(variant % 3));
            if (variant < 3)
                cases[i].fault(fake);
            job.before_pass = cases[i].fault;
            g_auto(Sample) sample = count(&job);
            assert_absent(sample, "instructions", variant < 3 ? cases[i].at_the_trial : cases[i].later);
        }
}

static void work_briefly(void *fake)
{
    fake_work(fake, NS_PER_MS);
}

static void estimates_are_scaled_and_labelled_unless_the_slice_is_short(void **state)
{
    g_autoptr(Fake) fake = fake_new(4);
    fake->lost_share = 0.5;
    Job job = job_on(fake, "cycles task-clock", IN_BATCHES);
    job.estimates = true;
    g_auto(Sample) scaled = count(&job);
    assert_near(json_number(scaled.values, "cycles"), truth(PERF_COUNT_HW_CPU_CYCLES), 0);
    assert_true(json_has(scaled.estimated, "cycles"));
    assert_counted(scaled, "task-clock", truth(PERF_COUNT_SW_TASK_CLOCK));

    job.body = work_briefly;
    g_auto(Sample) brief = count(&job);
    assert_absent(brief, "cycles", "under 1 ms");
}

static void a_window_drops_or_estimates_what_does_not_fit(void **state)
{
    g_autoptr(Fake) fake = fake_new(4);
    Job job = job_on(fake, SIX, IN_A_WINDOW);
    g_auto(Sample) exact = count(&job);
    assert_counted(exact, "branch-misses", truth(PERF_COUNT_HW_BRANCH_MISSES));
    assert_absent(exact, "cache-misses", "runs once");

    job.estimates = true;
    g_auto(Sample) shared = count(&job);
    assert_near(json_number(shared.values, "cache-misses"), truth(PERF_COUNT_HW_CACHE_MISSES), 0);
    assert_int_equal(json_length(shared.estimated), 6);
}

static Job calls_on(Fake *fake)
{
    fake->allows_rdpmc = true;
    Job job = job_on(fake, SIX, IN_CALLS);
    job.calls = 100;
    job.between = work;
    return job;
}

static void single_calls_use_rdpmc_across_a_wrap(void **state)
{
    g_autoptr(Fake) fake = fake_new(6);
    Job job = calls_on(fake);
    g_auto(Sample) sample = count(&job);
    assert_six_are_exact(&sample);
    assert_stamp(sample, "bracket", "rdpmc");
    assert_stamp(sample, "coverage", "thread");
    assert_true(fake->rdpmcs >= 2 * 6 * job.calls && fake->reads < job.calls);
}

static void single_calls_use_read_where_rdpmc_is_forbidden_dear_or_inexact(void **state)
{
    for (int variant = 0; variant < 5; variant++) {
        g_autoptr(Fake) fake = fake_new(6);
        Job job = calls_on(fake);
        fake->allows_rdpmc = variant != 0;
        fake->hides_index = variant == 1;
        fake->rdpmc_ns = variant == 2 ? FAKE_READ_NS : 0;
        job.estimates = variant == 3;
        if (variant == 4)
            fake->kernel.rdpmc = NULL;
        g_auto(Sample) sample = count(&job);
        assert_six_are_exact(&sample);
        assert_stamp(sample, "bracket", "read");
        assert_stamp(sample, "coverage", "tree");
    }
}

static void work_and_reschedule(void *fake)
{
    work(fake);
    ((Fake *)fake)->reschedules = 2;
}

static void work_and_flip_the_index(void *data)
{
    Fake *fake = data;
    fake->hides_index = !fake->hides_index;
    work(fake);
}

static void rdpmc_survives_a_changed_lock_and_a_lost_index(void **state)
{
    for (int variant = 0; variant < 2; variant++) {
        g_autoptr(Fake) fake = fake_new(6);
        Job job = calls_on(fake);
        job.body = variant ? work_and_flip_the_index : work_and_reschedule;
        g_auto(Sample) sample = count(&job);
        assert_six_are_exact(&sample);
        assert_stamp(sample, "bracket", "rdpmc");
    }
}

typedef struct {
    Fake *fake;
    int calls, period;
} Outages;

static void work_with_outages(void *data)
{
    Outages *outages = data;
    outages->fake->lost_share = ++outages->calls % outages->period ? 0 : 0.5;
    work(outages->fake);
}

static void a_bracket_that_was_off_the_counters_is_discarded(void **state)
{
    for (int period = 10; period <= 100; period += 90) {
        g_autoptr(Fake) fake = fake_new(6);
        Job job = calls_on(fake);
        job.body = work_with_outages;
        job.data = &(Outages){ fake, 0, period };
        job.between = NULL;
        g_auto(Sample) sample = count(&job);
        if (period == 100)
            assert_six_are_exact(&sample);
        else
            assert_absent(sample, "cycles", "part of the time");
    }
}

static void work_on_a_performance_core(void *data)
{
    cpu_set_t now;
    sched_getaffinity(0, sizeof now, &now);
    assert_true(CPU_EQUAL(&now, &((Fake *)data)->performance_cores));
    work(data);
}

static void two_core_types_pin_the_pass_to_one(void **state)
{
    cpu_set_t before, after;
    sched_getaffinity(0, sizeof before, &before);
    g_autoptr(Fake) fake = fake_new(4);
    fake->has_two_core_types = true;
    CPU_SET(sched_getcpu(), &fake->performance_cores);
    Job job = job_on(fake, "cycles", IN_BATCHES);
    job.body = work_on_a_performance_core;
    g_auto(Sample) sample = count(&job);
    assert_stamp(sample, "core_type", "performance");
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&before, &after));
}

static void upset(Fake *fake, GRand *random)
{
    fake->taken = g_rand_int_range(random, 0, 4) ? fake->taken : g_rand_int_range(random, 0, fake->counters + 1);
    fake->lost_share = g_rand_int_range(random, 0, 6) ? 0 : 0.5;
    fake->refusal = g_rand_int_range(random, 0, 12) ? 0 : g_rand_int_range(random, 1, 100);
    fake->short_reads = g_rand_int_range(random, 0, 12) == 0;
    fake->allows_rdpmc = g_rand_boolean(random);
}

typedef struct {
    Fake *fake;
    GRand *random;
} Chaos;

static void chaos_work(void *data)
{
    work(((Chaos *)data)->fake);
}

static void chaos_upset(void *data)
{
    upset(((Chaos *)data)->fake, ((Chaos *)data)->random);
}

static void check_outcome(const Sample *sample, const char *name, bool estimates)
{
    assert_int_equal(json_has(sample->values, name) + json_has(sample->absent, name), 1);
    assert_true(estimates || !json_has(sample->estimated, name));
    const Counter *counter = counter_find(name);
    if (json_has(sample->absent, name))
        assert_true(strlen(json_text(sample->absent, name)) > 10);
    else if (!counter)
        assert_near(json_number(sample->values, name), truth(strtoull(name + strlen("raw:r"), NULL, 16)), 0);
    else if (counter->source == COUNTER_PERF)
        assert_near(json_number(sample->values, name), truth(counter->config), 0);
}

static void every_selector_ends_as_a_true_value_or_a_named_absence(void **state)
{
    int catalog_size = 0, values = 0, absences = 0;
    while (counter_catalog[catalog_size].name)
        catalog_size++;
    for (guint32 seed = 0; seed < 400; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
        for (int left = g_rand_int_range(random, 1, 14); left > 0; left--) {
            const Counter *counter = &counter_catalog[g_rand_int_range(random, 0, catalog_size)];
            const char *name = counter->alias && g_rand_boolean(random) ? counter->alias : counter->name;
            g_ptr_array_add(names, g_rand_int_range(random, 0, 5) ? g_strdup(name)
                                                                  : g_strdup_printf("raw:r%x", g_rand_int(random)));
        }
        g_autofree char *selectors = names_join(names, " ");
        g_autoptr(Fake) fake = fake_new(g_rand_int_range(random, 1, 7));
        fake->unprivileged = g_rand_boolean(random);
        upset(fake, random);
        Job job = { selectors,
                    chaos_work,
                    &(Chaos){ fake, random },
                    &fake->kernel,
                    (Way)(seed % 3),
                    3,
                    .estimates = g_rand_boolean(random),
                    .before_pass = chaos_upset };
        g_auto(Sample) sample = count(&job);
        for (guint i = 0; i < names->len; i++)
            check_outcome(&sample, names->pdata[i], job.estimates);
        values += json_length(sample.values);
        absences += json_length(sample.absent);
    }
    assert_true(values > 500 && absences > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_that_do_not_fit_are_split_over_exact_passes),
        cmocka_unit_test(raw_events_compete_with_generic_ones),
        cmocka_unit_test(a_ratio_comes_from_one_pass_or_is_absent),
        cmocka_unit_test(each_refusal_has_its_reason),
        cmocka_unit_test(without_privilege_only_what_stays_true_is_narrowed),
        cmocka_unit_test(a_counter_that_did_not_count_is_absent),
        cmocka_unit_test(estimates_are_scaled_and_labelled_unless_the_slice_is_short),
        cmocka_unit_test(a_window_drops_or_estimates_what_does_not_fit),
        cmocka_unit_test(single_calls_use_rdpmc_across_a_wrap),
        cmocka_unit_test(single_calls_use_read_where_rdpmc_is_forbidden_dear_or_inexact),
        cmocka_unit_test(rdpmc_survives_a_changed_lock_and_a_lost_index),
        cmocka_unit_test(a_bracket_that_was_off_the_counters_is_discarded),
        cmocka_unit_test(two_core_types_pin_the_pass_to_one),
        cmocka_unit_test(every_selector_ends_as_a_true_value_or_a_named_absence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
