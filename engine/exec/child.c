#include "engine/exec/child.h"

#include "engine/base/files.h"
#include "engine/exec/step_process.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

enum {
    LAUNCH_STACK_BYTES = 64 * 1024,
};

/* All that the child needs is ready before it starts, since it may share our memory until it has become a program. */
typedef struct {
    pid_t runner;
    const char *folder;
    int log;
    int channel; /* -1 for a program that is not ours */
    mode_t umask;
    GStrv environment;
    char *program; /* NULL if the kind runs in a fork */
    GStrv arguments;
    int cause; /* why the child gave up */
} Launch;

static void launch_clear(Launch *launch)
{
    fd_clear(&launch->log);
    fd_clear(&launch->channel);
    g_strfreev(launch->environment);
    g_strfreev(launch->arguments);
    g_free(launch->program);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)

static bool settle_in(const Launch *launch)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    umask(launch->umask);
    int nothing = open("/dev/null", O_RDONLY);
    if (getppid() != launch->runner || chdir(launch->folder) < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(launch->log, STDOUT_FILENO) < 0 || dup2(launch->log, STDERR_FILENO) < 0 ||
        (launch->channel >= 0 && dup2(launch->channel, STEP_CHANNEL_FD) < 0))
        return false;
    closefrom(STEP_CHANNEL_FD + (launch->channel >= 0));
    return true;
}

static int become_program(void *data)
{
    Launch *launch = data;
    if (settle_in(launch))
        execve(launch->program, launch->arguments, launch->environment);
    launch->cause = errno;
    return EXIT_FAILED;
}

/* Copying the runner for a fork would cost a third as much as a small step. */
static pid_t start_program(Launch *launch, GError **error)
{
    g_autofree char *stack = g_malloc(LAUNCH_STACK_BYTES);
    pid_t pid = clone(become_program, stack + LAUNCH_STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    if (pid > 0 && !launch->cause)
        return pid;
    fail(error, "starting '%s': %s", launch->program, g_strerror(pid > 0 ? launch->cause : errno));
    return -1;
}

static pid_t start_fork(const ChildSetting *setting, const Kind *kind, const Json *job, Launch *launch, GError **error)
{
    pid_t pid = fork();
    if (pid == 0) {
        environ = launch->environment;
        _exit(settle_in(launch) ? step_process_run(setting->registry, kind, kind->run, job) : EXIT_FAILED);
    }
    if (pid < 0)
        fail_errno(error, "starting the step");
    return pid;
}

static bool open_channel(Launch *launch, Channel *channel, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "starting the step");
    channel->fd = ends[0];
    launch->channel = ends[1];
    return true;
}

static bool choose_worker(const JobFolder *folder, const Kind *kind, const Json *job, Launch *launch, GError **error)
{
    g_autofree char *job_path = g_strconcat(folder->path, "/job.json", NULL);
    g_autofree char *text = json_print(job, JSON_LINE);
    launch->program = installed_helper(kind->worker);
    launch->arguments = g_strdupv((char *[]){ launch->program, job_path, NULL });
    return file_write(job_path, text, strlen(text), error);
}

static void choose_command(const Kind *kind, const Json *job, Launch *launch)
{
    launch->arguments = kind->command_line(json_get(job, "fields"));
    const char *found = json_text(json_get(json_get(job, "programs"), launch->arguments[0]), "path");
    launch->program = found ? g_strdup(found) : g_strconcat("/bin/", launch->arguments[0], NULL);
    /* Started under a bare name, bash would search PATH for itself. */
    g_free(launch->arguments[0]);
    launch->arguments[0] = g_strdup(launch->program);
}

pid_t child_start(const ChildSetting *setting, const Json *job, Channel *out_channel, GError **error)
{
    const Kind *kind = job_kind(setting->registry, job);
    channel_init(out_channel, -1);
    g_auto(Launch) launch = {
        .runner = getpid(),
        .folder = json_text(job, "cwd"),
        .log = job_folder_open_log(setting->folder, error),
        .channel = -1,
        .umask = json_has(job, "caller_folder") ? setting->caller_umask : JOB_UMASK,
        .environment = job_folder_environment(setting->folder, job),
    };
    if (launch.log < 0 || (!kind->command_line && !open_channel(&launch, out_channel, error)) ||
        (kind->worker && !choose_worker(setting->folder, kind, job, &launch, error)))
        return -1;
    if (kind->command_line)
        choose_command(kind, job, &launch);
    return launch.program ? start_program(&launch, error) : start_fork(setting, kind, job, &launch, error);
}
