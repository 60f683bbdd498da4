/* A forked watcher opens the events on itself, for its descendants to inherit, and starts the command. Having no
 * other child and no other thread, it finds in its own I/O figures just the command's, and can tell whether anything
 * outlives the command. */
#include "stages/measure/counting/counting_child.h"

#include "engine/base/clock.h"
#include "engine/base/process.h"
#include "stages/measure/counters/inside.h"
#include "stages/measure/counters/plan.h"
#include "stages/measure/launcher/supervision.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* In memory that both processes share. */
typedef struct {
    LaunchReply reply;
    char report[ENGINE_MAX_EVENTS * 256];
} Watched;

static int spawn(const Launch *launch, pid_t *out_pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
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

/* Returns the command's process group, or 0 if it did not start. */
static pid_t run_counted(EngineCounters *counters, const Launch *launch, LaunchReply *reply)
{
    pid_t pid;
    supervision_set_limit(launch->timeout_ns);
    int64_t start_ns = monotonic_ns();
    if ((reply->cause = spawn(launch, &pid)))
        return 0;
    reply->cause = supervision_await(pid, WNOWAIT, reply) ? 0 : errno;
    reply->wall_ns = monotonic_ns() - start_ns;
    engine_counters_child_ended(counters, pid);
    wait4(pid, NULL, 0, &reply->resources);
    supervision_finish();
    return pid;
}

static G_NORETURN void watch(EngineCounters *counters, size_t pass, const Launch *launch, const cpu_set_t *cpus,
                             Watched *watched)
{
    signal(SIGCHLD, SIG_DFL);
    supervision_start();
    if (cpus && sched_setaffinity(0, sizeof *cpus, cpus) < 0)
        watched->reply.cause = errno;
    LaunchTexts texts = launch_texts(launch);
    if (watched->reply.cause || !supervision_enter(texts.fixed, launch->append, &watched->reply))
        _exit(EXIT_SUCCESS);
    engine_counters_open(counters, pass, ENGINE_COUNT_BATCHES);
    engine_counters_start(counters);
    pid_t group = run_counted(counters, launch, &watched->reply);
    engine_counters_stop(counters);
    engine_counters_close(counters);
    if (group > 0 && launch->ends_group)
        supervision_end_group(group);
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
    return status == 0 || fail(error, "the process that counts '%s' ended early: %s", launch->program,
                               process_describe_status(status).text);
}

char *counting_child_run(EngineCounters *counters, size_t pass, const Launch *launch, const cpu_set_t *cpus,
                         Usage *out_usage, GError **error)
{
    Watched *watched = mmap(NULL, sizeof *watched, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watched == MAP_FAILED) {
        error_set_errno(error, "cannot count '%s'", launch->program);
        return NULL;
    }
    bool ran = fork_watcher(counters, pass, launch, cpus, watched, error) &&
               launch_read_reply(launch, &watched->reply, out_usage, error);
    char *report = ran ? g_strdup(watched->report) : NULL;
    munmap(watched, sizeof *watched);
    return report;
}
