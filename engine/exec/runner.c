#include "engine/exec/runner.h"

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/process.h"
#include "engine/exec/host_lock.h"
#include "engine/exec/job_folder.h"
#include "engine/exec/step_process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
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
    int status;
    bool ended;
} Child;

static void send_plain_event(const char *name)
{
    g_autoptr(Json) event = cJSON_CreateObject();
    json_add_text(event, "event", name);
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
            send_plain_event("started");
        if (held)
            return true;
        if (!told)
            send_plain_event("waiting");
        runner->stopping = poll(&(struct pollfd){ ENGINE_FD, POLLIN }, 1, HOST_LOCK_RETRY_MS) > 0;
        if (runner->stopping)
            return fail(error, "interrupted");
    }
}

static bool enter_job_folder(const Runner *runner, const Json *job, int channel_fd, GError **error)
{
    g_autofree char *log_path = g_strconcat(runner->folder.path, "/log", NULL);
    int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (log < 0 || nothing < 0 || chdir(json_text(job, "cwd")) < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
        return fail_errno(error, "entering '%s'", runner->folder.path);
    closefrom(channel_fd + 1);
    if (json_has(job, "caller_folder"))
        umask(runner->caller_umask);
    environ = job_folder_environment(&runner->folder, job);
    return true;
}

static void become_worker(const Kind *kind, const Json *job, GError **error)
{
    g_autofree char *relative = g_strconcat("libexec/engine/", kind->worker, NULL);
    g_autofree char *worker = installed_path(relative);
    g_autofree char *text = json_print(job, JSON_LINE);
    char job_path[] = "../job.json";
    if (!file_write(job_path, text, strlen(text), error))
        return;
    execv(worker, (char *[]){ worker, job_path, NULL });
    fail_errno(error, "starting the worker '%s'", worker);
}

static int child_main(const Runner *runner, const Json *job, int channel_fd)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    dup2(channel_fd, STEP_CHANNEL_FD);

    const Kind *kind = job_kind(runner->registry, job);
    g_autoptr(GError) error = NULL;
    if (enter_job_folder(runner, job, STEP_CHANNEL_FD, &error)) {
        if (!kind->worker)
            return step_process_run(runner->registry, kind, kind->run, job);
        become_worker(kind, job, &error);
    }
    step_process_report("error", error->message);
    return EXIT_FAILED;
}

static bool start_child(const Runner *runner, const Json *job, Child *child, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "starting the step");
    channel_init(&child->channel, ends[0]);
    g_auto(Fd) theirs = ends[1];
    child->pid = fork();
    if (child->pid == 0)
        _exit(child_main(runner, job, theirs));
    return child->pid > 0 || fail_errno(error, "starting the step");
}

static void read_child(Child *child)
{
    if (!channel_fill(&child->channel))
        fd_clear(&child->channel.fd);
    for (Json *event; (event = channel_next(&child->channel)); cJSON_Delete(event)) {
        const char *name = json_text(event, "event"), *text = json_text(event, "text");
        if (text_is(name, "progress") || text_is(name, "note"))
            channel_send(ENGINE_FD, event);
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
            return fail(error, "interrupted");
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
    Child child = { .result = result, .contents = contents };
    bool in_time =
        start_child(runner, job, &child, error) && watch_child(runner, &child, json_int(job, "timeout_ns"), error);
    if (child.pid > 0 && !child.ended)
        kill(-child.pid, SIGKILL);
    process_end_descendants();
    while (child.pid > 0 && poll(&(struct pollfd){ child.channel.fd, POLLIN }, 1, 0) > 0)
        read_child(&child);
    channel_clear(&child.channel);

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
                     job_folder_store_outputs(&runner->folder, job, contents, result, error);
    job_folder_store_log(&runner->folder, result);
    /* Still under the lock: nothing may be measured while a large folder is being removed. */
    job_folder_empty(&runner->folder, job);
    json_add_int(result, "wall_ns", monotonic_ns() - start_ns);
    return succeeded;
}

static void serve(Runner *runner, Json *job)
{
    g_autoptr(Json) result = cJSON_CreateObject();
    g_autoptr(GError) error = NULL;
    json_add_text(result, "event", "done");
    if (!carry_out(runner, job, result, &error))
        json_add_text(result, "error", error->message);
    if (runner->host_lock >= 0)
        host_lock_release(runner->host_lock);
    channel_send(ENGINE_FD, result);
}

int runner_main(const Registry *registry, const char *work, const char *folder)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    /* Being opened first, this takes STEP_CHANNEL_FD, so that a child's own channel never has that number. */
    g_auto(Fd) signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Not "engine": whoever kills the engine by name must leave the runners to end its steps. */
    prctl(PR_SET_NAME, "step-runner");

    Runner runner = { registry, { work, folder }, signals, .host_lock = -1, .caller_umask = umask(022) };
    g_auto(Channel) engine;
    channel_init(&engine, ENGINE_FD);
    while (signals >= 0 && !runner.stopping && channel_fill(&engine)) {
        g_autoptr(Json) job = channel_next(&engine);
        if (job)
            serve(&runner, job);
    }
    return EXIT_FINE;
}
