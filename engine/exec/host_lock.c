#include "engine/exec/host_lock.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <errno.h>

/* Everyone passes the door to enter the room. A measurement holds the door while it waits for the room to empty,
 * so a stream of ordinary steps cannot starve it. */
enum {
    DOOR_BYTE,
    ROOM_BYTE,
};

int host_lock_open(GError **error)
{
    /* Not under TMPDIR or XDG_RUNTIME_DIR: a cron job and a login differ in those. */
    ShortText standard = format_short("/tmp/engine-%u.lock", (unsigned)geteuid());
    const char *chosen = g_getenv(HOST_LOCK_VARIABLE);
    bool is_chosen = chosen && *chosen;
    const char *path = is_chosen ? chosen : standard.text;
    int flags = O_RDWR | O_CLOEXEC | (is_chosen ? 0 : O_NOFOLLOW);
    /* In a shared folder the kernel may refuse O_CREAT on another user's file. */
    int fd = open(path, flags);
    if (fd < 0 && errno == ENOENT)
        fd = open(path, flags | O_CREAT, is_chosen ? 0666 : 0600);
    if (fd < 0)
        fail_errno(error, "opening the host lock '%s' (" HOST_LOCK_VARIABLE " chooses another)", path);
    return fd;
}

static bool set_lock(int fd, short type, off_t start, off_t length)
{
    struct flock range = { .l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length };
    return fcntl(fd, F_OFD_SETLK, &range) == 0;
}

bool host_lock_try(int fd, bool alone, bool *out_held, GError **error)
{
    if (alone)
        *out_held = set_lock(fd, F_WRLCK, DOOR_BYTE, 1) && set_lock(fd, F_WRLCK, ROOM_BYTE, 1);
    else
        *out_held = set_lock(fd, F_RDLCK, DOOR_BYTE, 2) && set_lock(fd, F_UNLCK, DOOR_BYTE, 1);
    return *out_held || errno == EAGAIN || errno == EACCES || fail_errno(error, "taking the host lock");
}

void host_lock_release(int fd)
{
    set_lock(fd, F_UNLCK, DOOR_BYTE, 2);
}

int host_lock_share(GError **error)
{
    g_auto(Fd) lock = host_lock_open(error);
    for (bool held = false, told = false; lock >= 0 && host_lock_try(lock, false, &held, error); told = true) {
        if (held)
            return fd_steal(&lock);
        if (!told)
            fputs("waiting for another engine's measurement to end\n", stderr);
        g_usleep(HOST_LOCK_RETRY_MS * 1000UL);
    }
    return -1;
}
