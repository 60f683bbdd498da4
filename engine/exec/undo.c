#include "engine/exec/undo.h"

#include "engine/base/clock.h"
#include "engine/base/process.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define LIMIT_NS (10 * NS_PER_SECOND)

enum {
    POLL_US = 2000,
};

static GStrv texts_of(const Json *list)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    json_each (text, list)
        g_strv_builder_add(texts, text->valuestring);
    return g_strv_builder_end(texts);
}

/* Away from the terminal, so that it neither asks for input nor gets the next Ctrl-C. */
static void settle_in(void *mask)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    umask(*(mode_t *)mask);
}

static bool run_one(const Json *undo, mode_t mask, int64_t deadline_ns, GError **error)
{
    g_auto(GStrv) arguments = texts_of(json_get(undo, "arguments"));
    g_auto(GStrv) environment = texts_of(json_get(undo, "environment"));
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    GPid pid;
    if (monotonic_ns() >= deadline_ns)
        return fail(error, "no time was left for it");
    if (!g_spawn_async(json_text(undo, "folder"), arguments, environment, flags, settle_in, &mask, &pid, error))
        return false;
    int status = 0;
    for (; waitpid(pid, &status, WNOHANG) == 0; g_usleep(POLL_US))
        if (monotonic_ns() >= deadline_ns)
            return fail(error, "killed after %s", format_duration(LIMIT_NS).text);
    return status == 0 || fail(error, "%s", process_describe_status(status).text);
}

char *undo_run_all(const Json *undos, mode_t mask)
{
    char *first_failure = NULL;
    int64_t deadline_ns = monotonic_ns() + LIMIT_NS;
    json_each (undo, undos) {
        g_autoptr(GError) error = NULL;
        if (!run_one(undo, mask, deadline_ns, &error) && !first_failure)
            first_failure = g_strdup_printf("The %s failed: %s.", undo->string, error->message);
        process_end_descendants();
    }
    return first_failure;
}
