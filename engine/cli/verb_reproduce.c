#include "engine/audit/audit.h"
#include "engine/campaign/difference.h"
#include "engine/campaign/record.h"
#include "engine/cli/request.h"
#include "engine/cli/verbs.h"
#include "engine/reproduce/reproduction.h"
#include "engine/signing/keys.h"

static bool print_difference(Cli *cli, const Campaign *original, const char *folder, const Run *run, GError **error)
{
    g_autoptr(Campaign) again = campaign_open(folder, NULL, error);
    const char *works[] = { run->store->path, cli->work, original->folder, original->bundle_folder, NULL };
    g_autoptr(Json) difference = again ? difference_new(cli->registry, original, again, works, error) : NULL;
    if (!difference)
        return false;
    cli->exit_code = json_bool(difference, "agree") ? EXIT_FINE : EXIT_FAILED;
    g_autoptr(View) view = cli->json ? NULL : difference_view(difference);
    if (view)
        cli_print_view(view);
    else
        cli_print_json(difference);
    return true;
}

static void note_ingested(const GPtrArray *tasks)
{
    int64_t count = 0;
    for (guint i = 0; i < tasks->len; i++)
        count += task_ingests(tasks->pdata[i]);
    if (count > 0)
        fprintf(stderr, "Not run again: %s that read a local repository. What was ingested comes from the campaign.\n",
                format_plural(count, "step").text);
}

static void note_skipped(const Campaign *original)
{
    int64_t count = 0;
    json_each (step, json_get(original->record, "steps"))
        count += text_is(json_text(step, "state"), "skipped");
    if (count > 0)
        fprintf(stderr, "Not run: %s that the campaign had skipped.\n", format_plural(count, "step").text);
}

static bool reproduce(Cli *cli, const Request *request, const Campaign *original, const char *keep, GError **error)
{
    g_autoptr(Store) earlier = store_open(cli->work, STORE_WRITE, error);
    if (!earlier)
        return false;
    g_auto(Reproduction) reproduction = { 0 };
    if (!reproduction_prepare(&reproduction, cli->registry, original, earlier, request->switches, error))
        return false;
    /* Never among the results by default, where it would pass for the newest night. */
    g_autofree char *results = keep ? g_strdup(keep) : g_build_filename(reproduction.folder, "results", NULL);
    Run *run = reproduction.run;
    note_ingested(run->tasks);
    note_skipped(original);
    if (!record_check_folder(results, run->plan->manifest->name, error) ||
        !scheduler_run(run, &(Schedule){ request->slots, .keep_going = true }, error))
        return false;
    if ((cli->signal = run->interrupted_by))
        return fail(error, "interrupted");
    g_autoptr(Json) outline = NULL;
    g_autofree char *folder = record_write(run, results, &outline, error);
    if (folder && keep)
        fprintf(stderr, "Campaign: %s\n", folder);
    return folder && print_difference(cli, original, folder, run, error);
}

static bool run_reproduce(Cli *cli, GError **error)
{
    g_auto(GStrv) trust = NULL;
    g_autofree char *keep = NULL;
    const GOptionEntry options[] = {
        { "trust", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &trust, "Run this signer's commands, besides your own",
          "KEY.pub" },
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &keep, "Keep the new campaign, as DIR/NAME/ID", "DIR" },
        { 0 },
    };
    g_auto(Request) request = { 0 };
    g_autoptr(GArray) trusted = request_parse(&request, cli, REQUEST_EXECUTES | REQUEST_UNALTERED, options, error)
                                    ? trusted_keys(trust, error)
                                    : NULL;
    g_autoptr(Campaign) original = trusted ? audit_open(cli->arguments[0], cli->results, error) : NULL;
    return original && audit_demand(original, &(AuditRules){ cli->registry, trusted }, error) &&
           reproduce(cli, &request, original, keep, error);
}

const Verb verb_reproduce = { "reproduce", "CAMPAIGN", "Run a trusted campaign again from an empty store, and compare.",
                              run_reproduce };
