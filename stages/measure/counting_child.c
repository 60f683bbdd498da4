/* A forked watcher opens the events on itself, for its descendants to inherit, and starts the command. Having no
 * other child and no other thread, it finds in its own I/O figures just the command's, and can tell whether anything
 * outlives the command. */
#include "stages/measure/counting_child.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/process.h"
#include "stages/measure/counters/inside.h"
#include "stages/measure/counters/plan.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* In memory that both processes share. */
typedef struct {
    int cause; /* an errno if the command could not be started */
    Usage usage;
    char report[ENGINE_MAX_EVENTS * 256];
} Watched;

static void add_stream(posix_spawn_file_actions_t *actions, int stream, const char *path, int flags)
{
    posix_spawn_file_actions_addopen(actions, stream, path ? path : "/dev/null", flags, 0644);
}

static int spawn(const Launch *launch, pid_t *out_pid)
{
    int writing = O_WRONLY | O_CREAT | O_APPEND | (launch->append ? 0 : O_TRUNC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, launch->folder);
    add_stream(&actions, STDIN_FILENO, launch->input_path, O_RDONLY);
    add_stream(&actions, STDOUT_FILENO, launch->output_path, writing);
    add_stream(&actions, STDERR_FILENO, launch->error_path, writing);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    int cause = posix_spawn(out_pid, launch->program, &actions, &attributes, launch->arguments, launch->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static bool has_changed(pid_t pid, int options, siginfo_t *out_info)
{
    *out_info = (siginfo_t){ 0 };
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, out_info, options));
    return out_info->si_pid == pid;
}

/* Leaves it unreaped. Kills it as the launcher would, and then says why in `out_end`. `wakers` holds SIGCHLD, which
 * is blocked. */
static void await_end(pid_t pid, int64_t deadline_ns, const sigset_t *wakers, Usage *out_end)
{
    siginfo_t info;
    while (!has_changed(pid, WEXITED | WNOWAIT | WNOHANG, &info)) {
        int64_t left_ns = deadline_ns - monotonic_ns();
        out_end->timed_out = left_ns <= 0;
        if (has_changed(pid, WSTOPPED | WNOHANG, &info) && (info.si_status == SIGTTIN || info.si_status == SIGTTOU))
            out_end->status = W_STOPCODE(info.si_status);
        if (out_end->timed_out || out_end->status) {
            kill(-pid, SIGKILL);
            kill(pid, SIGKILL);
            has_changed(pid, WEXITED | WNOWAIT, &info);
            return;
        }
        sigtimedwait(wakers, NULL, &(struct timespec){ left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND });
    }
}

/* As in the launcher: orphans are our children, get a second to end, and are then killed. */
static void end_group(pid_t group)
{
    int64_t deadline_ns = monotonic_ns() + NS_PER_SECOND;
    for (pid_t reaped; (reaped = waitpid(-group, NULL, WNOHANG)) >= 0;) {
        if (reaped == 0 && monotonic_ns() >= deadline_ns && kill(-group, SIGKILL) < 0)
            return;
        if (reaped == 0)
            g_usleep(1000);
    }
}

/* Returns the command's process group, or 0 if it did not start. */
static pid_t run_counted(EngineCounters *counters, const Launch *launch, Watched *watched)
{
    sigset_t wakers;
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigprocmask(SIG_BLOCK, &wakers, NULL);
    pid_t pid;
    int64_t start_ns = monotonic_ns();
    if ((watched->cause = spawn(launch, &pid)))
        return 0;
    Usage end = { 0 };
    await_end(pid, launch->timeout_ns ? start_ns + launch->timeout_ns : INT64_MAX, &wakers, &end);
    int64_t wall_ns = monotonic_ns() - start_ns;
    engine_counters_child_ended(counters, pid);

    int status = 0;
    struct rusage resources = { 0 };
    wait4(pid, &status, 0, &resources);
    watched->usage = usage_from(&resources);
    watched->usage.wall_ns = wall_ns;
    watched->usage.status = end.status ? end.status : status;
    watched->usage.timed_out = end.timed_out;
    while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
        continue;
    return pid;
}

static G_NORETURN void watch(EngineCounters *counters, size_t pass, const Launch *launch, const cpu_set_t *cpus,
                             Watched *watched)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || (cpus && sched_setaffinity(0, sizeof *cpus, cpus) < 0)) {
        watched->cause = errno;
        _exit(EXIT_SUCCESS);
    }
    engine_counters_open(counters, pass, ENGINE_COUNT_BATCHES);
    engine_counters_start(counters);
    pid_t group = run_counted(counters, launch, watched);
    engine_counters_stop(counters);
    engine_counters_close(counters);
    if (group > 0 && launch->ends_group)
        end_group(group);
    const char *report = engine_counters_report(counters);
    bool whole = report && g_strlcpy(watched->report, report, sizeof watched->report) < sizeof watched->report;
    _exit(whole ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool fork_watcher(EngineCounters *counters, size_t pass, const Launch *launch, const cpu_set_t *cpus,
                         Watched *watched, GError **error)
{
    pid_t watcher = fork();
    if (watcher == 0)
        watch(counters, pass, launch, cpus, watched);
    int status;
    if (watcher < 0 || TEMP_FAILURE_RETRY(waitpid(watcher, &status, 0)) < 0)
        return fail_errno(error, "cannot count '%s'", launch->program);
    if (status != 0)
        return fail(error, "the process that counts '%s' ended early: %s", launch->program,
                    process_describe_status(status).text);
    return !watched->cause || fail(error, "cannot run '%s' in its folder with its streams: %s", launch->program,
                                   g_strerror(watched->cause));
}

char *counting_child_run(EngineCounters *counters, size_t pass, const Launch *launch, const cpu_set_t *cpus,
                         Usage *out_usage, GError **error)
{
    Watched *watched = mmap(NULL, sizeof *watched, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watched == MAP_FAILED) {
        error_set_errno(error, "cannot count '%s'", launch->program);
        return NULL;
    }
    char *report = fork_watcher(counters, pass, launch, cpus, watched, error) ? g_strdup(watched->report) : NULL;
    *out_usage = watched->usage;
    munmap(watched, sizeof *watched);
    return report;
}
