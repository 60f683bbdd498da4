/* engine-launcher: starts, times and waits for one process at a time. It links nothing but a static libc, as its own
 * peak memory is the least that any child can be reported to have used. */
#include "engine/base/clock.h"
#include "stages/measure/launcher/supervision.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Shared with the child, until its exec. */
static volatile int exec_errno;
static volatile int64_t start_ns;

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

static void run_timed(Command *command, const LaunchRequest *request, LaunchReply *reply)
{
    static _Alignas(16) char child_stack[16384];
    exec_errno = 0;
    supervision_set_limit(request->timeout_ns);
    /* As vfork, but without being woken at the exec, which would add 5% to the time of an empty program. */
    pid_t pid = clone(become_command, child_stack + sizeof child_stack, CLONE_VM | SIGCHLD, command);
    reply->cause = pid < 0 || !supervision_await(pid, 0, reply) ? errno : exec_errno;
    reply->wall_ns = monotonic_ns() - start_ns;
    reply->left_processes = request->ends_group && pid > 0 && supervision_end_group(pid);
    supervision_finish();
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
        if (supervision_enter((const char *const *)fixed, request->append, &reply))
            run_timed(&(Command){ fixed[LAUNCH_PROGRAM], arguments, environment }, request, &reply);
    }
    free(text);
    free(arguments);
    /* The last close of a rewritten file makes ext4 flush it: that must not wait for the next run. */
    supervision_close_streams();
    return received && send(channel, &reply, sizeof reply, MSG_NOSIGNAL) == sizeof reply;
}

int main(void)
{
    int channel = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    supervision_start();
    for (LaunchRequest request; recv(channel, &request, sizeof request, MSG_WAITALL) == sizeof request;)
        if (!serve(channel, &request))
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
