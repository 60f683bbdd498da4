/* Known answers from the running kernel. Root runs them twice, the second time as an ordinary user. */
#include "tests/unit/measure/counted.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"

#include <grp.h>
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    PAGES = 1000,
    NOBODY = 65534,
    BREAKPOINTS = 5,
};

/* Asks the kernel itself, so that a fault in the engine cannot turn a test into a skip. */
static bool kernel_counts(uint32_t type, uint64_t config, bool in_kernel)
{
    struct perf_event_attr attr = { type, sizeof attr, config, .exclude_kernel = !in_kernel };
    g_auto(Fd) fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    return fd >= 0;
}

static void need_perf_events(void)
{
    if (!kernel_counts(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, false))
        skip();
}

__attribute__((no_sanitize("address"))) static void touch_fresh_pages(void *unused)
{
    size_t page = (size_t)getpagesize();
    volatile char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    munmap((void *)memory, PAGES * page);
}

static void fresh_pages_fault_once_each(void **state)
{
    need_perf_events();
    touch_fresh_pages(NULL);
    bool privileged = kernel_counts(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, true);
    for (Way way = IN_BATCHES; way <= IN_A_WINDOW; way++) {
        Job job = { "task-clock page-faults faults:u minflt cpu-migrations", touch_fresh_pages, .way = way, .calls = 3,
                    .between = touch_fresh_pages };
        g_auto(Sample) sample = count(&job);
        assert_counted(sample, "page-faults", PAGES);
        assert_counted(sample, "faults:u", PAGES);
        assert_near(json_number(sample.values, "minflt"), PAGES, 20);
        assert_true(json_number(sample.values, "task-clock") > 10000);
        assert_stamp(sample, "scope", privileged ? "user+kernel" : "user");
        assert_stamp(sample, "coverage", "tree");
        assert_stamp(sample, "bracket", way == IN_CALLS ? "read" : "ioctl");
        assert_int_equal(json_has(sample.values, "cpu-migrations"), privileged);
    }
}

static void *touch_in_thread(void *unused)
{
    touch_fresh_pages(NULL);
    return NULL;
}

static void start_a_thread(void *unused)
{
    g_thread_join(g_thread_new(NULL, touch_in_thread, NULL));
}

static void start_a_process(void *unused)
{
    pid_t child = fork();
    if (child == 0) {
        touch_fresh_pages(NULL);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void *touch_when_told(void *barrier)
{
    pthread_barrier_wait(barrier);
    touch_fresh_pages(NULL);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void tell_the_old_thread(void *barrier)
{
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
}

static void old_threads_new_threads_and_children_are_counted(void **state)
{
    need_perf_events();
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    GThread *old = g_thread_new(NULL, touch_when_told, &barrier);
    void (*bodies[])(void *) = { tell_the_old_thread, start_a_thread, start_a_process };
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        g_auto(Sample) sample = count(&(Job){ "page-faults", bodies[i], &barrier });
        assert_in_range(json_int(sample.values, "page-faults"), PAGES, PAGES + 500);
        assert_stamp(sample, "coverage", "tree");
        g_clear_pointer(&old, g_thread_join);
    }
}

static void *wait_twice(void *barrier)
{
    tell_the_old_thread(barrier);
    return NULL;
}

static void open_a_file(void *out_opened)
{
    g_auto(Fd) file = open("/dev/null", O_RDONLY);
    *(bool *)out_opened = file >= 0;
}

static void many_threads_leave_descriptors_for_the_body(void **state)
{
    need_perf_events();
    GThread *threads[40];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, G_N_ELEMENTS(threads) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, wait_twice, &barrier);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, limit.rlim_max });
    bool opened = false;
    g_auto(Sample) sample = count(&(Job){ "page-faults syscr", open_a_file, &opened, .way = IN_A_WINDOW });
    setrlimit(RLIMIT_NOFILE, &limit);
    tell_the_old_thread(&barrier);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    assert_true(opened);
    assert_counted(sample, "syscr", 0);
    assert_stamp(sample, "coverage", "partial");
}

static void an_older_child_makes_the_coverage_partial(void **state)
{
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    g_auto(Sample) sample = count(&(Job){ "minflt", touch_fresh_pages });
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_stamp(sample, "coverage", "partial");
}

static void copy_and_sleep(void *unused)
{
    char block[100];
    g_auto(Fd) zero = open("/dev/zero", O_RDWR);
    for (int i = 0; i < 10; i++) {
        assert_int_equal(read(zero, block, sizeof block), sizeof block);
        assert_int_equal(write(zero, block, 7), 7);
        syscall(SYS_getppid);
        g_usleep(2000);
    }
}

static void io_is_the_bodys_alone_and_switches_need_no_privilege(void **state)
{
    for (Way way = IN_BATCHES; way <= IN_A_WINDOW; way++) {
        Job job = { "sysc[rw] ?char cache-hit cs task-clock cpu-stall", copy_and_sleep, .way = way, .calls = 2 };
        g_auto(Sample) sample = count(&job);
        assert_counted(sample, "syscr", 10);
        assert_counted(sample, "syscw", 10);
        assert_counted(sample, "rchar", 1000);
        assert_counted(sample, "wchar", 70);
        assert_counted(sample, "cache-hit", 100);
        assert_true(json_number(sample.values, "cs") >= 9);
    }
}

static void system_calls_are_exact_or_absent(void **state)
{
    g_auto(Sample) sample = count(&(Job){ "sc:getppid syscalls", copy_and_sleep, .way = IN_CALLS, .calls = 2 });
    if (geteuid() == NOBODY || json_has(sample.absent, "syscalls")) {
        assert_true(json_has(sample.absent, "syscalls") && !json_has(sample.values, "syscalls"));
        return;
    }
    assert_counted(sample, "sc:getppid", 10);
    assert_counted(sample, "syscalls", 4 * 10 + 2 + 1);
    assert_stamp(sample, "bracket_cost", "syscalls 1");
}

static void spin_and_sleep(void *unused)
{
    for (int64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + 20 * NS_PER_MS;
         clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
        continue;
    g_usleep(30000);
}

static void a_window_splits_its_wall_time(void **state)
{
    g_auto(Sample) sample = count(&(Job){ "wall", spin_and_sleep, .way = IN_A_WINDOW });
    assert_near(json_number(sample.values, "thread-user") + json_number(sample.values, "thread-system"), 21e6, 1.5e6);
    assert_true(json_number(sample.values, "other-wait") > 29e6 && json_number(sample.values, "runq-wait") >= 0);
    assert_int_equal(json_has(sample.values, "io-stall"), access("/proc/pressure/io", R_OK) == 0);
}

static void do_nothing(void *unused)
{
}

static void a_count_that_is_mostly_the_bracket_gets_a_note(void **state)
{
    need_perf_events();
    g_auto(Sample) empty = count(&(Job){ "task-clock", do_nothing, .way = IN_CALLS, .calls = 20 });
    assert_holds(json_first(empty.notes) ? json_first(empty.notes)->string : NULL, "'task-clock'");
    g_auto(Sample) full = count(&(Job){ "task-clock", spin_and_sleep, .way = IN_CALLS, .calls = 2 });
    assert_null(full.notes);
}

/* A processor has four breakpoints, so this is a real case of running out of counters. */
static void the_fifth_breakpoint_gets_a_pass_of_its_own(void **state)
{
    need_perf_events();
    static volatile uint64_t watched[BREAKPOINTS];
    g_autoptr(GString) plan = g_string_new(NULL);
    for (size_t i = 0; i < BREAKPOINTS; i++) {
        struct perf_event_attr attr = { PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_W,
                                        .bp_addr = (uintptr_t)&watched[i], .bp_len = 8, .exclude_kernel = true };
        unsigned char bytes[sizeof attr];
        memcpy(bytes, &attr, sizeof attr);
        g_string_append(plan, "perf 0 ");
        for (size_t byte = 0; byte < sizeof attr; byte++)
            g_string_append_printf(plan, "%02x", bytes[byte]);
        g_string_append_c(plan, '|');
    }
    EngineCounters *counters = engine_counters_new(plan->str);
    size_t passes = engine_counters_passes(counters);
    for (size_t pass = 0; pass < passes; pass++) {
        engine_counters_open(counters, pass, ENGINE_COUNT_CALLS);
        engine_counters_start(counters);
        for (size_t i = 0; i < BREAKPOINTS * 100; i++)
            watched[i % BREAKPOINTS] = i;
        engine_counters_stop(counters);
        engine_counters_close(counters);
    }
    g_autofree char *report = engine_counters_report(counters);
    engine_counters_free(counters);
    if (passes < 2) /* it has none, or more than x86 */
        skip();
    assert_holds(report, "value 0 0 100|value 1 0 100|value 2 0 100|value 3 0 100|value 4 1 100|");
}

/* An event bound to one processor is enabled, and does not run, while its thread is on another. */
static int open_on_one_cpu(void *cpus, const struct perf_event_attr *attr, pid_t task, int leader)
{
    return (int)syscall(SYS_perf_event_open, attr, task, ((int *)cpus)[1], leader, 0);
}

static void move_to(int cpu)
{
    cpu_set_t set = { 0 };
    CPU_SET(cpu, &set);
    assert_int_equal(sched_setaffinity(0, sizeof set, &set), 0);
}

static void leave_that_cpu(void *cpus)
{
    move_to(((int *)cpus)[0]);
}

static void touch_on_both(void *cpus)
{
    for (int i = 0; i < 20; i++) {
        move_to(((int *)cpus)[i / 10]);
        touch_fresh_pages(NULL);
    }
}

static void real_multiplexing_gives_an_absence_or_an_estimate(void **state)
{
    need_perf_events();
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (CPU_COUNT(&allowed) < 2)
        skip();
    int cpus[2];
    for (int cpu = 0, found = 0; found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = cpu;
    EngineKernel kernel = engine_real_kernel;
    kernel.data = cpus;
    kernel.open = open_on_one_cpu;
    Job job = { "page-faults", touch_on_both, cpus, &kernel, .before_pass = leave_that_cpu };

    move_to(cpus[1]);
    g_auto(Sample) dropped = count(&job);
    job.estimates = true;
    g_auto(Sample) scaled = count(&job);
    job.body = touch_fresh_pages;
    g_auto(Sample) never = count(&job);
    sched_setaffinity(0, sizeof allowed, &allowed);

    assert_absent(dropped, "page-faults", "part of the time");
    assert_true(json_has(scaled.estimated, "page-faults") && json_int(scaled.values, "page-faults") > 11 * PAGES);
    assert_absent(never, "page-faults", "never got a counter");
}

static void run_two_million_instructions(void *unused)
{
#ifdef __x86_64__
    uint64_t left = 1000000;
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#else
    skip();
#endif
}

static void with_a_pmu_a_known_loop_matches_within_a_percent(void **state)
{
    if (!kernel_counts(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false))
        skip();
    for (Way way = IN_BATCHES; way <= IN_A_WINDOW; way++) {
        g_auto(Sample) sample = count(&(Job){ "instructions:u", run_two_million_instructions, .way = way });
        assert_near(json_number(sample.values, "instructions:u"), 2e6, 2e4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fresh_pages_fault_once_each),
        cmocka_unit_test(old_threads_new_threads_and_children_are_counted),
        cmocka_unit_test(many_threads_leave_descriptors_for_the_body),
        cmocka_unit_test(an_older_child_makes_the_coverage_partial),
        cmocka_unit_test(io_is_the_bodys_alone_and_switches_need_no_privilege),
        cmocka_unit_test(system_calls_are_exact_or_absent),
        cmocka_unit_test(a_window_splits_its_wall_time),
        cmocka_unit_test(a_count_that_is_mostly_the_bracket_gets_a_note),
        cmocka_unit_test(the_fifth_breakpoint_gets_a_pass_of_its_own),
        cmocka_unit_test(real_multiplexing_gives_an_absence_or_an_estimate),
        cmocka_unit_test(with_a_pmu_a_known_loop_matches_within_a_percent),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (geteuid() != 0)
        return failures;
    if (setgroups(0, NULL) < 0 || setgid(NOBODY) < 0 || setuid(NOBODY) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0)
        return 1;
    return failures + cmocka_run_group_tests_name("as an ordinary user", tests, NULL, NULL);
}
