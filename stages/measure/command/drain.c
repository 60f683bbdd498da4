#include "stages/measure/command/drain.h"

#include "engine/base/files.h"

#include <stdatomic.h>

struct Drain {
    Fd pipe;
    GThread *thread;
    atomic_bool ending;
    char chunk[65536];
};

static void *discard(void *data)
{
    Drain *drain = data;
    while (!drain->ending && TEMP_FAILURE_RETRY(read(drain->pipe, drain->chunk, sizeof drain->chunk)) > 0)
        continue;
    return NULL;
}

Drain *drain_new(const char *path, GError **error)
{
    /* Held open for writing too, so that it does not end between runs. */
    int fd = mkfifo(path, 0600) == 0 ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0) {
        fail_errno(error, "making the pipe '%s'", path);
        return NULL;
    }
    Drain *drain = g_new0(Drain, 1);
    drain->pipe = fd;
    drain->thread = g_thread_new("drain", discard, drain);
    return drain;
}

void drain_free(Drain *drain)
{
    drain->ending = true;
    /* Wakes the thread. If the pipe is full, it is awake already. */
    fcntl(drain->pipe, F_SETFL, O_NONBLOCK);
    fd_write_all(drain->pipe, "", 1);
    g_thread_join(drain->thread);
    fd_clear(&drain->pipe);
    g_free(drain);
}
