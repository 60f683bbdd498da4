#include "engine/bundle/bundle.h"

#include "engine/base/channel.h"
#include "engine/base/files.h"
#include "engine/base/process.h"

#include <sys/wait.h>

#define DEFAULT_LIMIT "32GiB"

const char *bundle_index_text(bool all)
{
    return all ? "{\"version\": 1, \"holds\": \"all\"}\n" : "{\"version\": 1, \"holds\": \"essentials\"}\n";
}

/* In a session of its own, the worker outlives a Ctrl-C for long enough to tidy up. */
static Unpacked *ask_worker(const Json *request, GError **error)
{
    g_autofree char *program = installed_helper("engine-bundle");
    g_autoptr(Unpacked) unpacked = g_new0(Unpacked, 1);
    unpacked->socket = -1;
    unpacked->worker =
        process_start_helper(program, (char *[]){ program, NULL }, HELPER_IN_OWN_SESSION, &unpacked->socket, error);
    if (unpacked->worker < 0)
        return NULL;
    g_auto(Channel) channel;
    channel_init(&channel, unpacked->socket);
    g_autoptr(Json) reply = NULL;
    for (bool open = channel_send(channel.fd, request); open && !reply && channel_fill(&channel);)
        reply = channel_next(&channel);
    channel.fd = -1;
    if (!reply || json_has(reply, "error")) {
        fail(error, "%s", reply ? json_text(reply, "error") : "the worker engine-bundle ended without an answer");
        return NULL;
    }
    unpacked->folder = g_strdup(json_text(reply, "folder"));
    return g_steal_pointer(&unpacked);
}

bool bundle_pack(const char *path, const Json *members, bool all, GError **error)
{
    g_autoptr(Json) request = cJSON_CreateObject();
    json_add_text(request, "pack", path);
    json_add_text(request, "index", bundle_index_text(all));
    json_add_copy(request, "members", members);
    g_autoptr(Unpacked) done = ask_worker(request, error);
    return done || fail_prefix(error, "writing '%s'", path);
}

Unpacked *bundle_unpack(const char *path, GError **error)
{
    const char *limit = g_getenv(BUNDLE_LIMIT_VARIABLE);
    int64_t limit_bytes;
    if (!parse_bytes(limit && *limit ? limit : DEFAULT_LIMIT, &limit_bytes)) {
        fail_usage(error, BUNDLE_LIMIT_VARIABLE " takes a size such as " DEFAULT_LIMIT);
        return NULL;
    }
    g_autoptr(Json) request = cJSON_CreateObject();
    json_add_text(request, "unpack", path);
    json_add_int(request, "limit_bytes", limit_bytes);
    Unpacked *unpacked = ask_worker(request, error);
    if (!unpacked)
        error_prefix(error, "the bundle '%s'", path);
    return unpacked;
}

void unpacked_free(Unpacked *unpacked)
{
    fd_clear(&unpacked->socket);
    if (unpacked->worker > 0)
        waitpid(unpacked->worker, NULL, 0);
    g_free(unpacked->folder);
    g_free(unpacked);
}
