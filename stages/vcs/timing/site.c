#include "stages/vcs/timing/site.h"

#include "engine/base/files.h"
#include "engine/store/tree.h"
#include "stages/vcs/timing/git_store.h"
#include "stages/vcs/timing/worktree.h"

#include <sys/wait.h>

static const Placeholder places_with_stores[] = { PLACE_WORKSPACE, PLACE_PEER, PLACE_SERVER };

static const char *const *values_of(const Site *site)
{
    return (const char *const *)site->values;
}

static void set_values(Site *site, const char *folder)
{
    const Facts *facts = site->ground->facts;
    const char *const texts[PLACEHOLDER_COUNT] = {
        [PLACE_ARM] = folder,
        [VALUE_FIXTURE] = site->ground->fixture,
        [VALUE_URL] = site->server ? server_url(site->server) : "",
        [VALUE_SECRET] = site->server ? server_secret(site->server) : "",
        [VALUE_MAIN] = facts->main,
        [VALUE_SIDE] = SIDE_BRANCH,
        [VALUE_BASE] = BASE_BRANCH,
        [VALUE_RIVAL] = RIVAL_BRANCH,
        [VALUE_TMP] = TMP_BRANCH,
        [VALUE_HOT] = facts->hot->path,
        [VALUE_RUN] = PREPARED_MARK,
    };
    for (int i = 0; i < PLACEHOLDER_COUNT; i++)
        site->values[i] = i < PLACE_ARM ? g_build_filename(folder, place_names[i], NULL) : g_strdup(texts[i]);
    site->values[VALUE_HOME] = g_build_filename(folder, "home", NULL);
    site->output_path = g_build_filename(folder, "output", NULL);
    site->error_path = g_build_filename(folder, "errors", NULL);
}

static void set_variable(Site *site, const char *name, char *taken)
{
    g_autofree char *value = taken;
    site->environment = g_environ_setenv(site->environment, name, value, true);
}

/* Starts from the step's environment, which of the caller's holds only PATH. */
static void set_environment(Site *site)
{
    const Json *subject = site->tool->subject;
    const char *program = site->values[VALUE_PROGRAM], *home = site->values[VALUE_HOME];
    g_autofree char *program_folder = g_path_get_dirname(program);
    site->environment = g_get_environ();
    set_variable(site, "PATH", g_strjoin(":", program_folder, g_getenv("PATH"), NULL));
    set_variable(site, "HOME", g_strdup(home));
    set_variable(site, "XDG_CONFIG_HOME", g_build_filename(home, ".config", NULL));
    set_variable(site, "NO_COLOR", g_strdup("1"));
    if (site->tool->helpers)
        set_variable(site, json_text(json_get(subject, "helpers"), "variable"),
                     tool_path_beside(program, site->tool->helpers));
    json_each (variable, json_get(subject, "isolation"))
        set_variable(site, variable->string, script_expand_text(variable->valuestring, values_of(site), NULL));
    json_each (variable, json_get(subject, "env"))
        set_variable(site, variable->string, script_expand_text(variable->valuestring, values_of(site), NULL));
}

static char *find_program(const Site *site, const char *word, GError **error)
{
    char *path =
        strchr(word, '/') ? g_strdup(word) : path_find_program(word, g_environ_getenv(site->environment, "PATH"));
    if (!path)
        fail(error, "'%s' is not on PATH", word);
    return path;
}

static bool attach_cgi(Site *site, const Json *server, GError **error)
{
    if (!(site->cgi_arguments = script_expand_words(json_get(server, "cgi"), values_of(site), error)) ||
        !(site->cgi_program = find_program(site, site->cgi_arguments[0], error)))
        return fail_prefix(error, "server");
    server_serve(site->server,
                 &(Cgi){ site->cgi_program, site->cgi_arguments, site->environment, site->values[PLACE_ARM],
                         json_get(server, "headers"), json_text(server, "secret_header") });
    return true;
}

Site *site_new(const Ground *ground, const Tool *tool, const char *folder, GError **error)
{
    g_autoptr(Site) site = g_new(Site, 1);
    *site = (Site){ ground, tool };
    const Json *server = json_get(tool->subject, "server");
    /* The files in it hold the server's tokens. */
    if (chmod(folder, 0700) < 0) {
        fail_errno(error, "%s", folder);
        return NULL;
    }
    if (server && !(site->server = server_new(error)))
        return NULL;
    set_values(site, folder);
    g_autofree char *copy = g_build_filename(folder, "installation", NULL);
    if (!(site->values[VALUE_PROGRAM] = tool_install(tool, copy, error)))
        return NULL;
    set_environment(site);
    return !server || attach_cgi(site, server, error) ? g_steal_pointer(&site) : NULL;
}

void site_free(Site *site)
{
    g_clear_pointer(&site->server, server_free);
    for (int i = 0; i < PLACEHOLDER_COUNT; i++)
        g_free(site->values[i]);
    g_strfreev(site->environment);
    g_strfreev(site->cgi_arguments);
    g_free(site->cgi_program);
    g_free(site->output_path);
    g_free(site->error_path);
    g_free(site);
}

void site_name_run(Site *site, const char *name)
{
    g_free(site->values[VALUE_RUN]);
    site->values[VALUE_RUN] = g_strdup(name);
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

static bool run_command(Site *site, const Instruction *command, bool keep_output, Usage *sum, GError **error)
{
    g_autofree char *program = find_program(site, command->words[0], error);
    Launch launch = { program,
                      command->words,
                      site->environment,
                      site->values[command->place],
                      .output_path = keep_output ? site->output_path : NULL,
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

/* Else the next command that syncs a file would wait for these pages too. */
static bool flush(const Site *site, GError **error)
{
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

static bool copy_path(const Site *site, const char *folder, char *const *words, GError **error)
{
    g_autofree char *from = g_canonicalize_filename(words[1], folder);
    g_autofree char *to = own_path(site, folder, words[2], error);
    g_autofree char *parent = to ? g_path_get_dirname(to) : NULL;
    g_autoptr(Tree) tree = to ? tree_scan(from, NULL, error) : NULL;
    return tree && folder_make(parent, error) && tree_copy(tree, to, error) && flush(site, error);
}

static bool remove_path(const Site *site, const char *folder, const char *word, GError **error)
{
    g_autofree char *path = own_path(site, folder, word, error);
    struct stat status;
    return path && (lstat(path, &status) < 0 || (worktree_remove(path, error) && flush(site, error)));
}

static bool write_dirty_sets(const Facts *facts, const char *folder, const char *mark, GError **error)
{
    return worktree_write(facts, folder, SET_MODIFIED, mark, error) &&
           worktree_write(facts, folder, SET_DELETED, mark, error) &&
           worktree_write(facts, folder, SET_ADDED, mark, error);
}

static bool run_action(const Site *site, const Instruction *action, GError **error)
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
    case ACTION_REMOVE:
        return remove_path(site, folder, action->words[1], error);
    default:
        return write_dirty_sets(facts, folder, action->action == ACTION_DIRTY ? run : NULL, error);
    }
}

bool site_run(Site *site, const Json *script, bool keep_output, Usage *usage, GError **error)
{
    g_autoptr(GPtrArray) lines = script_expand(script, json_get(site->tool->subject, "macros"), values_of(site), error);
    bool fine = lines != NULL;
    for (guint i = 0; fine && i < lines->len; i++) {
        const Instruction *line = lines->pdata[i];
        fine = line->action == ACTION_COMMAND ? run_command(site, line, keep_output, usage, error)
                                              : run_action(site, line, error);
    }
    return fine || fail_prefix(error, "%s", script->string);
}

bool site_tidy(Site *site, GError **error)
{
    return path_remove(site->output_path, error) && remove_path(site, "/", site->values[PLACE_SCRATCH], error);
}

char *site_store_path(const Site *site, Placeholder place)
{
    const char *store = json_text(site->tool->subject, "store");
    return store ? g_build_filename(site->values[place], place == PLACE_SERVER ? NULL : store, NULL) : NULL;
}

static Digest digest_refs(const Site *site, Placeholder place)
{
    g_autofree char *path = site_store_path(site, place);
    Digest digest = { 0 };
    git_store_digest_refs(path, &digest, NULL);
    return digest;
}

static bool empty_folder(const Site *site, GError **error)
{
    g_autoptr(GPtrArray) names = folder_names(site->values[PLACE_ARM]);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(site->values[PLACE_ARM], names->pdata[i], NULL);
        if (!text_is(names->pdata[i], "installation") && !worktree_remove(path, error))
            return false;
    }
    return true;
}

static bool write_home(const Site *site, GError **error)
{
    if (!folder_make(site->values[VALUE_HOME], error))
        return false;
    json_each (file, json_get(site->tool->subject, "home")) {
        g_autofree char *path = g_build_filename(site->values[VALUE_HOME], file->string, NULL);
        g_autofree char *text = script_expand_text(file->valuestring, values_of(site), error);
        if (!text || !file_write(path, text, strlen(text), error))
            return false;
    }
    return true;
}

bool site_prepare(Site *site, GError **error)
{
    site_name_run(site, PREPARED_MARK);
    if (!empty_folder(site, error) || !write_home(site, error) ||
        !site_run(site, json_get(site->tool->subject, "prepare"), false, NULL, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(places_with_stores); i++)
        site->refs[places_with_stores[i]] = digest_refs(site, places_with_stores[i]);
    return true;
}

bool site_settle(Site *site, GError **error)
{
    worktree_age(site->ground->facts, site->values[PLACE_WORKSPACE]);
    worktree_age(site->ground->facts, site->values[PLACE_PEER]);
    return site_run(site, json_get(site->tool->subject, "settle"), false, NULL, error) && flush(site, error);
}

bool site_is_as_prepared(const Site *site)
{
    for (size_t i = 0; i < G_N_ELEMENTS(places_with_stores); i++) {
        Digest now = digest_refs(site, places_with_stores[i]);
        if (!digest_equal(&now, &site->refs[places_with_stores[i]]))
            return false;
    }
    return worktree_check_edits(site->ground->facts, site->values[PLACE_WORKSPACE], &(Edits){ 0 }, NULL);
}
