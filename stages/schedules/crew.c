#include "stages/schedules/crew.h"

#include "engine/base/clock.h"
#include "engine/base/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    POLL_MS = 100,
    LAST_WORDS_LINES = 10,
};

WorkerJob *worker_job_new(void)
{
    return memset(g_malloc(sizeof(WorkerJob)), 0, offsetof(WorkerJob, picks));
}

Crew *crew_new(const Exploration *exploration, char **command, const WorkerJob *job, int count, GError **error)
{
    g_autoptr(Crew) crew = g_new(Crew, 1);
    *crew = (Crew){ exploration,
                    command,
                    MAP_FAILED,
                    sizeof(Shared) + count * sizeof(WorkerReport),
                    count,
                    memfd_create("explore", MFD_CLOEXEC),
                    memfd_create("output", MFD_CLOEXEC) };
    if (crew->memory < 0 || crew->output < 0 || fcntl(crew->output, F_SETFL, O_APPEND) < 0 ||
        ftruncate(crew->memory, (off_t)crew->size) < 0 ||
        (crew->shared = mmap(NULL, crew->size, PROT_READ | PROT_WRITE, MAP_SHARED, crew->memory, 0)) == MAP_FAILED) {
        fail_errno(error, "making memory to share with the program");
        return NULL;
    }
    memcpy(&crew->shared->job, job, offsetof(WorkerJob, picks) + job->pick_count);
    crew->shared->end_run = job->limit;
    return g_steal_pointer(&crew);
}

void crew_free(Crew *crew)
{
    if (crew->shared != MAP_FAILED)
        munmap(crew->shared, crew->size);
    fd_clear(&crew->memory);
    fd_clear(&crew->output);
    g_free(crew);
}

static GStrv worker_environment(const Crew *crew, int index)
{
    GStrv environment = g_get_environ();
    environment =
        g_environ_setenv(environment, PROTOCOL_VARIABLE, format_short("%d %d", crew->memory, index).text, true);
    /* A symbol that is bound during a run would be unbound again after it. */
    environment = g_environ_setenv(environment, "LD_BIND_NOW", "1", true);
    return g_environ_setenv(environment, "UBSAN_OPTIONS", "halt_on_error=1", false);
}

/* Where addresses are random, the program's own differ between a search and its replay; some hosts insist. */
static void fix_addresses(void *unused)
{
    personality(ADDR_NO_RANDOMIZE);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static bool start_worker(const Crew *crew, int index, int alive, GPid *out_pid, GError **error)
{
    g_auto(GStrv) environment = worker_environment(crew, index);
    const int kept[] = { crew->memory, alive };
    return g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)crew->command, (const char *const *)environment,
                                            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDIN_FROM_DEV_NULL, fix_addresses,
                                            NULL, -1, crew->output, crew->output, kept, kept, G_N_ELEMENTS(kept),
                                            out_pid, NULL, NULL, NULL, error);
}

bool crew_exec(Crew *crew, char **words, GError **error)
{
    g_auto(GStrv) environment = worker_environment(crew, 0);
    fcntl(crew->memory, F_SETFD, 0);
    personality(ADDR_NO_RANDOMIZE);
    execvpe(words[0], words, environment);
    return fail_errno(error, "starting '%s'", words[0]);
}

char *crew_output(const Crew *crew, int lines)
{
    return file_tail(format_short("/proc/self/fd/%d", crew->output).text, lines);
}

/* The workers hold the other end of the pipe. */
static void watch(Crew *crew, int alive, int64_t deadline_ns)
{
    const Exploration *exploration = crew->exploration;
    while (poll(&(struct pollfd){ alive, POLLIN }, 1, POLL_MS) <= 0) {
        if (monotonic_ns() >= deadline_ns)
            crew->shared->out_of_time = true;
        uint64_t schedules = 0;
        for (int i = 0; i < crew->count; i++)
            schedules += crew->shared->reports[i].schedules;
        if (exploration->progress && crew->shared->job.task == TASK_SEARCH)
            exploration->progress(schedules, exploration->data);
    }
}

static bool reap_worker(const Crew *crew, int index, GPid pid, GError **error)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (crew->shared->reports[index].finished)
        return true;
    g_autofree char *output = crew_output(crew, LAST_WORDS_LINES);
    return fail(error, "'%s' ended %s: %s%s%s", crew->command[0],
                crew->shared->reports[index].started ? "outside any run" : "before its first run",
                process_describe_status(status).text, *output ? "\n" : "", g_strchomp(output));
}

bool crew_run(Crew *crew, int64_t deadline_ns, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "making a pipe");
    g_auto(Fd) alive = ends[0];
    g_autofree GPid *pids = g_new(GPid, crew->count);
    int started = 0;
    while (started < crew->count && start_worker(crew, started, ends[1], &pids[started], error))
        started++;
    close(ends[1]);
    bool fine = started == crew->count;
    watch(crew, alive, fine ? deadline_ns : 0);
    for (int i = 0; i < started; i++)
        fine &= reap_worker(crew, i, pids[i], fine ? error : NULL);
    return fine;
}
