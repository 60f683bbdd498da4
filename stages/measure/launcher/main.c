/* engine-launcher: starts, times and waits for one process at a time. It links nothing but a static libc, as its own
 * peak memory is the least that any child can be reported to have used. */
#include "engine/base/clock.h"
#include "stages/measure/launcher/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with the watchdog's handler and, until its exec, with the child. */
static volatile sig_atomic_t running_pid, timed_out, exec_errno;
static volatile int64_t start_ns;

static void on_deadline(int signal_number)
{
    timed_out = true;
    if (running_pid > 0) {
        kill(-running_pid, SIGKILL);
        kill(running_pid, SIGKILL);
    }
}

static void set_watchdog(int64_t timeout_ns)
{
    int64_t timeout_us = (timeout_ns + 999) / 1000;
    setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { timeout_us / 1000000, timeout_us % 1000000 } }, NULL);
}

/* A child that wants the terminal, as for a password, is stopped and would wait for ever. It keeps that status. */
static bool await_end(pid_t pid, LaunchReply *reply)
{
    while (wait4(pid, &reply->status, WUNTRACED, &reply->resources) == pid) {
        if (!WIFSTOPPED(reply->status))
            return true;
        if (WSTOPSIG(reply->status) == SIGTTIN || WSTOPSIG(reply->status) == SIGTTOU)
            return kill(-pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid;
    }
    return false;
}

typedef struct {
    const char *program;
    char **arguments, **environment;
} Command;

/* The child inherits all but its process group, and reads the clock itself, so that the time is from exec to exit and
 * holds none of our own work. */
static int become_command(void *data)
{
    const Command *command = data;
    setpgid(0, 0);
    start_ns = monotonic_ns();
    execve(command->program, command->arguments, command->environment);
    exec_errno = errno;
    _exit(127);
}

/* Orphans are our children, so this blocks until the group is empty. A daemon with a group of its own is spared. */
static bool end_group(pid_t group)
{
    bool had_members = false;
    set_watchdog(NS_PER_SECOND);
    while (waitpid(-group, NULL, 0) > 0)
        had_members = true;
    return had_members;
}

static void run_timed(Command *command, const LaunchRequest *request, LaunchReply *reply)
{
    static _Alignas(16) char child_stack[16384];
    running_pid = timed_out = exec_errno = 0;
    set_watchdog(request->timeout_ns);
    /* As vfork, but without being woken at the exec, which would add 5% to the time of an empty program. */
    pid_t pid = clone(become_command, child_stack + sizeof child_stack, CLONE_VM | SIGCHLD, command);
    running_pid = pid;
    if (timed_out)
        on_deadline(SIGALRM);
    reply->cause = pid < 0 || !await_end(pid, reply) ? errno : exec_errno;
    reply->wall_ns = monotonic_ns() - start_ns;
    reply->timed_out = timed_out;
    reply->left_processes = request->ends_group && pid > 0 && end_group(pid);
    running_pid = 0;
    set_watchdog(0);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static bool redirect(const char *path, int flags, int stream)
{
    int fd = open(path, flags | O_CLOEXEC, 0644);
    return fd >= 0 && dup2(fd, stream) >= 0 && close(fd) == 0;
}

static bool enter(char *const *fixed, bool append, LaunchReply *reply)
{
    int writing = O_WRONLY | O_CREAT | O_APPEND | (append ? 0 : O_TRUNC);
    for (int text = LAUNCH_FOLDER; text < LAUNCH_FIXED_TEXTS; text++) {
        bool done = text == LAUNCH_FOLDER
                        ? chdir(fixed[text]) == 0
                        : redirect(fixed[text], text == LAUNCH_INPUT ? O_RDONLY : writing, text - LAUNCH_INPUT);
        if (!done) {
            *reply = (LaunchReply){ .cause = errno, .faulty_text = text };
            return false;
        }
    }
    return true;
}

static char *split(char *text, size_t count, char **out_list)
{
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        out_list[i] = text;
    return text;
}

static bool serve(int channel, const LaunchRequest *request)
{
    char *text = malloc(request->text_bytes);
    char **arguments = calloc((size_t)request->argument_count + request->variable_count + 2, sizeof *arguments);
    bool received = text && arguments && recv(channel, text, request->text_bytes, MSG_WAITALL) == request->text_bytes;
    LaunchReply reply = { 0 };
    if (received) {
        char *fixed[LAUNCH_FIXED_TEXTS], **environment = arguments + request->argument_count + 1;
        split(split(split(text, LAUNCH_FIXED_TEXTS, fixed), request->argument_count, arguments),
              request->variable_count, environment);
        if (enter(fixed, request->append, &reply))
            run_timed(&(Command){ fixed[LAUNCH_PROGRAM], arguments, environment }, request, &reply);
    }
    free(text);
    free(arguments);
    /* The last close of a rewritten file makes ext4 flush it: that must not wait for the next run. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        redirect("/dev/null", O_RDWR, stream);
    return received && send(channel, &reply, sizeof reply, MSG_NOSIGNAL) == sizeof reply;
}

int main(void)
{
    int channel = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_deadline, .sa_flags = SA_RESTART }, NULL);
    for (LaunchRequest request; recv(channel, &request, sizeof request, MSG_WAITALL) == sizeof request;)
        if (!serve(channel, &request))
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
