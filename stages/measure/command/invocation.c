#include "stages/measure/command/invocation.h"

#include "engine/base/files.h"
#include "stages/measure/command/plain_words.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    LOG_TAIL_LINES = 5,
    SHELL_SIGNAL_BASE = 128,
};

void place_clear(Place *place)
{
    g_free(place->folder);
    g_strfreev(place->environment);
    cJSON_Delete(place->variables);
}

Place place_copy(const Place *place)
{
    return (Place){ g_strdup(place->folder), g_strdupv(place->environment), cJSON_Duplicate(place->variables, true) };
}

char *place_path(const Place *place, const char *path)
{
    return *path == '/' ? g_strdup(path) : g_build_filename(place->folder, path, NULL);
}

void place_set(Place *place, const char *name, const char *value)
{
    place->environment = g_environ_setenv(place->environment, name, value, true);
    cJSON_DeleteItemFromObjectCaseSensitive(place->variables, name);
    json_add_text(place->variables, name, value);
}

void invocation_clear(Invocation *invocation)
{
    g_clear_pointer(&invocation->program, g_free);
    g_clear_pointer(&invocation->arguments, g_strfreev);
}

static char *find_program(const char *word, const Place *place)
{
    if (strchr(word, '/'))
        return place_path(place, word);
    const char *search_path = g_environ_getenv(place->environment, "PATH");
    return search_path ? path_find_program(word, search_path) : NULL;
}

/* With a relative entry on PATH, what the shell would run depends on the folder's content at that moment. */
static bool has_relative_search(const char *word, const Place *place)
{
    const char *search_path = g_environ_getenv(place->environment, "PATH");
    g_auto(GStrv) entries = g_strsplit(search_path && !strchr(word, '/') ? search_path : "", ":", -1);
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *candidate = g_build_filename(place->folder, *entry, word, NULL);
        if (**entry != '/' && g_file_test(candidate, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return false;
}

Invocation invocation_of(const char *command, const Place *place, bool may_be_direct)
{
    g_auto(GStrv) words = may_be_direct ? plain_words(command, place->variables) : NULL;
    /* To bash, `time` is a keyword, whatever PATH has. */
    bool direct = words && !text_is(words[0], "time") && !has_relative_search(words[0], place);
    char *program = direct ? find_program(words[0], place) : NULL;
    if (program)
        return (Invocation){ program, g_steal_pointer(&words) };
    char *bash = find_program("bash", place);
    char *arguments[] = { "bash", "-euo", "pipefail", "-c", "--", (char *)command, NULL };
    return (Invocation){ bash ? bash : g_strdup("/bin/bash"), g_strdupv(arguments), .in_shell = true };
}

void invocation_list_programs(const Invocation *invocation, const Place *place, GPtrArray *programs)
{
    const char *script = invocation->arguments[g_strv_length(invocation->arguments) - 1];
    g_auto(GStrv) words = invocation->in_shell ? g_strsplit_set(script, " \t\n|&;()<>`'\"", -1)
                                               : g_strdupv((char *[]){ invocation->program, NULL });
    for (char **word = words; *word; word++) {
        g_autofree char *found = **word ? find_program(*word, place) : NULL;
        g_autofree char *path = found ? g_canonicalize_filename(found, NULL) : NULL;
        if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0 &&
            !names_contain(programs, path))
            g_ptr_array_add(programs, g_steal_pointer(&path));
    }
}

Launch invocation_launch(const Invocation *invocation, const Place *place)
{
    return (Launch){ invocation->program, invocation->arguments, place->environment, place->folder };
}

char *invocation_describe_failure(const char *what, const Usage *usage, const char *log_path)
{
    g_autofree char *tail = file_tail(log_path, LOG_TAIL_LINES);
    bool broke_pipe = usage->status == W_EXITCODE(SHELL_SIGNAL_BASE + SIGPIPE, 0);
    return g_strconcat(what ? what : "", what ? ": " : "", usage_describe_end(usage).text,
                       broke_pipe ? " (a pipe's writer was cut off, as by head, and bash runs with pipefail)" : "",
                       *tail ? ": " : "", tail, NULL);
}

char *invocation_run_hook(Launcher *launcher, const char *what, const char *command, const Place *place, Launch streams)
{
    if (!command)
        return NULL;
    g_auto(Invocation) invocation = invocation_of(command, place, true);
    Launch launch = invocation_launch(&invocation, place);
    launch.input_path = streams.input_path;
    launch.output_path = launch.error_path = streams.error_path;
    launch.timeout_ns = streams.timeout_ns;
    unlink(launch.error_path);
    Usage usage;
    g_autoptr(GError) error = NULL;
    if (!launcher_run(launcher, &launch, &usage, &error))
        return g_strconcat(what, ": ", error->message, NULL);
    return usage.status == 0 && !usage.timed_out ? NULL : invocation_describe_failure(what, &usage, launch.error_path);
}
