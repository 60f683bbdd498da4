#include "engine/store/intake.h"

#include "engine/base/files.h"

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
    g_autoptr(Hasher) hasher = hasher_new();
    g_autofree char *bytes = g_malloc(DIGEST_CHUNK_BYTES);
    ssize_t got = 0;
    off_t offset = 0;
    for (bool last = false; !last && got >= 0;) {
        last = g_async_queue_pop(chunks) == &intake;
        for (; (got = TEMP_FAILURE_RETRY(pread(to, bytes, DIGEST_CHUNK_BYTES, offset))) > 0; offset += got)
            hasher_add(hasher, bytes, (size_t)got);
    }
    int cause = got < 0 ? errno : 0;
    g_thread_join(copier);
    *out_digest = hasher_finish(hasher);
    errno = cause ? cause : intake.cause;
    return errno == 0;
}

bool intake_pass_on(int from, int to)
{
    ssize_t moved;
    for (off_t offset = 0; (moved = fd_copy_some(from, to, CHUNK_BYTES)) > 0; offset += moved)
        posix_fadvise(from, offset, moved, POSIX_FADV_DONTNEED);
    return moved == 0;
}
