#include "stages/vcs/timing/execution.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/store/tree.h"
#include "stages/vcs/timing/worktree.h"

#include <sys/wait.h>

#define DAEMON_START_NS (60 * NS_PER_SECOND)

enum {
    MAX_ANSWER_BYTES = 1024 * 1024,
};

char *site_find_program(const Site *site, const char *word, GError **error)
{
    char *path =
        strchr(word, '/') ? g_strdup(word) : path_find_program(word, g_environ_getenv(site->environment, "PATH"));
    if (!path)
        fail(error, "'%s' is not on PATH", word);
    return path;
}

static bool fail_command(const Site *site, const Instruction *command, const Usage *usage, GError **error)
{
    g_autofree char *name = g_path_get_basename(command->words[0]);
    g_autofree char *arguments = g_strjoinv(" ", command->words + 1);
    g_autofree char *said = file_tail(site->error_path, 3);
    return fail(error, "`%s%s%s`: %s%s%s%s", name, *arguments ? " " : "", arguments, usage_describe_end(usage).text,
                command->exit_status ? format_short(", expected exit status %d", command->exit_status).text : "",
                *said ? ": " : "", said);
}

static bool run_command(Site *site, const Instruction *command, const char *output_path, Usage *sum, GError **error)
{
    g_autofree char *program = site_find_program(site, command->words[0], error);
    Launch launch = { program,
                      command->words,
                      site->environment,
                      site->values[command->place],
                      .output_path = output_path,
                      .error_path = site->error_path,
                      .append = true,
                      .timeout_ns = site->ground->timeout_ns };
    Usage usage;
    if (!program || !launcher_run(site->ground->launcher, &launch, &usage, error))
        return false;
    if (site->server)
        server_drain(site->server);
    if (sum)
        usage_add(sum, &usage);
    bool as_expected = !usage.timed_out && WIFEXITED(usage.status) && WEXITSTATUS(usage.status) == command->exit_status;
    if (!as_expected)
        fail_command(site, command, &usage, error);
    /* Keeping an empty file spares the next command the making of one. */
    struct stat status;
    if (stat(site->error_path, &status) == 0 && status.st_size > 0)
        unlink(site->error_path);
    return as_expected;
}

/* All that the command prints. */
static char *ask(Site *site, const Instruction *command, Usage *sum, GError **error)
{
    g_autofree char *path = g_build_filename(site->values[PLACE_ARM], "answer", NULL);
    char *text = run_command(site, command, path, sum, error) ? file_read(path, MAX_ANSWER_BYTES, NULL, error) : NULL;
    unlink(path);
    return text;
}

char *site_ask(Site *site, char **words, GError **error)
{
    char *text = ask(site, &(Instruction){ ACTION_COMMAND, words, PLACE_ARM }, NULL, error);
    return text ? g_strdelimit(text, "\n", '\0') : NULL;
}

static bool keep_answer(Site *site, const Instruction *command, Usage *sum, GError **error)
{
    g_autofree char *text = ask(site, command, sum, error);
    if (text)
        site_set(site, VALUE_KEPT, g_strdelimit(text, "\n", '\0'));
    return text != NULL;
}

static bool start_daemon(Site *site, GError **error)
{
    const Json *daemon = json_get(json_get(site->tool->subject, "server"), "daemon");
    if (!daemon || site->daemon.log_path)
        return fail(error, "serve: %s", daemon ? "the daemon was started before" : "the subject has no daemon");
    g_auto(GStrv) words = script_expand_words(daemon, values_of(site), error);
    if (!words)
        return false;
    g_autoptr(GString) command = g_string_new("exec");
    for (char **word = words; *word; word++) {
        g_autofree char *quoted = g_shell_quote(*word);
        g_string_append_printf(command, " %s", quoted);
    }
    g_autoptr(Json) fields = cJSON_CreateObject();
    json_add_text(fields, "run", command->str);
    json_add_int(fields, "ready_timeout", MIN(DAEMON_START_NS, site->ground->timeout_ns));
    g_auto(Place) place = { g_strdup(site->values[PLACE_ARM]), g_strdupv(site->environment), cJSON_CreateObject() };
    place_set(&place, "port", site->values[VALUE_PORT]);
    g_autofree char *log_path = place_path(&place, "daemon");
    g_autofree char *problem = service_start(&site->daemon, fields, &place, site->ground->launcher, log_path);
    return !problem || fail(error, "serve: %s", problem);
}

bool site_flush(Site *site, GError **error)
{
    if (!site->unflushed)
        return true;
    site->unflushed = false;
    g_auto(Fd) folder = open(site->values[PLACE_ARM], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (folder >= 0 && syncfs(folder) == 0) || fail_errno(error, "flushing the file system");
}

static char *own_path(const Site *site, const char *folder, const char *word, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(word, folder);
    if (path_is_within(path, site->values[PLACE_ARM]) && !text_is(path, site->values[PLACE_ARM]))
        return g_steal_pointer(&path);
    fail(error, "'%s' is not below $arm", word);
    return NULL;
}

static bool copy_path(Site *site, const char *folder, char *const *words, GError **error)
{
    g_autofree char *from = g_canonicalize_filename(words[1], folder);
    g_autofree char *to = own_path(site, folder, words[2], error);
    g_autofree char *parent = to ? g_path_get_dirname(to) : NULL;
    g_autoptr(Tree) tree = to ? tree_scan(from, NULL, error) : NULL;
    site->unflushed = true;
    return tree && folder_make(parent, error) && tree_copy(tree, to, error);
}

static bool remove_path(Site *site, const char *folder, const char *word, GError **error)
{
    g_autofree char *path = own_path(site, folder, word, error);
    struct stat status;
    if (!path || lstat(path, &status) < 0)
        return path != NULL;
    site->unflushed = true;
    return worktree_remove(path, error);
}

static bool write_dirty_sets(const Facts *facts, const char *folder, const char *mark, GError **error)
{
    Edits dirty = edits_dirty("");
    for (int set = 0; set < SET_COUNT; set++)
        if (dirty.marks[set] && !worktree_write(facts, folder, set, mark, error))
            return false;
    return true;
}

static bool run_action(Site *site, const Instruction *action, GError **error)
{
    const Facts *facts = site->ground->facts;
    const char *folder = site->values[action->place], *run = site->values[VALUE_RUN];
    switch (action->action) {
    case ACTION_EDIT: {
        g_autofree char *mark = g_strjoin(" ", run, action->words[2], NULL);
        return worktree_write(facts, folder, choice_index(set_names, action->words[1]), mark, error);
    }
    case ACTION_COPY:
        return copy_path(site, folder, action->words, error);
    case ACTION_SERVE:
        return start_daemon(site, error);
    case ACTION_REMOVE:
        return remove_path(site, folder, action->words[1], error);
    default:
        return write_dirty_sets(facts, folder, action->action == ACTION_DIRTY ? run : NULL, error);
    }
}

static bool run_line(Site *site, const Instruction *line, bool keep_output, Usage *usage, GError **error)
{
    if (line->action != ACTION_COMMAND)
        return run_action(site, line, error);
    return line->keep ? keep_answer(site, line, usage, error)
                      : run_command(site, line, keep_output ? site->output_path : NULL, usage, error);
}

bool site_run_in(Site *site, Placeholder place, const Json *script, bool keep_output, Usage *usage, GError **error)
{
    g_autoptr(GPtrArray) lines = script_expand(script, json_get(site->tool->subject, "macros"), values_of(site), error);
    bool fine = lines != NULL;
    for (guint i = 0; fine && i < lines->len; i++) {
        Instruction *line = lines->pdata[i];
        if (line->place == PLACE_WORKSPACE)
            line->place = place;
        fine = run_line(site, line, keep_output, usage, error);
    }
    return fine || fail_prefix(error, "%s", script->string);
}

bool site_tidy(Site *site, GError **error)
{
    return path_remove(site->output_path, error) && path_remove(site->values[VALUE_EXPORT], error) &&
           remove_path(site, "/", site->values[PLACE_SCRATCH], error) && site_flush(site, error);
}
