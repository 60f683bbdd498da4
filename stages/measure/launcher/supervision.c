#include "stages/measure/launcher/supervision.h"

#include "engine/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with the signal handler. */
static volatile sig_atomic_t running_pid, timed_out;

static void kill_running(void)
{
    if (running_pid > 0) {
        kill(-running_pid, SIGKILL);
        kill(running_pid, SIGKILL);
    }
}

static void on_deadline(int signal_number)
{
    timed_out = true;
    kill_running();
}

void supervision_start(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_deadline, .sa_flags = SA_RESTART }, NULL);
}

static bool redirect(const char *path, int flags, int stream)
{
    int fd = open(path, flags | O_CLOEXEC, 0644);
    return fd >= 0 && dup2(fd, stream) >= 0 && close(fd) == 0;
}

bool supervision_enter(const char *const *fixed, bool append, LaunchReply *reply)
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

void supervision_close_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        redirect("/dev/null", O_RDWR, stream);
}

void supervision_set_limit(int64_t timeout_ns)
{
    int64_t timeout_us = (timeout_ns + 999) / 1000;
    running_pid = timed_out = 0;
    setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { timeout_us / 1000000, timeout_us % 1000000 } }, NULL);
}

bool supervision_await(pid_t pid, int options, LaunchReply *reply)
{
    running_pid = pid;
    if (timed_out)
        kill_running();
    int terminal_stop = 0;
    /* libc's waitid lacks the last argument, and wait4 lacks WNOWAIT. */
    for (siginfo_t info;
         syscall(SYS_waitid, P_PID, pid, &info, WEXITED | WSTOPPED | options, &reply->resources) == 0;) {
        if (info.si_code != CLD_STOPPED) {
            int end = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : W_EXITCODE(0, info.si_status);
            reply->status = terminal_stop ? terminal_stop : end;
            reply->timed_out = timed_out;
            return true;
        }
        /* As for a password: it would wait for ever. */
        if (info.si_status == SIGTTIN || info.si_status == SIGTTOU) {
            terminal_stop = W_STOPCODE(info.si_status);
            kill_running();
        }
        /* WNOWAIT would report the same stop again. */
        if (options & WNOWAIT)
            waitid(P_PID, (id_t)pid, &info, WSTOPPED | WNOHANG);
    }
    return false;
}

/* Orphans are our children, so this blocks until the group is empty. A daemon with a group of its own is spared. */
bool supervision_end_group(pid_t group)
{
    bool had_members = false;
    supervision_set_limit(NS_PER_SECOND);
    running_pid = group;
    while (waitpid(-group, NULL, 0) > 0)
        had_members = true;
    return had_members;
}

void supervision_finish(void)
{
    supervision_set_limit(0);
    while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
        continue;
}
