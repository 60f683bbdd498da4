#include "stages/measure/counting/counter_tracefs.h"

#include <errno.h>
#include <sched.h>
#include <sys/mount.h>

#define TRACEFS "/sys/kernel/tracing"

static Fd open_events(void)
{
    return open(TRACEFS "/events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Only this thread enters the namespace. Mount options would change every mount of tracefs, so it gives none. */
static void *mount_privately(void *unused)
{
    bool mounted = unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                   mount("tracefs", TRACEFS, "tracefs", 0, NULL) == 0;
    return GINT_TO_POINTER(mounted ? open_events() : -1);
}

Fd tracefs_open(void)
{
    Fd events = open_events();
    return events >= 0 ? events : GPOINTER_TO_INT(g_thread_join(g_thread_new("tracefs", mount_privately, NULL)));
}

const char *tracefs_id(Fd events, const char *tracepoint, uint64_t *out_id)
{
    g_autofree char *path = g_strconcat(tracepoint, "/id", NULL);
    g_auto(Fd) file = events < 0 ? -1 : openat(events, path, O_RDONLY | O_CLOEXEC);
    if (events >= 0 && file < 0 && errno == ENOENT)
        return "this kernel has no tracepoint for it";
    char digits[24] = "";
    if (file < 0 || read(file, digits, sizeof digits - 1) <= 0)
        return "its tracepoint is named in " TRACEFS ", which this user can neither read nor mount";
    *out_id = g_ascii_strtoull(digits, NULL, 10);
    return NULL;
}
