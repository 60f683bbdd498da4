#include "engine/exec/runner.h"

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/process.h"
#include "engine/exec/child.h"
#include "engine/exec/executor.h"
#include "engine/exec/host_lock.h"
#include "engine/exec/job_outputs.h"
#include "engine/exec/undo.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#define ENGINE_FD STDIN_FILENO

typedef struct {
    const Registry *registry;
    JobFolder folder;
    int signals; /* children that end, and requests to stop */
    int host_lock;
    mode_t caller_umask;
    bool stopping;
} Runner;

typedef struct {
    pid_t pid;
    Channel channel;
    Json *result;
    Json *contents;
    Json *undos;
    int status;
    bool ended;
} Child;

static void tell_engine(const char *name, const char *text)
{
    g_autoptr(Json) event = executor_event(name, text);
    channel_send(ENGINE_FD, event);
}

static bool take_host(Runner *runner, bool alone, GError **error)
{
    if (runner->host_lock < 0 && (runner->host_lock = host_lock_open(error)) < 0)
        return false;
    for (bool held = false, told = false;; told = true) {
        if (!host_lock_try(runner->host_lock, alone, &held, error))
            return false;
        if (held && told)
            tell_engine("started", NULL);
        if (held)
            return true;
        if (!told)
            tell_engine("waiting", NULL);
        runner->stopping = poll(&(struct pollfd){ ENGINE_FD, POLLIN }, 1, HOST_LOCK_RETRY_MS) > 0;
        if (runner->stopping)
            return fail(error, EXECUTOR_INTERRUPTED);
    }
}

static void set_undo(Child *child, const char *name, const Json *event)
{
    cJSON_DeleteItemFromObjectCaseSensitive(child->undos, name);
    if (json_has(event, "arguments"))
        json_add_copy(child->undos, name, event);
}

static void run_undos(const Runner *runner, const Json *job, const Json *undos)
{
    g_autofree char *failure = undo_run_all(undos, json_has(job, "caller_folder") ? runner->caller_umask : JOB_UMASK);
    if (failure)
        tell_engine("note", failure);
}

static void read_child(Child *child)
{
    if (!channel_fill(&child->channel))
        fd_clear(&child->channel.fd);
    for (Json *event; (event = channel_next(&child->channel)); cJSON_Delete(event)) {
        const char *name = json_text(event, "event"), *text = json_text(event, "text");
        if (text_is(name, "progress") || text_is(name, "note"))
            channel_send(ENGINE_FD, event);
        else if (text_is(name, "undo"))
            set_undo(child, text, event);
        else if (text_is(name, "content"))
            json_add_text(child->contents, text, json_text(event, "sha256"));
        else if (name && !json_has(child->result, name))
            json_add_text(child->result, name, text);
    }
}

static void read_signals(Runner *runner, Child *child)
{
    struct signalfd_siginfo received;
    while (read(runner->signals, &received, sizeof received) > 0)
        runner->stopping |= received.ssi_signo != SIGCHLD;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == child->pid) {
            child->status = status;
            child->ended = true;
        }
    }
}

static bool watch_child(Runner *runner, Child *child, int64_t timeout_ns, GError **error)
{
    int64_t deadline_ns = monotonic_ns() + timeout_ns;
    while (!child->ended) {
        int64_t left_ns = deadline_ns - monotonic_ns();
        if (runner->stopping)
            return fail(error, EXECUTOR_INTERRUPTED);
        if (timeout_ns > 0 && left_ns <= 0)
            return fail(error, "timed out after %s", format_duration((double)timeout_ns).text);
        struct pollfd watched[] = { { ENGINE_FD, POLLIN }, { runner->signals, POLLIN }, { child->channel.fd, POLLIN } };
        poll(watched, G_N_ELEMENTS(watched), timeout_ns > 0 ? (int)MIN(left_ns / NS_PER_MS + 1, INT_MAX) : -1);
        runner->stopping |= watched[0].revents != 0;
        if (watched[2].revents)
            read_child(child);
        if (watched[1].revents)
            read_signals(runner, child);
    }
    return true;
}

static bool run_child(Runner *runner, const Json *job, Json *result, Json *contents, GError **error)
{
    g_autoptr(Json) undos = cJSON_CreateObject();
    Child child = { .result = result, .contents = contents, .undos = undos };
    child.pid = child_start(&(ChildSetting){ runner->registry, &runner->folder, runner->caller_umask }, job,
                            &child.channel, error);
    bool in_time = child.pid > 0 && watch_child(runner, &child, json_int(job, "timeout_ns"), error);
    if (child.pid > 0 && !child.ended)
        kill(-child.pid, SIGKILL);
    process_end_descendants();
    while (child.channel.fd >= 0 && poll(&(struct pollfd){ child.channel.fd, POLLIN }, 1, 0) > 0)
        read_child(&child);
    channel_clear(&child.channel);
    run_undos(runner, job, undos);

    g_autoptr(Json) reported = cJSON_DetachItemFromObjectCaseSensitive(result, "error");
    if (!in_time)
        return false;
    return child.status == 0 ||
           fail(error, "%s", reported ? reported->valuestring : process_describe_status(child.status).text);
}

static bool carry_out(Runner *runner, Json *job, Json *result, GError **error)
{
    if (!take_host(runner, json_bool(job, "alone"), error))
        return false;
    int64_t start_ns = monotonic_ns();
    g_autoptr(Json) contents = cJSON_CreateObject();
    json_add_format(job, "cwd", "%s/work", runner->folder.path);
    bool succeeded = job_folder_prepare(&runner->folder, job, error) &&
                     run_child(runner, job, result, contents, error) &&
                     job_outputs_store(&runner->folder, job, contents, result, error);
    succeeded &= job_outputs_store_log(&runner->folder, job, result, succeeded ? error : NULL);
    /* Still under the lock: nothing may be measured while a large folder is being removed. */
    job_folder_empty(&runner->folder, job);
    json_add_int(result, "wall_ns", monotonic_ns() - start_ns);
    return succeeded;
}

static void serve(Runner *runner, Json *job)
{
    g_autoptr(Json) result = executor_event("done", NULL);
    g_autoptr(GError) error = NULL;
    if (!carry_out(runner, job, result, &error))
        json_add_text(result, "error", error->message);
    if (runner->host_lock >= 0)
        host_lock_release(runner->host_lock);
    channel_send(ENGINE_FD, result);
}

static int serve_all(const Registry *registry, const char *work, const char *folder, const sigset_t *watched)
{
    /* Being opened first, this takes STEP_CHANNEL_FD, so that a child's own channel never has that number. */
    g_auto(Fd) signals = signalfd(-1, watched, SFD_CLOEXEC | SFD_NONBLOCK);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    prctl(PR_SET_NAME, "step-runner");

    Runner runner = { registry, { work, folder }, signals, .host_lock = -1, .caller_umask = umask(JOB_UMASK) };
    g_auto(Channel) engine;
    channel_init(&engine, ENGINE_FD);
    while (signals >= 0 && !runner.stopping && channel_fill(&engine)) {
        g_autoptr(Json) job = channel_next(&engine);
        if (job)
            serve(&runner, job);
    }
    job_folder_clear(&runner.folder);
    return EXIT_FINE;
}

/* Whichever of the runner and its keeper is killed, the other ends the step and all that it started. */
static int keep(pid_t runner, const sigset_t *watched)
{
    int status = 0;
    for (int number; waitpid(runner, &status, WNOHANG) == 0;)
        if (sigwait(watched, &number) == 0 && number != SIGCHLD)
            kill(runner, number);
    process_end_descendants();
    /* The engine is told how the runner ended. */
    if (WIFSIGNALED(status))
        raise(WTERMSIG(status));
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILED;
}

int runner_main(const Registry *registry, const char *work, const char *folder)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Not "engine": whoever kills the engine by name must leave these two to end its steps. */
    prctl(PR_SET_NAME, "step-keeper");
    pid_t runner = fork();
    if (runner < 0)
        return EXIT_FAILED;
    return runner == 0 ? serve_all(registry, work, folder, &watched) : keep(runner, &watched);
}
