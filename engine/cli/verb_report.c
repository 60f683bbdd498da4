#include "engine/campaign/report.h"
#include "engine/campaign/report_reducer.h"
#include "engine/cli/reporting.h"
#include "engine/cli/verbs.h"

static bool run_report(Cli *cli, GError **error)
{
    g_auto(Reporting) reporting = { 0 };
    if (!reporting_parse(&reporting, cli, NULL, FORMAT_JUNIT, 1, error))
        return false;
    g_auto(ReportReducer) reducer;
    reporting.reducer = report_reducer_init(&reducer, reporting.format == FORMAT_JSON);
    Signature signature;
    g_autoptr(Campaign) campaign = reporting_open(&reporting, cli, cli->arguments[0], &signature, error);
    if (!campaign)
        return false;
    if (reporting.format == FORMAT_JSON) {
        const Json *report = report_json(campaign, error);
        if (report)
            cli_print_json(report);
        return report != NULL;
    }
    g_autoptr(View) view = reporting.format == FORMAT_TEXT ? report_view(cli->registry, campaign, error)
                                                           : report_page(cli->registry, campaign, &signature, error);
    if (view)
        reporting_print(&reporting, view);
    return view != NULL;
}

const Verb verb_report = { "report", "CAMPAIGN", "Print a campaign's report, in one of six formats.", run_report };
