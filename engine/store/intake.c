#include "engine/store/intake.h"

#include "engine/base/files.h"
#include "engine/store/chain.h"

#include <errno.h>

enum {
    CHUNK_BYTES = 4 << 20,
};

typedef struct {
    int from, to;
    GAsyncQueue *chunks; /* an item for each that was written; then the Intake itself */
    int cause;
} Intake;

static void *copy_chunks(void *data)
{
    Intake *intake = data;
    ssize_t moved;
    for (off_t offset = 0; (moved = fd_copy_some(intake->from, intake->to, CHUNK_BYTES)) > 0; offset += moved) {
        g_async_queue_push(intake->chunks, intake->chunks);
        /* The flush that the index waits for then has little left to do. */
        sync_file_range(intake->to, offset, moved, SYNC_FILE_RANGE_WRITE);
    }
    intake->cause = moved < 0 ? errno : 0;
    g_async_queue_push(intake->chunks, intake);
    return NULL;
}

bool intake_file(int from, int to, Digest *out_digest)
{
    g_autoptr(GAsyncQueue) chunks = g_async_queue_new();
    Intake intake = { from, to, chunks };
    GThread *copier = g_thread_new("intake", copy_chunks, &intake);
    g_auto(Chain) chain;
    chain_init(&chain, 0, NULL);
    int cause = 0;
    for (bool last = false; !last && !cause;) {
        last = g_async_queue_pop(chunks) == &intake;
        cause = chain_follow(&chain, to, INT64_MAX) ? 0 : errno;
    }
    g_thread_join(copier);
    chain_attach(&chain, to);
    *out_digest = hasher_finish(chain.hasher);
    errno = cause ? cause : intake.cause;
    return errno == 0;
}

bool intake_in_place(int fd, Digest *out_digest)
{
    g_auto(Chain) chain;
    chain_init(&chain, 0, NULL);
    if (!chain_follow(&chain, fd, INT64_MAX))
        return false;
    chain_attach(&chain, fd);
    *out_digest = hasher_finish(chain.hasher);
    return true;
}

bool intake_pass_on(int from, int to)
{
    ssize_t moved;
    for (off_t offset = 0; (moved = fd_copy_some(from, to, CHUNK_BYTES)) > 0; offset += moved)
        posix_fadvise(from, offset, moved, POSIX_FADV_DONTNEED);
    return moved == 0;
}
