#include "engine/exec/question.h"

#include "engine/base/channel.h"
#include "engine/base/files.h"
#include "engine/base/process.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* NULL if the other side ends first. */
static Json *receive(Channel *channel)
{
    Json *message = NULL;
    while (!message && channel_fill(channel))
        message = channel_next(channel);
    return message;
}

Json *question_ask(const Kind *kind, const Json *question, GError **error)
{
    g_autofree char *worker = installed_helper(kind->worker);
    int socket_fd = -1, status = 0;
    char *arguments[] = { worker, QUESTION_ARGUMENT, NULL };
    pid_t pid = process_start_helper(worker, arguments, HELPER_IN_OUR_GROUP, &socket_fd, error);
    if (pid < 0)
        return NULL;
    g_auto(Channel) channel;
    channel_init(&channel, socket_fd);
    g_autoptr(Json) request = cJSON_CreateObject();
    json_add_text(request, "kind", kind_label(kind).text);
    json_add_copy(request, "question", question);
    g_autoptr(Json) reply = channel_send(channel.fd, request) ? receive(&channel) : NULL;
    waitpid(pid, &status, 0);
    if (json_has(reply, "error"))
        fail(error, "%s", json_text(reply, "error"));
    else if (!json_has(reply, "answer") || status != 0)
        fail(error, "the worker '%s' failed: %s", worker, process_describe_status(status).text);
    else
        return cJSON_DetachItemFromObjectCaseSensitive(reply, "answer");
    return NULL;
}

int question_answer(const WorkerEntry *entries)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    g_auto(Channel) channel;
    channel_init(&channel, STDIN_FILENO);
    g_autoptr(Json) request = receive(&channel);
    const WorkerEntry *entry = entries;
    while (entry->kind && !text_is(kind_label(entry->kind).text, json_text(request, "kind")))
        entry++;
    if (!entry->answer)
        return EXIT_USAGE;
    g_autoptr(GError) error = NULL;
    g_autoptr(Json) reply = cJSON_CreateObject();
    Json *answer = entry->answer(json_get(request, "question"), &error);
    if (answer)
        json_add(reply, "answer", answer);
    else
        json_add_text(reply, "error", error->message);
    return channel_send(channel.fd, reply) ? EXIT_FINE : EXIT_FAILED;
}
