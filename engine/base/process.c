#include "engine/base/process.h"

#include "engine/base/files.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    MAX_STAT_BYTES = 4096,
    KERNEL_THREAD_FLAG = 0x00200000,
    /* Positions in /proc/PID/stat, counted from the one after the state. */
    STAT_PARENT = 0,
    STAT_FLAGS = 5,
    STAT_FIRST_TIME = 10, /* user, system, and the same of the children waited for */
    STAT_NUMBERS = 14,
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

static bool read_entry(const char *pid, ProcessEntry *out_entry)
{
    g_autofree char *line =
        g_ascii_isdigit(*pid) ? file_read(format_short("/proc/%s/stat", pid).text, MAX_STAT_BYTES, NULL, NULL) : NULL;
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    char *at = line ? strrchr(line, ')') : NULL;
    if (!at || strlen(at) <= strlen(") S "))
        return false;
    at += strlen(") S ");
    int64_t numbers[STAT_NUMBERS];
    for (int i = 0; i < STAT_NUMBERS; i++)
        numbers[i] = g_ascii_strtoll(at, &at, 10);
    *out_entry = (ProcessEntry){ (pid_t)g_ascii_strtoll(pid, NULL, 10), (pid_t)numbers[STAT_PARENT],
                                 numbers[STAT_FLAGS] & KERNEL_THREAD_FLAG };
    for (int i = STAT_FIRST_TIME; i < STAT_NUMBERS; i++)
        out_entry->ticks += numbers[i];
    return true;
}

GArray *process_list(void)
{
    GArray *entries = g_array_new(false, false, sizeof(ProcessEntry));
    g_autoptr(GPtrArray) names = folder_names("/proc");
    for (guint i = 0; i < names->len; i++) {
        ProcessEntry entry;
        if (read_entry(names->pdata[i], &entry))
            g_array_append_val(entries, entry);
    }
    return entries;
}

/* Returns how many were signalled. */
static int kill_children(void)
{
    int killed = 0;
    g_autoptr(GArray) entries = process_list();
    for (guint i = 0; i < entries->len; i++) {
        const ProcessEntry *entry = &g_array_index(entries, ProcessEntry, i);
        killed += entry->parent == getpid() && kill(entry->pid, SIGKILL) == 0;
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
