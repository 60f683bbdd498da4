#include "engine/base/files.h"
#include "engine/campaign/record.h"
#include "engine/campaign/report.h"
#include "engine/cli/request.h"
#include "engine/cli/verbs.h"

#include <stdlib.h>

static bool print_campaign(const Cli *cli, const char *folder, Json *taken_record, GError **error)
{
    g_autoptr(Json) record = taken_record;
    if (cli->json) {
        json_add_text(record, "campaign", folder);
        cli_print_json(record);
        return true;
    }
    g_autofree char *real = realpath(folder, NULL);
    if (!real)
        return fail_errno(error, "reading '%s'", folder);
    g_autoptr(View) view = report_view(cli->registry, &(Campaign){ real, record }, error);
    if (view)
        cli_print_view(view);
    return view != NULL;
}

static bool execute(const Request *request, const Schedule *schedule, Cli *cli, GError **error)
{
    if (schedule->locked && !request->lock)
        return fail(error, "--locked, but there is no '%s'; `engine pin` writes it", request->lock_path);
    if (!plan_check_kinds(request->tasks, request->switches, error) ||
        !record_check_folder(cli->results, request->plan->manifest->name, error))
        return false;
    g_autoptr(Run) run = request_open_run(request, cli, STORE_WRITE, error);
    if (!run || !scheduler_run(run, schedule, error))
        return false;
    cli->signal = run->interrupted_by;
    cli->exit_code = run_exit_code(run);
    Json *record = NULL;
    g_autofree char *folder =
        record_write(run, cli->results, cli->json ? RECORD_PRINTABLE : RECORD_OUTLINE, &record, error);
    g_clear_pointer(&run, run_free);
    return folder && print_campaign(cli, folder, record, error);
}

static bool run_run(Cli *cli, GError **error)
{
    gboolean dry_run = false, keep_going = false, resume = false, locked = false;
    g_autofree char *executor = NULL;
    const GOptionEntry options[] = {
        { "dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Only show the plan" },
        { "keep-going", 'k', 0, G_OPTION_ARG_NONE, &keep_going, "Run all that does not depend on a failure" },
        { "resume", 0, 0, G_OPTION_ARG_NONE, &resume, "Keep the finished measurements of an interrupted campaign" },
        { "locked", 0, 0, G_OPTION_ARG_NONE, &locked, "Fail where a pin is missing or out of date" },
        { "executor", 0, 0, G_OPTION_ARG_FILENAME, &executor, "Where steps run (local)", "NAME" },
        { 0 },
    };
    g_auto(Request) request = { 0 };
    if (!request_read(&request, cli, REQUEST_SELECTS | REQUEST_EXECUTES, options, error))
        return false;
    if (executor && !text_is(executor, "local"))
        return fail_usage(error, "--executor: unknown executor '%s'; expected local", executor);
    if (dry_run)
        return request_print_forecast(&request, cli, error);
    return execute(&request, &(Schedule){ request.slots, keep_going, resume, locked }, cli, error);
}

const Verb verb_run = { "run", "MANIFEST", "Run a campaign and print its report.", run_run };
