#include "engine/base/channel.h"
#include "engine/base/files.h"
#include "engine/base/process.h"
#include "engine/exec/executor.h"
#include "engine/exec/runner.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

typedef struct {
    pid_t pid;
    Channel channel;
    void *tag; /* of its job; NULL while idle */
} Slot;

typedef struct {
    Executor executor;
    char *work;
    char *scratch;
    GPtrArray *slots;
    int slots_started;
    HelperStanding standing;
} Local;

/* Returns the runner's wait status. */
static int slot_end(Slot *slot)
{
    int status = 0;
    channel_clear(&slot->channel);
    TEMP_FAILURE_RETRY(waitpid(slot->pid, &status, 0));
    g_free(slot);
    return status;
}

static Slot *idle_slot(Local *local, GError **error)
{
    for (guint i = 0; i < local->slots->len; i++)
        if (!((Slot *)local->slots->pdata[i])->tag)
            return local->slots->pdata[i];

    /* A runner is a fresh image, so that forking it stays cheap however large the plan is. It has a group of its
     * own: Ctrl-C reaches the engine alone, and the runner cleans up even after the engine's whole group was killed. */
    g_autofree char *folder = g_strdup_printf("%s/%d", local->scratch, ++local->slots_started);
    char *arguments[] = { "engine", RUNNER_ARGUMENT, local->work, folder, NULL };
    int socket_fd;
    pid_t pid = process_start_helper("/proc/self/exe", arguments, local->standing, &socket_fd, error);
    if (pid < 0)
        return NULL;
    Slot *slot = g_new0(Slot, 1);
    slot->pid = pid;
    channel_init(&slot->channel, socket_fd);
    g_ptr_array_add(local->slots, slot);
    return slot;
}

static bool local_submit(Executor *executor, const Json *job, void *tag, GError **error)
{
    Slot *slot = idle_slot((Local *)executor, error);
    if (!slot)
        return false;
    /* If the runner is gone, the next wait says so. */
    slot->tag = tag;
    channel_send(slot->channel.fd, job);
    return true;
}

static void deliver_events(Slot *slot, EventHandler handler, void *data)
{
    for (Json *event; (event = channel_next(&slot->channel)); cJSON_Delete(event)) {
        void *tag = slot->tag;
        if (text_is(json_text(event, "event"), "done"))
            slot->tag = NULL;
        if (tag)
            handler(tag, event, data);
    }
}

static void bury(Local *local, guint index, EventHandler handler, void *data)
{
    Slot *slot = g_ptr_array_steal_index(local->slots, index);
    void *tag = slot->tag;
    int status = slot_end(slot);
    g_autofree char *error =
        g_strconcat("the engine's runner ended early: ", process_describe_status(status).text, NULL);
    g_autoptr(Json) event = executor_failure(error);
    if (tag)
        handler(tag, event, data);
}

static void local_wait(Executor *executor, int wake_fd, int timeout_ms, EventHandler handler, void *data)
{
    Local *local = (Local *)executor;
    guint count = local->slots->len;
    g_autofree struct pollfd *watched = g_new(struct pollfd, count + 1);
    for (guint i = 0; i < count; i++)
        watched[i] = (struct pollfd){ ((Slot *)local->slots->pdata[i])->channel.fd, POLLIN };
    watched[count] = (struct pollfd){ wake_fd, POLLIN };
    if (poll(watched, count + 1, timeout_ms) <= 0)
        return;
    for (guint i = count; i-- > 0;) {
        Slot *slot = local->slots->pdata[i];
        if (watched[i].revents && channel_fill(&slot->channel))
            deliver_events(slot, handler, data);
        else if (watched[i].revents)
            bury(local, i, handler, data);
    }
}

static void local_cancel(Executor *executor)
{
    const Local *local = (Local *)executor;
    for (guint i = 0; i < local->slots->len; i++)
        shutdown(((Slot *)local->slots->pdata[i])->channel.fd, SHUT_WR);
}

static void local_free(Executor *executor)
{
    Local *local = (Local *)executor;
    local_cancel(executor);
    for (guint i = 0; i < local->slots->len; i++)
        slot_end(local->slots->pdata[i]);
    g_ptr_array_unref(local->slots);
    g_free(local->work);
    g_free(local->scratch);
    g_free(local);
}

Executor *local_executor_new(const char *work, const char *scratch, bool keeps_terminal)
{
    Local *local = g_new(Local, 1);
    *local = (Local){
        .executor = { local_submit, local_wait, local_cancel, local_free },
        .work = g_strdup(work),
        .scratch = g_strdup(scratch),
        .slots = g_ptr_array_new(),
        .standing = keeps_terminal ? HELPER_IN_OWN_GROUP : HELPER_IN_OWN_SESSION,
    };
    return &local->executor;
}
