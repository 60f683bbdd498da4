#include "engine/cli/request.h"
#include "engine/cli/verbs.h"

static bool run_plan(Cli *cli, GError **error)
{
    g_auto(Request) request = { 0 };
    return request_read(&request, cli, REQUEST_SELECTS | REQUEST_EXECUTES, NULL, error) &&
           request_print_forecast(&request, cli, error);
}

const Verb verb_plan = { "plan", "MANIFEST", "Show each step, whether it would run and why.", run_plan };
