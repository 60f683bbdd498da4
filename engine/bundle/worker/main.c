/* engine-bundle: packs or unpacks one bundle for the engine at its standard input (engine/bundle/bundle.c). */
#include "engine/base/channel.h"
#include "engine/base/files.h"
#include "engine/bundle/worker/tarball.h"

#include <signal.h>
#include <stdlib.h>

/* The file appears whole or not at all. */
static bool pack(const Json *request, GError **error)
{
    const char *path = json_text(request, "pack");
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    g_auto(Fd) fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_errno(error, "making a file beside it");
    bool packed = tarball_pack(fd, json_text(request, "index"), json_get(request, "members"), STDIN_FILENO, error) &&
                  (rename(draft, path) == 0 || fail_errno(error, "putting it in place"));
    if (!packed)
        unlink(draft);
    return packed;
}

static bool unpack(const Json *request, Json *reply, GError **error)
{
    g_auto(Fd) fd = open(json_text(request, "unpack"), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "reading it");
    g_autofree char *made = g_dir_make_tmp("engine-bundle-XXXXXX", error);
    if (!made)
        return false;
    g_autofree char *folder = realpath(made, NULL);
    json_add_text(reply, "folder", folder);
    umask(077);
    return (chdir(made) == 0 || fail_errno(error, "entering '%s'", made)) &&
           tarball_unpack(fd, json_int(request, "limit_bytes"), STDIN_FILENO, error);
}

int main(void)
{
    signal(SIGXFSZ, SIG_IGN);
    g_auto(Channel) engine;
    channel_init(&engine, STDIN_FILENO);
    g_autoptr(Json) request = NULL;
    while (!request && channel_fill(&engine))
        request = channel_next(&engine);
    if (!json_has(request, "pack") && !json_has(request, "unpack")) {
        fputs("engine-bundle is started by `engine` of the same version, not by hand\n", stderr);
        return EXIT_USAGE;
    }
    g_autoptr(Json) reply = cJSON_CreateObject();
    g_autoptr(GError) error = NULL;
    if (!(json_has(request, "pack") ? pack(request, &error) : unpack(request, reply, &error)))
        json_add_text(reply, "error", error->message);
    channel_send(engine.fd, reply);
    while (channel_fill(&engine))
        continue;
    return !json_has(reply, "folder") || path_remove(json_text(reply, "folder"), NULL) ? EXIT_FINE : EXIT_FAILED;
}
