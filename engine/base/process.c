#include "engine/base/process.h"

#include "engine/base/files.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    MAX_SESSION_ROUNDS = 100,
};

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

/* Positions in /proc/PID/stat, counted from the state. */
typedef enum {
    STAT_PARENT = 1,
    STAT_SESSION = 3,
} StatField;

static bool has_field(const char *pid, StatField field, pid_t value, bool *out_zombie)
{
    g_autofree char *line = file_read(format_short("/proc/%s/stat", pid).text, 4096, NULL, NULL);
    /* "PID (NAME) STATE PARENT GROUP SESSION ...", where the name may hold anything. */
    const char *name_end = line ? strrchr(line, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end && name_end[1] ? name_end + 2 : "", " ", (int)field + 2);
    if (g_strv_length(fields) <= field)
        return false;
    *out_zombie = *fields[0] == 'Z';
    return g_ascii_strtoll(fields[field], NULL, 10) == value;
}

/* Returns how many were signalled. */
static int kill_matching(StatField field, pid_t value, bool count_zombies)
{
    int killed = 0;
    g_autoptr(GPtrArray) names = folder_names("/proc");
    for (guint i = 0; i < names->len; i++) {
        int64_t pid;
        bool zombie;
        if (parse_integer(names->pdata[i], &pid) && has_field(names->pdata[i], field, value, &zombie))
            killed += kill((pid_t)pid, SIGKILL) == 0 && (count_zombies || !zombie);
    }
    return killed;
}

void process_end_session(pid_t leader)
{
    /* A member may fork between the listing and the signal. One stuck in the kernel is given up in the end. */
    for (int round = 0; round < MAX_SESSION_ROUNDS && kill_matching(STAT_SESSION, leader, false) > 0; round++)
        g_usleep(1000);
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
        if (kill_matching(STAT_PARENT, getpid(), true) > 0)
            waitpid(-1, NULL, __WALL);
        else
            fruitless_rounds++;
    }
}
