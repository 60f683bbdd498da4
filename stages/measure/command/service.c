#include "stages/measure/command/service.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"

#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define GRACE_NS (5 * NS_PER_SECOND)

enum {
    POLL_US = 10000,
    LOG_TAIL_LINES = 5,
};

const Field service_fields[] = {
    { "run", FIELD_COMMAND, "The daemon, which must stay in the foreground.", .required = true },
    { "ready", FIELD_COMMAND, "Tried until it succeeds; by default, a connection to 127.0.0.1:$port." },
    { "ready_timeout", FIELD_DURATION, "How long it may take to be ready.", .fallback = "30s", .min = 1 },
    { 0 },
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){ AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
}

int service_pick_port(void)
{
    g_auto(Fd) fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        return 0;
    return ntohs(address.sin_port);
}

static char *try_connecting(const Place *place)
{
    int64_t port = 0;
    parse_integer(json_text(place->variables, "port"), &port);
    struct sockaddr_in address = loopback((int)port);
    g_auto(Fd) fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool listening = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    return listening ? NULL : g_strdup("nothing listens on 127.0.0.1:$port");
}

char *service_check(Service *service)
{
    Usage usage = { 0 };
    if (service->pid > 0 && waitpid(service->pid, &usage.status, WNOHANG) == service->pid) {
        kill(-service->pid, SIGKILL);
        service->pid = 0;
        service->death = invocation_describe_failure(
            usage.status == 0 ? "the service ended, though it must stay in the foreground" : "the service died", &usage,
            service->log_path);
    }
    return g_strdup(service->death);
}

static void leave_process_group(void *unused)
{
    setpgid(0, 0);
}

static bool spawn(Service *service, const char *command, const Place *place, GError **error)
{
    g_auto(Invocation) invocation = invocation_of(command, place, true);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, invocation.program);
    g_strv_builder_addv(builder, (const char **)invocation.arguments);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_auto(Fd) log = open(service->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (log < 0)
        return fail_errno(error, "making its log");
    return g_spawn_async_with_fds(place->folder, arguments, place->environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO, leave_process_group, NULL,
                                  &service->pid, -1, log, log, error);
}

char *service_start(Service *service, const Json *fields, const Place *place, Launcher *launcher, const char *log_path)
{
    *service = (Service){ .log_path = g_strdup(log_path) };
    g_autoptr(GError) error = NULL;
    if (!spawn(service, json_text(fields, "run"), place, &error))
        return g_strconcat("the service did not start: ", error->message, NULL);

    g_autofree char *ready_log = g_strconcat(log_path, "-ready", NULL);
    int64_t limit_ns = json_int(fields, "ready_timeout"), deadline_ns = monotonic_ns() + limit_ns;
    for (;; g_usleep(POLL_US)) {
        Launch streams = { .error_path = ready_log, .timeout_ns = MAX(deadline_ns - monotonic_ns(), NS_PER_SECOND) };
        g_autofree char *problem =
            json_has(fields, "ready")
                ? invocation_run_hook(launcher, "ready", json_text(fields, "ready"), place, streams)
                : try_connecting(place);
        char *death = service_check(service);
        if (death || !problem)
            return death;
        if (monotonic_ns() < deadline_ns)
            continue;
        g_autofree char *tail = file_tail(log_path, LOG_TAIL_LINES);
        return g_strdup_printf("the service was not ready within %s: %s%s%s", format_duration((double)limit_ns).text,
                               problem, *tail ? "; it printed: " : "", tail);
    }
}

void service_stop(Service *service)
{
    if (service->pid > 0) {
        kill(-service->pid, SIGTERM);
        /* It is not reaped yet, so that its id still names its group. */
        siginfo_t ended = { 0 };
        for (int64_t end_ns = monotonic_ns() + GRACE_NS; monotonic_ns() < end_ns; g_usleep(POLL_US / 10))
            if (waitid(P_PID, (id_t)service->pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid)
                break;
        kill(-service->pid, SIGKILL);
        kill(service->pid, SIGKILL);
        waitpid(service->pid, NULL, 0);
    }
    g_free(service->log_path);
    g_free(service->death);
    *service = (Service){ 0 };
}
