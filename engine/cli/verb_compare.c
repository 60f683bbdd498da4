#include "engine/campaign/difference.h"
#include "engine/cli/reporting.h"
#include "engine/cli/verbs.h"

static bool run_compare(Cli *cli, GError **error)
{
    gboolean exit_code = false;
    const GOptionEntry options[] = {
        { "exit-code", 0, 0, G_OPTION_ARG_NONE, &exit_code, "Exit with 1 unless the campaigns agree" },
        { 0 },
    };
    g_auto(Reporting) reporting = { .reducer = &difference_reducer };
    if (!reporting_parse(&reporting, cli, options, FORMAT_JSON, 2, error))
        return false;
    Signature signature;
    g_autoptr(Campaign) before = reporting_open(&reporting, cli, cli->arguments[0], &signature, error);
    g_autoptr(Campaign) after = before ? reporting_open(&reporting, cli, cli->arguments[1], &signature, error) : NULL;
    const char *works[] = { cli->work, NULL };
    g_autoptr(Json) difference = after ? difference_new(cli->registry, before, after, works, error) : NULL;
    if (!difference)
        return false;
    if (reporting.format == FORMAT_JSON) {
        cli_print_json(difference);
    } else {
        g_autoptr(View) view = difference_view(difference);
        reporting_print(&reporting, view);
    }
    cli->exit_code = exit_code && !json_bool(difference, "agree") ? EXIT_FAILED : EXIT_FINE;
    return true;
}

const Verb verb_compare = { "compare", "A B", "Say what changed between two campaigns.", run_compare };
