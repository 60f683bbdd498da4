#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "engine/cli/verbs.h"
#include "engine/store/store.h"

#include <errno.h>

static char *find_sound_copy(const Cli *cli, const Campaign *campaign, const Json *output, const Artifact *artifact,
                             GError **error)
{
    g_autoptr(GError) damage = NULL;
    char *path = campaign_copy(campaign, artifact, json_text(output, "path"), &damage);
    if (path)
        return path;
    g_autoptr(Store) store = store_open(cli->work, STORE_LOOK, error);
    if (store && store_has(store, artifact))
        return object_path(store->path, artifact);
    if (store && damage)
        g_propagate_error(error, g_steal_pointer(&damage));
    else if (store && campaign->bundle)
        fail(error, "the bundle leaves out '%s'; `engine export --all` would have packed it", cli->arguments[1]);
    else if (store)
        fail(error, "'%s' is not in the work folder '%s', or is damaged there; running the manifest makes it again",
             cli->arguments[1], cli->work);
    return NULL;
}

static bool print_file(const char *path, int fd, GError **error)
{
    g_auto(Fd) from = open(path, O_RDONLY | O_CLOEXEC);
    return (from >= 0 && fd_copy(from, fd)) || fail_errno(error, "writing the output");
}

/* Like cp, it replaces a file, puts a file into a folder, and writes through a link or to a device. It never mixes a
 * folder with what is there. */
static bool save_copy(const Artifact *artifact, const char *from, const char *wanted, GError **error)
{
    bool into_folder = !artifact->folder && (g_str_has_suffix(wanted, "/") || g_file_test(wanted, G_FILE_TEST_IS_DIR));
    struct stat status;
    if (!artifact->folder && !into_folder && lstat(wanted, &status) == 0 && !S_ISREG(status.st_mode)) {
        g_auto(Fd) device = open(wanted, O_WRONLY | O_TRUNC | O_CLOEXEC);
        return device >= 0 ? print_file(from, device, error) : fail_errno(error, "writing '%s'", wanted);
    }
    g_autofree char *file = g_path_get_basename(artifact->file);
    g_autofree char *target = g_build_filename(wanted, into_folder ? file : NULL, NULL);
    g_autofree char *to = g_canonicalize_filename(target, NULL);
    g_autofree char *parent = g_path_get_dirname(to);
    g_autofree char *draft = g_strdup_printf("%s/.engine-get-%d", parent, (int)getpid());
    bool saved = folder_make(parent, error) && artifact_copy(artifact, from, draft, error) &&
                 (rename(draft, to) == 0 || fail_errno(error, "writing '%s'", wanted));
    path_remove(draft, NULL);
    return saved;
}

/* Of the steps that `reference` cannot mean, messages need the names. */
static Json *keep_if_named(Json *taken_step, void *reference)
{
    const char *id = json_text(taken_step, "id"), *name = json_text(taken_step, "step");
    if (g_str_has_prefix(reference, id) || (g_str_has_prefix(reference, name) && !strchr(reference, '[')))
        return taken_step;
    Json *names = cJSON_CreateObject();
    json_add_text(names, "id", id);
    json_add_text(names, "step", name);
    cJSON_Delete(taken_step);
    return names;
}

static bool run_get(Cli *cli, GError **error)
{
    g_autofree char *wanted = NULL;
    const GOptionEntry options[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &wanted, "Make a writable copy here", "PATH" },
        { 0 },
    };
    if (!cli_parse(cli, options, 2, 2, error))
        return false;
    const StepReducer reducer = { keep_if_named, cli->arguments[1] };
    g_autoptr(Campaign) campaign = campaign_open_reduced(cli->arguments[0], cli->results, &reducer, error);
    const Json *output = campaign ? campaign_find_output(campaign, cli->arguments[1], NULL, error) : NULL;
    Artifact artifact;
    if (!output || !artifact_from_json(output, &artifact))
        return false;
    if (text_is(wanted, "-"))
        g_clear_pointer(&wanted, g_free);
    if (artifact.folder && !wanted)
        return fail_usage(error, "'%s' is a folder; give -o PATH for a copy", cli->arguments[1]);
    g_autofree char *from = find_sound_copy(cli, campaign, output, &artifact, error);
    if (!from || !(wanted ? save_copy(&artifact, from, wanted, error) : print_file(from, STDOUT_FILENO, error)))
        return false;
    if (cli->json && wanted)
        cli_print_json(output);
    return true;
}

const Verb verb_get = { "get", "CAMPAIGN STEP.OUTPUT", "Print an output (or STEP.log), or copy it with -o PATH.",
                        run_get };
