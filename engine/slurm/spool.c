#include "engine/slurm/spool.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/text.h"

#include <inttypes.h>
#include <string.h>

char *spool_path(const char *spool, const char *shelf, const char *name)
{
    return g_build_filename(spool, shelf, name, NULL);
}

bool spool_make(const char *spool, const Json *settings, GError **error)
{
    static const char *const shelves[] = { SPOOL_WAITING, SPOOL_TAKEN, SPOOL_STAGED, SPOOL_DONE };
    for (size_t i = 0; i < G_N_ELEMENTS(shelves); i++) {
        g_autofree char *path = spool_path(spool, shelves[i], NULL);
        if (!folder_make(path, error))
            return false;
    }
    return spool_write(spool, SPOOL_SETTINGS, NULL, settings, error);
}

GPtrArray *spool_list(const char *spool, const char *shelf)
{
    g_autofree char *path = spool_path(spool, shelf, NULL);
    return folder_names(path);
}

bool spool_write(const char *spool, const char *shelf, const char *name, const Json *value, GError **error)
{
    /* Outside the shelf, where it would be taken for a ticket. */
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *draft = spool_path(spool, unique, NULL), *path = spool_path(spool, shelf, name);
    g_autofree char *text = json_print(value, JSON_LINE);
    g_auto(Fd) file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return (file >= 0 && fd_write_all(file, text, strlen(text)) && close(fd_steal(&file)) == 0 &&
            rename(draft, path) == 0) ||
           fail_errno(error, "writing '%s'", path);
}

Json *spool_read(const char *spool, const char *shelf, const char *name)
{
    g_autofree char *path = spool_path(spool, shelf, name);
    g_autofree char *text = file_read(path, SIZE_MAX, NULL, NULL);
    return cJSON_Parse(text);
}

void spool_remove(const char *spool, const char *shelf, const char *name)
{
    g_autofree char *path = spool_path(spool, shelf, name);
    path_remove(path, NULL);
}

bool spool_is_closed(const char *spool)
{
    /* Listed, since a network file system remembers for long that a name was absent. */
    g_autoptr(GPtrArray) names = folder_names(spool);
    return !names_contain(names, SPOOL_SETTINGS) || names_contain(names, SPOOL_CLOSED);
}

char *spool_new_ticket(const Digest *step)
{
    return g_strdup_printf("%016" PRIx64 "-%s", (uint64_t)clock_read_ns(CLOCK_REALTIME), digest_hex(step).text);
}

bool spool_step_of_ticket(const char *ticket, Digest *out_step)
{
    const char *dash = strchr(ticket, '-');
    g_autofree char *hex = dash ? g_strndup(dash + 1, DIGEST_HEX_LENGTH) : NULL;
    return digest_parse(hex, out_step);
}

char *spool_take(const char *spool, const char *ticket, const char *job)
{
    g_autofree char *name = g_strconcat(ticket, "@", job, NULL);
    g_autofree char *from = spool_path(spool, SPOOL_WAITING, ticket), *to = spool_path(spool, SPOOL_TAKEN, name);
    /* A rename whose answer was lost on the network is sent again, and then fails although it took place. */
    return rename(from, to) == 0 || access(to, F_OK) == 0 ? g_steal_pointer(&name) : NULL;
}
