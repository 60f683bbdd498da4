/* usage: saboteur fail|full|kill N LOG PROGRAM [ARGUMENT...]
 *
 * Runs the engine, and numbers every system call by which it or its runners change a file. The Nth fails, or all from
 * the Nth on fail as on a full disk, or the engine is killed at the Nth. LOG gets a line for each: the call and, for
 * one on a descriptor, its file. Seccomp sees calls that a preloaded library would miss, such as those of stdio. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BY_PATH = -1,
    EXIT_NO_SECCOMP = 77,
};

typedef struct {
    const char *name;
    int number;
    int descriptor; /* which argument it is */
} Call;

#define CALL(name, descriptor)                                                                                         \
    {                                                                                                                  \
#name, SYS_##name, descriptor                                                                                  \
    }
static const Call calls[] = {
    CALL(write, 0),           CALL(pwrite64, 0),       CALL(copy_file_range, 2), CALL(ftruncate, 0),
    CALL(fallocate, 0),       CALL(fsync, 0),          CALL(fdatasync, 0),       CALL(syncfs, 0),
    CALL(openat, BY_PATH),    CALL(mkdirat, BY_PATH),  CALL(linkat, BY_PATH),    CALL(symlinkat, BY_PATH),
    CALL(renameat2, BY_PATH), CALL(renameat, BY_PATH),
#ifdef SYS_rename
    CALL(rename, BY_PATH),    CALL(mkdir, BY_PATH),    CALL(link, BY_PATH),      CALL(symlink, BY_PATH),
#endif
};
#define CALL_COUNT (sizeof calls / sizeof *calls)

typedef struct {
    char **command;
    atomic_int listener;
    atomic_int pid;
} Victim;

/* The filter binds only this thread and what it starts. */
static void *start_victim(void *data)
{
    Victim *victim = data;
    struct sock_filter filter[CALL_COUNT + 3] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                                           offsetof(struct seccomp_data, nr)) };
    for (size_t i = 0; i < CALL_COUNT; i++)
        filter[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, CALL_COUNT - i, 0);
    filter[CALL_COUNT + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    filter[CALL_COUNT + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    victim->listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                                    &(struct sock_fprog){ CALL_COUNT + 3, filter });
    if (victim->listener < 0)
        _exit(EXIT_NO_SECCOMP);
    pid_t pid = fork();
    if (pid == 0)
        _exit(execv(victim->command[0], victim->command));
    victim->pid = pid;
    return NULL;
}

static void read_proc_link(unsigned pid, const char *name, char *out_target)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    ssize_t length = readlink(path, out_target, PATH_MAX - 1);
    out_target[length > 0 ? length : 0] = '\0';
}

/* The call, or NULL if it is not the engine's or changes no file. */
static const Call *classify(const struct seccomp_notif *request, const char *program, char *out_file)
{
    const Call *call = calls;
    while (call->number != request->data.nr)
        call++;
    read_proc_link(request->pid, "exe", out_file);
    if (strcmp(out_file, program) != 0 || (call->number == SYS_openat && !(request->data.args[2] & O_CREAT)))
        return NULL;
    *out_file = '\0';
    if (call->descriptor == BY_PATH)
        return call;
    char name[32];
    snprintf(name, sizeof name, "fd/%d", (int)request->data.args[call->descriptor]);
    read_proc_link(request->pid, name, out_file);
    return *out_file == '/' ? call : NULL;
}

int main(int argc, char **argv)
{
    char program[PATH_MAX], file[PATH_MAX];
    FILE *log = argc > 4 && realpath(argv[4], program) ? fopen(argv[3], "we") : NULL;
    if (!log)
        return 2;
    const char *mode = argv[1];
    long chosen = strtol(argv[2], NULL, 10), count = 0;
    Victim victim = { argv + 4 };
    pthread_t thread;
    pthread_create(&thread, NULL, start_victim, &victim);
    pthread_join(thread, NULL);

    /* The listener hangs up once the last process under the filter is gone. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int result = -1;
    for (struct pollfd watched = { victim.listener, POLLIN }; result < 0 || !(watched.revents & POLLHUP);
         poll(&watched, 1, 2)) {
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            if (pid == victim.pid)
                result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        struct seccomp_notif request = { 0 };
        if (!(watched.revents & POLLIN) || ioctl(victim.listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
            continue;
        const Call *call = classify(&request, program, file);
        if (call)
            fprintf(log, "%s %s\n", call->name, file);
        bool hit = call && (++count == chosen || (count > chosen && strcmp(mode, "full") == 0));
        if (hit && strcmp(mode, "kill") == 0)
            kill(victim.pid, SIGKILL);
        struct seccomp_notif_resp response = { request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
        if (hit && strcmp(mode, "kill") != 0)
            response = (struct seccomp_notif_resp){ request.id, .error = strcmp(mode, "full") == 0 ? -ENOSPC : -EIO };
        ioctl(victim.listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
    }
    fclose(log);
    return result;
}
