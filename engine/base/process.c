#include "engine/base/process.h"

#include "engine/base/files.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

static int spawn(const char *program, char *const *arguments, HelperStanding standing, int socket_fd, pid_t *out_pid)
{
    static const short apart[] = {
        [HELPER_IN_OWN_SESSION] = POSIX_SPAWN_SETSID, [HELPER_IN_OWN_GROUP] = POSIX_SPAWN_SETPGROUP
    };
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | apart[standing]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket_fd, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    int cause = posix_spawn(out_pid, program, &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

pid_t process_start_helper(const char *program, char *const *arguments, HelperStanding standing, int *out_socket,
                           GError **error)
{
    int ends[2] = { -1, -1 };
    int cause = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? errno : 0;
    g_auto(Fd) ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    pid_t pid = -1;
    if (cause || (cause = spawn(program, arguments, standing, theirs, &pid))) {
        fail(error, "starting '%s': %s", program, g_strerror(cause));
        return -1;
    }
    *out_socket = fd_steal(&ours);
    return pid;
}

ShortText process_describe_status(int status)
{
    if (WIFEXITED(status))
        return format_short("exit status %d", WEXITSTATUS(status));
    const char *name = sigabbrev_np(WTERMSIG(status));
    return name ? format_short("killed by SIG%s", name) : format_short("killed by signal %d", WTERMSIG(status));
}

static bool is_child(const char *pid)
{
    g_autofree char *line = file_read(format_short("/proc/%s/stat", pid).text, 4096, NULL, NULL);
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    const char *name_end = line ? strrchr(line, ')') : NULL;
    return name_end && strlen(name_end) > strlen(") S ") &&
           g_ascii_strtoll(name_end + strlen(") S "), NULL, 10) == getpid();
}

/* Returns how many were signalled. */
static int kill_children(void)
{
    int killed = 0;
    g_autoptr(GPtrArray) names = folder_names("/proc");
    for (guint i = 0; i < names->len; i++) {
        int64_t pid;
        if (parse_integer(names->pdata[i], &pid) && is_child(names->pdata[i]))
            killed += kill((pid_t)pid, SIGKILL) == 0;
    }
    return killed;
}

void process_end_descendants(void)
{
    /* Children that we may not signal, such as one run by sudo, are given up after a few rounds. */
    for (int fruitless_rounds = 0; fruitless_rounds < 3;) {
        pid_t reaped = waitpid(-1, NULL, WNOHANG | __WALL);
        if (reaped < 0 && errno == ECHILD)
            return;
        if (reaped != 0)
            continue;
        /* Only children are signalled: their ids cannot pass to another process before we reap them. */
        if (kill_children() > 0)
            waitpid(-1, NULL, __WALL);
        else
            fruitless_rounds++;
    }
}
