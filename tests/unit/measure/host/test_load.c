#include "stages/measure/host/load.h"

#include "tests/unit/check.h"

#include <sys/wait.h>
#include <unistd.h>

static void spin(int64_t cpu_ns)
{
    for (int64_t end_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) + cpu_ns;
         clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) < end_ns;)
        continue;
}

/* Meters one window in a child process while `cpu_ns` is burnt on every processor inside its tree, or on one
 * outside it. Returns the processor time
 * that the meter did not put down to others, and in `out_others_ns` the rest. */
static double meter_in_child(bool burn_inside, int64_t cpu_ns, double *out_others_ns)
{
    int to_parent[2] = { -1, -1 }, to_child[2] = { -1, -1 };
    assert_true(pipe(to_parent) == 0 && pipe(to_child) == 0);
    double figures[2] = { 0 };
    char byte = 0;
    pid_t child = fork();
    if (child == 0) {
        LoadMeter *meter = load_meter_new();
        for (long i = 0; burn_inside && i < sysconf(_SC_NPROCESSORS_ONLN); i++) {
            if (fork() == 0) {
                spin(cpu_ns);
                _exit(0);
            }
        }
        bool talked = write(to_parent[1], &byte, 1) == 1 && read(to_child[0], &byte, 1) == 1;
        while (wait(NULL) > 0)
            continue;
        figures[0] = (double)load_meter_window_ns(meter) * (double)sysconf(_SC_NPROCESSORS_ONLN);
        figures[1] = load_meter_read(meter);
        _exit(!talked || write(to_parent[1], figures, sizeof figures) < 0);
    }
    assert_int_equal(read(to_parent[0], &byte, 1), 1);
    spin(burn_inside ? 0 : cpu_ns);
    assert_int_equal(write(to_child[1], &byte, 1), 1);
    assert_int_equal(read(to_parent[0], figures, sizeof figures), sizeof figures);
    waitpid(child, NULL, 0);
    *out_others_ns = figures[0] * figures[1];
    return figures[0] - *out_others_ns;
}

/* Both bounds hold however busy the host is. */
static void what_others_burn_is_load(void **state)
{
    double others_ns;
    meter_in_child(false, 600 * NS_PER_MS, &others_ns);
    assert_true(others_ns > 450 * NS_PER_MS);
}

static void what_descendants_burn_is_not(void **state)
{
    double others_ns;
    double rest_ns = meter_in_child(true, 600 * NS_PER_MS, &others_ns);
    assert_true(rest_ns > 450.0 * NS_PER_MS * (double)sysconf(_SC_NPROCESSORS_ONLN));
}

static void a_short_window_gives_no_figure(void **state)
{
    g_autoptr(LoadMeter) meter = load_meter_new();
    int64_t start_ns = monotonic_ns();
    double load = load_meter_read(meter);
    assert_true(isnan(load) || monotonic_ns() - start_ns > LOAD_LEAST_WINDOW_NS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_others_burn_is_load),
        cmocka_unit_test(what_descendants_burn_is_not),
        cmocka_unit_test(a_short_window_gives_no_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
