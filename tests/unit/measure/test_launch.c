#include "stages/measure/launch.h"

#include "engine/base/clock.h"
#include "tests/unit/measure/scenario.h"

#include <signal.h>
#include <sys/wait.h>

static Usage run_shell(Launcher *launcher, const char *script, Launch launch)
{
    launch.program = "/bin/sh";
    launch.arguments = (char *[]){ "sh", "-c", (char *)script, NULL };
    launch.environment = (char *[]){ "PATH=/usr/bin:/bin", "WORD=two words", NULL };
    launch.folder = g_getenv("PWD");
    Usage usage;
    assert_true(launcher_run(launcher, &launch, &usage, NULL));
    return usage;
}

static int set_up(void **state)
{
    return enter_scratch_folder(state) == 0 && g_setenv("PWD", *state, true) ? 0 : -1;
}

static void streams_and_environment_are_the_given_ones(void **state)
{
    g_autoptr(Launcher) launcher = launcher_new(NULL);
    assert_true(file_write("in", "fed\n", 4, NULL));
    Launch launch = { .input_path = "in", .output_path = "out", .error_path = "out" };
    run_shell(launcher, "echo gone", launch);
    assert_int_equal(WEXITSTATUS(run_shell(launcher, "cat; echo \"$WORD$HOME\" >&2; exit 3", launch).status), 3);
    launch.append = true;
    run_shell(launcher, "echo more", launch);
    g_autofree char *output = file_read("out", SIZE_MAX, NULL, NULL);
    assert_string_equal(output, "fed\ntwo words\nmore\n");
}

static void peak_memory_is_the_childs_own(void **state)
{
    size_t size = (size_t)128 << 20;
    g_autofree char *ballast = memset(g_malloc(size), 1, size);
    g_autoptr(Launcher) launcher = launcher_new(NULL);
    Usage large = run_shell(launcher, "dd if=/dev/zero of=/dev/null bs=64M count=1", (Launch){ 0 });
    Usage small = run_shell(launcher, ":", (Launch){ 0 });
    assert_in_range(large.max_rss_bytes, 64 << 20, 100 << 20);
    assert_in_range(small.max_rss_bytes, 1, 8 << 20);
    assert_int_equal(ballast[size - 1], 1);
}

static void the_watchdog_kills_the_whole_group(void **state)
{
    g_autoptr(Launcher) launcher = launcher_new(NULL);
    assert_int_equal(mkfifo("held", 0600), 0);
    g_auto(Fd) held = open("held", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Usage usage =
        run_shell(launcher, "sleep 60 & sleep 60", (Launch){ .output_path = "held", .timeout_ns = 200 * NS_PER_MS });
    assert_true(usage.timed_out && WIFSIGNALED(usage.status));
    assert_in_range(usage.wall_ns, 190 * NS_PER_MS, 30 * NS_PER_SECOND);
    /* The pipe ends only once every process that holds it is gone. */
    alarm(30);
    fcntl(held, F_SETFL, 0);
    assert_int_equal(read(held, (char[1]){ 0 }, 1), 0);
    alarm(0);
    assert_false(run_shell(launcher, "sleep 0.3", (Launch){ 0 }).timed_out);
}

static void a_program_that_cannot_start_is_an_error(void **state)
{
    g_autoptr(Launcher) launcher = launcher_new(NULL);
    g_autoptr(GError) error = NULL;
    Launch launch = { "/no/such/program", (char *[]){ "x", NULL }, (char *[]){ NULL }, "/" };
    assert_false(launcher_run(launcher, &launch, &(Usage){ 0 }, &error));
    assert_string_equal(error->message, "cannot run '/no/such/program': No such file or directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_and_environment_are_the_given_ones),
        cmocka_unit_test(peak_memory_is_the_childs_own),
        cmocka_unit_test(the_watchdog_kills_the_whole_group),
        cmocka_unit_test(a_program_that_cannot_start_is_an_error),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch_folder);
}
