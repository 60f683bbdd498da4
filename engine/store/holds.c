#include "engine/store/holds.h"

#include "engine/base/files.h"

#include <errno.h>
#include <sys/file.h>

struct Holds {
    int lock;
    int file;
    GString *unwritten;
    bool entered;
};

/* Opened for writing, without which a network file system gives no exclusive lock. */
static int open_lock(const char *work, GError **error)
{
    g_autofree char *path = g_build_filename(work, "gc.lock", NULL);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0)
        fail_errno(error, "opening '%s'", path);
    return lock;
}

Holds *holds_open(const char *work, const char *path, GError **error)
{
    g_auto(Fd) lock = open_lock(work, error);
    g_auto(Fd) file = lock < 0 ? -1 : open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (lock >= 0 && file < 0)
        fail_errno(error, "writing '%s'", path);
    if (file < 0)
        return NULL;
    Holds *holds = g_new(Holds, 1);
    *holds = (Holds){ fd_steal(&lock), fd_steal(&file), g_string_new(NULL) };
    return holds;
}

void holds_free(Holds *holds)
{
    holds_leave(holds);
    fd_clear(&holds->lock);
    fd_clear(&holds->file);
    g_string_free(holds->unwritten, true);
    g_free(holds);
}

void holds_enter(Holds *holds)
{
    if (holds && !holds->entered)
        holds->entered = TEMP_FAILURE_RETRY(flock(holds->lock, LOCK_SH)) == 0;
}

void holds_add(Holds *holds, const Digest *digest)
{
    holds_enter(holds);
    if (holds)
        g_string_append(g_string_append_c(holds->unwritten, '\n'), digest_hex(digest).text);
}

void holds_leave(Holds *holds)
{
    if (!holds || !holds->entered || !fd_write_all(holds->file, holds->unwritten->str, holds->unwritten->len))
        return;
    g_string_truncate(holds->unwritten, 0);
    holds->entered = flock(holds->lock, LOCK_UN) < 0;
}

int holds_exclude(const char *work, GError **error)
{
    g_auto(Fd) lock = open_lock(work, error);
    if (lock >= 0 && TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0) {
        fail_errno(error, "locking '%s'", work);
        return -1;
    }
    return fd_steal(&lock);
}
