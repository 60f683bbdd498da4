#include "engine/campaign/report.h"
#include "engine/cli/verbs.h"

static bool run_report(Cli *cli, GError **error)
{
    g_autofree char *format = NULL;
    const GOptionEntry options[] = {
        { "format", 0, 0, G_OPTION_ARG_FILENAME, &format, "text (the default) or json", "FORMAT" },
        { 0 },
    };
    if (!cli_parse(cli, options, 1, 1, error))
        return false;
    if (format && !text_is(format, "text") && !text_is(format, "json"))
        return fail_usage(error, "--format: unknown format '%s'; expected text or json", format);
    g_autoptr(Campaign) campaign = campaign_open(cli->arguments[0], cli->results, error);
    if (!campaign)
        return false;
    if (cli->json || text_is(format, "json")) {
        g_autoptr(Json) report = report_json(campaign, error);
        if (report)
            cli_print_json(report);
        return report != NULL;
    }
    g_autoptr(View) view = report_view(cli->registry, campaign, error);
    if (view)
        cli_print_view(view);
    return view != NULL;
}

const Verb verb_report = { "report", "CAMPAIGN", "Print a campaign's report.", run_report };
