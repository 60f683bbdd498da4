#include "stages/cbst/replay/supervisor.h"

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/process.h"
#include "stages/cbst/replay/compare.h"
#include "stages/cbst/replay/plugin.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    TICK_MS = 50,
};

typedef struct {
    pid_t pid; /* 0 while the slot is free */
    size_t index;
    Channel channel;
    ReplayProgress *progress;
    Json *told; /* what the child has said, by the name of the list */
    unsigned calls_seen;
    int64_t stuck_ns;
} Child;

typedef struct {
    const ReplaySettings *settings;
    const ReplayTrace *traces;
    size_t count, started, ended;
    size_t slots;
    Child *children;
    Json **reports;
} Supervisor;

static void send_item(const char *list, Json *value, void *data)
{
    g_autoptr(Json) message = cJSON_CreateObject();
    json_add(message, list, value);
    channel_send(*(int *)data, message);
}

typedef struct {
    int fd;
    const char *path;
} LastWords;

/* GLib ends the process when it gets no memory or no thread, which must not look like a crash of the store. */
static void give_up(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    LastWords *words = data;
    g_autofree char *cause = g_strdup_printf("%s: the replay ran out of memory (%s)", words->path, message);
    g_autofree char *printable = text_printable(cause);
    send_item("done", cJSON_CreateString(printable), &words->fd);
    _exit(EXIT_FAILED);
}

G_GNUC_NORETURN static void be_child(const ReplaySettings *settings, const ReplayTrace *trace, ReplayProgress *progress,
                                     int fd)
{
    /* What a store prints must not mix with the results. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, give_up, &(LastWords){ fd, trace->path });
    g_autoptr(GError) error = NULL;
    OpenStore store;
    progress_enter(progress, CALL_OPEN);
    if (store_load(settings->library, &store, &error)) {
        progress_enter(progress, CALL_NONE);
        replay_trace(store, &settings->rules, trace, progress, send_item, &fd);
        progress_enter(progress, CALL_CLOSE);
        store.table->close(store.handle);
    }
    fflush(NULL);
    send_item("done", cJSON_CreateString(error ? error->message : ""), &fd);
    _exit(EXIT_FINE);
}

static bool start_child(Supervisor *supervisor, Child *child, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "starting a replay");
    g_auto(Fd) ours = ends[0];
    g_auto(Fd) theirs = ends[1];
    *child->progress = (ReplayProgress){ .place.tree_op = -1 };
    fflush(NULL);
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return fail_errno(error, "starting a replay");
    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
            _exit(EXIT_FAILED);
        be_child(supervisor->settings, &supervisor->traces[supervisor->started], child->progress, theirs);
    }
    *child = (Child){ pid, supervisor->started++, .progress = child->progress, .told = cJSON_CreateObject() };
    channel_init(&child->channel, fd_steal(&ours));
    json_add_array(child->told, "mismatches");
    json_add_array(child->told, "trees");
    return true;
}

/* Returns its wait status. */
static int stop_child(Child *child)
{
    int status = 0;
    kill(child->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    channel_clear(&child->channel);
    child->pid = 0;
    return status;
}

/* False once it has nothing more to say. */
static bool listen_to(Child *child)
{
    bool more = channel_fill(&child->channel);
    for (Json *message; (message = channel_next(&child->channel)); cJSON_Delete(message)) {
        const Json *item = cJSON_IsObject(message) ? message->child : NULL;
        Json *list = item ? (Json *)json_get(child->told, item->string) : NULL;
        if (item)
            json_add_copy(cJSON_IsArray(list) ? list : child->told, cJSON_IsArray(list) ? NULL : item->string, item);
    }
    return more && !json_has(child->told, "done");
}

static void add_abnormal_end(Child *child, const char *how)
{
    static const char *const calls[CALL_COUNT] = {
        [CALL_NONE] = "between calls of the store, which may have damaged the process's memory",
        [CALL_OPEN] = "while the store was loaded and opened",
        [CALL_CREATE_TREE] = "in create_tree",
        [CALL_APPLY] = "in apply",
        [CALL_READ] = "while the tree was read",
        [CALL_DESTROY_TREE] = "in destroy_tree",
        [CALL_CLOSE] = "in close",
    };
    unsigned call = (unsigned)child->progress->call;
    g_autofree char *actual = g_strjoin(" ", how, calls[call < CALL_COUNT ? call : CALL_NONE], NULL);
    json_add((Json *)json_get(child->told, "mismatches"), NULL,
             mismatch_new(&child->progress->place, NULL, "store", NO_KEY, "a store that returns", actual));
    child->progress->counters[COUNT_MISMATCHES]++;
}

static int by_member(const void *a, const void *b, void *name)
{
    int64_t left = json_int(*(const Json *const *)a, name), right = json_int(*(const Json *const *)b, name);
    return (left > right) - (left < right);
}

/* Trees end in any order, and a fault of the trace may be found late. */
static void move_sorted(Json *report, Json *told, const char *list, const char *member)
{
    Json *from = (Json *)json_get(told, list), *to = json_add_array(report, list);
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    while (from->child)
        g_ptr_array_add(items, cJSON_DetachItemViaPointer(from, from->child));
    g_ptr_array_sort_with_data(items, by_member, (void *)member);
    for (guint i = 0; i < items->len; i++)
        json_add(to, NULL, items->pdata[i]);
}

static bool end_child(Supervisor *supervisor, Child *child, bool hung, GError **error)
{
    const ReplaySettings *settings = supervisor->settings;
    int status = stop_child(child);
    g_autoptr(Json) told = child->told;
    const char *done = json_text(told, "done");
    if (done && *done)
        return fail(error, "%s", done);
    if (!done)
        add_abnormal_end(
            child, hung ? format_short("no answer for %s", format_duration((double)settings->call_timeout_ns).text).text
                        : process_describe_status(status).text);
    g_autofree char *path = g_utf8_make_valid(supervisor->traces[child->index].path, -1);
    Json *report = supervisor->reports[child->index] = cJSON_CreateObject();
    json_add_text(report, "path", path);
    json_add_text(report, "policy", json_text(told, "policy"));
    counters_add_to(report, child->progress->counters);
    move_sorted(report, told, "mismatches", "op_index");
    move_sorted(report, told, "trees", "tree");
    supervisor->ended++;
    if (settings->on_progress)
        settings->on_progress(supervisor->ended, supervisor->count, settings->data);
    return true;
}

static bool has_exited(const Child *child)
{
    siginfo_t info = { 0 };
    return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

static bool is_hung(Child *child, int64_t waited_ns, int64_t limit_ns)
{
    unsigned calls = child->progress->calls;
    child->stuck_ns =
        calls == child->calls_seen && child->progress->call != CALL_NONE ? child->stuck_ns + waited_ns : 0;
    child->calls_seen = calls;
    return child->stuck_ns > limit_ns;
}

static bool watch_children(Supervisor *supervisor, GError **error)
{
    g_autofree struct pollfd *polled = g_new(struct pollfd, supervisor->slots);
    for (size_t i = 0; i < supervisor->slots; i++)
        polled[i] = (struct pollfd){ supervisor->children[i].pid ? supervisor->children[i].channel.fd : -1, POLLIN };
    int64_t start_ns = monotonic_ns();
    poll(polled, supervisor->slots, TICK_MS);
    /* Time in which the whole job was stopped does not count. */
    int64_t waited_ns = MIN(monotonic_ns() - start_ns, 2 * TICK_MS * NS_PER_MS);
    for (size_t i = 0; i < supervisor->slots; i++) {
        Child *child = &supervisor->children[i];
        if (!child->pid)
            continue;
        /* A process that the store started may keep the socket open. */
        bool ended = polled[i].revents ? !listen_to(child) : has_exited(child) && poll(&polled[i], 1, 0) == 0;
        bool hung = !ended && is_hung(child, waited_ns, supervisor->settings->call_timeout_ns);
        if ((ended || hung) && !end_child(supervisor, child, hung, error))
            return false;
    }
    return true;
}

static bool run_all(Supervisor *supervisor, GError **error)
{
    while (supervisor->ended < supervisor->count) {
        for (size_t i = 0; i < supervisor->slots && supervisor->started < supervisor->count; i++)
            if (!supervisor->children[i].pid && !start_child(supervisor, &supervisor->children[i], error))
                return false;
        if (!watch_children(supervisor, error))
            return false;
    }
    return true;
}

Json *replay_supervise(const ReplaySettings *settings, const ReplayTrace *traces, size_t count, GError **error)
{
    size_t slots = MAX(MIN((size_t)settings->jobs, count), 1), page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *shared = mmap(NULL, slots * page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        fail_errno(error, "starting a replay");
        return NULL;
    }
    g_autofree Child *children = g_new0(Child, slots);
    g_autofree Json **reports = g_new0(Json *, count);
    for (size_t i = 0; i < slots; i++)
        children[i].progress = (ReplayProgress *)(shared + i * page);
    bool ran = run_all(&(Supervisor){ settings, traces, count, .slots = slots, children, reports }, error);
    for (Child *child = children; child < children + slots; child++) {
        if (child->pid) {
            stop_child(child);
            cJSON_Delete(child->told);
        }
    }
    munmap(shared, slots * page);
    g_autoptr(Json) all = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++)
        if (reports[i])
            json_add(all, NULL, reports[i]);
    return ran ? g_steal_pointer(&all) : NULL;
}
