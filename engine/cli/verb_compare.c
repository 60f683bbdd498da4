#include "engine/campaign/difference.h"
#include "engine/cli/verbs.h"

static bool run_compare(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 2, 2, error))
        return false;
    g_autoptr(Campaign) before = campaign_open(cli->arguments[0], cli->results, error);
    g_autoptr(Campaign) after = before ? campaign_open(cli->arguments[1], cli->results, error) : NULL;
    const char *works[] = { cli->work, NULL };
    g_autoptr(Json) difference = after ? difference_new(cli->registry, before, after, works, error) : NULL;
    if (!difference)
        return false;
    g_autoptr(View) view = difference_view(difference);
    if (cli->json)
        cli_print_json(difference);
    else
        cli_print_view(view);
    return true;
}

const Verb verb_compare = { "compare", "A B", "Say what changed between two campaigns.", run_compare };
