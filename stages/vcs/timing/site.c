#include "stages/vcs/timing/site.h"

#include "engine/base/files.h"
#include "stages/vcs/timing/execution.h"
#include "stages/vcs/timing/git_store.h"
#include "stages/vcs/timing/worktree.h"

static const Placeholder places_with_stores[] = { PLACE_WORKSPACE, PLACE_PEER, PLACE_SERVER };

static void set_value(Site *site, Placeholder placeholder, char *taken)
{
    g_free(site->values[placeholder]);
    site->values[placeholder] = taken;
}

void site_set(Site *site, Placeholder placeholder, const char *value)
{
    set_value(site, placeholder, g_strdup(value));
}

/* As a string of the query languages of jj and hg. */
static char *quote(const char *text)
{
    GString *quoted = g_string_new(text);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(quoted, '"'), '"'), false);
}

static void set_values(Site *site, const char *folder)
{
    const Facts *facts = site->ground->facts;
    const char *const texts[PLACEHOLDER_COUNT] = {
        [PLACE_ARM] = folder,
        [VALUE_FIXTURE] = site->ground->fixture,
        [VALUE_IMPORT] = site->tool->import,
        [VALUE_PROGRAM] = site->tool->program,
        [VALUE_MAIN] = facts->main,
        [VALUE_SIDE] = facts->side,
        [VALUE_BASE] = facts->base,
        [VALUE_RIVAL] = facts->rival,
        [VALUE_TMP] = facts->tmp,
        [VALUE_HOT] = facts->hot->path,
        [VALUE_IGNORE_RULES] = facts->ignored->len > 0 ? facts->ignore_rules : NULL,
        [VALUE_RUN] = PREPARED_MARK,
    };
    for (int i = 0; i < PLACEHOLDER_COUNT; i++)
        site->values[i] =
            i < PLACE_ARM ? g_build_filename(folder, place_names[i], NULL) : g_strdup(texts[i] ? texts[i] : "");
    set_value(site, VALUE_HOME, g_build_filename(folder, "home", NULL));
    set_value(site, VALUE_EXPORT, g_build_filename(folder, "export", NULL));
    set_value(site, VALUE_PATHS, g_build_filename(folder, "paths", NULL));
    set_value(site, VALUE_QUOTED_MAIN, quote(facts->main));
    set_value(site, VALUE_QUOTED_HOT, quote(facts->hot->path));
    set_value(site, VALUE_LOG_LIMIT, g_strdup_printf("%u", g_hash_table_size(facts->history.parents) + 1));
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

static bool attach_cgi(Site *site, const Json *server, GError **error)
{
    if (!(site->cgi_arguments = script_expand_words(json_get(server, "cgi"), values_of(site), error)) ||
        !(site->cgi_program = site_find_program(site, site->cgi_arguments[0], error)))
        return fail_prefix(error, "server");
    server_serve(site->server,
                 &(Cgi){ site->cgi_program, site->cgi_arguments, site->environment, site->values[PLACE_ARM],
                         json_get(server, "headers"), json_text(server, "secret_header") });
    return true;
}

/* Even a site that starts no daemon gets an address: a tool that finds none may turn to a public service. */
static bool choose_address(Site *site, const Json *server, GError **error)
{
    DigestHex secret;
    int port = site->server ? 0 : service_pick_port();
    if (site->server) {
        site_set(site, VALUE_URL, server_url(site->server));
        site_set(site, VALUE_SECRET, server_secret(site->server));
        return true;
    }
    if (port == 0)
        return fail(error, "no port is free on 127.0.0.1");
    if (!server_draw_token(&secret, error))
        return false;
    site_set(site, VALUE_SECRET, secret.text);
    set_value(site, VALUE_PORT, g_strdup_printf("%d", port));
    g_autofree char *path =
        script_expand_text(json_has(server, "path") ? json_text(server, "path") : "", values_of(site), error);
    if (path)
        set_value(site, VALUE_URL, g_strdup_printf("http://127.0.0.1:%d%s%s", port, *path ? "/" : "", path));
    return path != NULL;
}

static bool write_home(const Site *site, GError **error)
{
    if (!folder_make(site->values[VALUE_HOME], error))
        return false;
    json_each (file, json_get(site->tool->subject, "home")) {
        g_autofree char *path = g_build_filename(site->values[VALUE_HOME], file->string, NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        g_autofree char *text = script_expand_text(file->valuestring, values_of(site), error);
        if (!text || !folder_make(parent, error) || !file_write(path, text, strlen(text), error))
            return false;
    }
    return true;
}

static bool install(Site *site, GError **error)
{
    g_autofree char *copy = g_build_filename(site->values[PLACE_ARM], "installation", NULL);
    set_value(site, VALUE_PROGRAM, tool_install(site->tool, copy, &site->reloaded, error));
    return site->values[VALUE_PROGRAM] != NULL;
}

Site *site_new(const Ground *ground, const Tool *tool, const char *folder, SiteUse use, GError **error)
{
    g_autoptr(Site) site = g_new(Site, 1);
    *site = (Site){ ground, tool };
    const Json *server = json_get(tool->subject, "server");
    bool has_cgi = use == SITE_FOR_ARM && json_has(server, "cgi");
    /* The files in it hold the server's tokens. */
    if (g_mkdir_with_parents(folder, 0700) < 0 || chmod(folder, 0700) < 0) {
        fail_errno(error, "%s", folder);
        return NULL;
    }
    set_values(site, folder);
    if ((has_cgi && !(site->server = server_new(error))) || !choose_address(site, server, error) ||
        (use == SITE_FOR_ARM && !install(site, error)) || !write_home(site, error))
        return NULL;
    set_environment(site);
    return !has_cgi || attach_cgi(site, server, error) ? g_steal_pointer(&site) : NULL;
}

void site_free(Site *site)
{
    service_stop(&site->daemon);
    g_clear_pointer(&site->server, server_free);
    for (int i = 0; i < PLACEHOLDER_COUNT; i++)
        g_free(site->values[i]);
    g_strfreev(site->environment);
    g_strfreev(site->cgi_arguments);
    g_free(site->setback);
    g_free(site->cgi_program);
    g_free(site->output_path);
    g_free(site->error_path);
    g_free(site);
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

static void add_path(GString *list, const TrackedFile *file)
{
    g_string_append_printf(list, "./%s%c", file->path, '\0');
}

static bool write_paths(const Site *site, GError **error)
{
    const Facts *facts = site->ground->facts;
    g_autoptr(GString) list = g_string_new(NULL);
    add_path(list, facts->hot);
    for (int set = 0; set < SET_COUNT; set++)
        for (guint i = 0; i < facts->sets[set]->len; i++)
            add_path(list, facts->sets[set]->pdata[i]);
    return file_write(site->values[VALUE_PATHS], list->str, list->len, error);
}

/* `way` is the subject, or one of its fallbacks. */
static bool prepare_by(Site *site, const Json *way, GError **error)
{
    service_stop(&site->daemon);
    return empty_folder(site, error) && write_home(site, error) && write_paths(site, error) &&
           site_run(site, json_get(way, "prepare"), false, NULL, error);
}

static bool prepare_somehow(Site *site, GError **error)
{
    g_autoptr(GError) cause = NULL;
    site->fallback = NULL;
    if (prepare_by(site, site->tool->subject, &cause))
        return true;
    json_each (fallback, json_get(site->tool->subject, "fallbacks")) {
        g_free(site->setback);
        site->setback = g_strdup(cause->message);
        g_printerr("%s: falling back, after %s\n", json_text(site->tool->subject, "name"), site->setback);
        g_clear_error(&cause);
        site->fallback = fallback;
        if (prepare_by(site, fallback, &cause))
            return true;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool site_prepare(Site *site, GError **error)
{
    const Facts *facts = site->ground->facts;
    site_set(site, VALUE_RUN, PREPARED_MARK);
    site->unflushed = true;
    if (!prepare_somehow(site, error))
        return false;
    for (guint i = 0; i < facts->branches->len; i++) {
        site_set(site, VALUE_BRANCH, facts->branches->pdata[i]);
        if (!text_is(facts->branches->pdata[i], facts->main) &&
            !site_run(site, json_get(site->tool->subject, "each_branch"), false, NULL, error))
            return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(places_with_stores); i++)
        site->refs[places_with_stores[i]] = digest_refs(site, places_with_stores[i]);
    return worktree_furnish(facts, site->values[PLACE_WORKSPACE], error);
}

bool site_settle(Site *site, GError **error)
{
    worktree_age(site->ground->facts, site->values[PLACE_WORKSPACE]);
    worktree_age(site->ground->facts, site->values[PLACE_PEER]);
    return site_run(site, json_get(site->tool->subject, "settle"), false, NULL, error) && site_flush(site, error);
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
