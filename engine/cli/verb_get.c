#include "engine/base/files.h"
#include "engine/campaign/campaign.h"
#include "engine/cli/verbs.h"
#include "engine/store/store.h"

#include <errno.h>

static const Json *find_step(const Json *steps, const char *id, GError **error)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    g_autoptr(GPtrArray) instances = g_ptr_array_new();
    json_each (step, steps) {
        if (text_is(json_text(step, "id"), id))
            return step;
        g_ptr_array_add(ids, (void *)json_text(step, "id"));
        if (text_is(json_text(step, "step"), id))
            g_ptr_array_add(instances, (void *)step);
    }
    if (instances->len == 1)
        return instances->pdata[0];
    g_autofree char *suggestion = names_suggest(ids, id);
    if (instances->len > 1)
        fail_usage(error, "step '%s' has %u instances; name one, such as '%s'", id, instances->len,
                   json_text(instances->pdata[0], "id"));
    else
        fail_usage(error, "the campaign has no step '%s'%s", id, suggestion);
    return NULL;
}

static const Json *find_output(const Campaign *campaign, const char *reference, GError **error)
{
    const char *dot = strrchr(reference, '.');
    if (!dot || strchr(dot, ']')) {
        fail_usage(error, "expected STEP.OUTPUT, but found '%s'", reference);
        return NULL;
    }
    g_autofree char *id = g_strndup(reference, (size_t)(dot - reference));
    const Json *step = find_step(json_get(campaign->record, "steps"), id, error);
    const Json *output = json_get(json_get(step, "outputs"), dot + 1);
    if (!output && text_is(dot + 1, "log"))
        output = json_get(step, "log");
    if (output || !step)
        return output;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_each (other, json_get(step, "outputs"))
        g_ptr_array_add(names, other->string);
    g_autofree char *suggestion = names_suggest(names, dot + 1);
    if (text_is(dot + 1, "log"))
        fail(error, "step '%s' printed nothing", id);
    else if (names->len == 0 && json_has(step, "message"))
        fail(error, "step '%s' has no outputs (%s: %s)", id, json_text(step, "state"), json_text(step, "message"));
    else
        fail_usage(error, "step '%s' has no output '%s'%s", id, dot + 1, suggestion);
    return NULL;
}

static char *find_sound_copy(const Cli *cli, const Campaign *campaign, const Json *output, const Artifact *artifact,
                             GError **error)
{
    g_autoptr(GError) damage = NULL;
    char *path = json_has(output, "path") ? campaign_file(campaign, output, &damage) : NULL;
    if (path)
        return path;
    g_autoptr(Store) store = store_open(cli->work, STORE_LOOK, error);
    if (store && store_has(store, artifact))
        return object_path(store->path, artifact);
    if (store && damage)
        g_propagate_error(error, g_steal_pointer(&damage));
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

static bool run_get(Cli *cli, GError **error)
{
    g_autofree char *wanted = NULL;
    const GOptionEntry options[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &wanted, "Make a writable copy here", "PATH" },
        { 0 },
    };
    g_autoptr(Campaign) campaign =
        cli_parse(cli, options, 2, 2, error) ? campaign_open(cli->arguments[0], cli->results, error) : NULL;
    const Json *output = campaign ? find_output(campaign, cli->arguments[1], error) : NULL;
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
