#include "engine/cli/request.h"
#include "engine/cli/verbs.h"

static bool run_check(Cli *cli, GError **error)
{
    g_auto(Request) request = { 0 };
    if (!request_read(&request, cli, REQUEST_SELECTS | REQUEST_EXECUTES, NULL, error))
        return false;
    const char *name = request.plan->manifest->name;
    if (!cli->json) {
        printf("%s is valid: %s\n", name, format_plural(request.tasks->len, "step").text);
        return true;
    }
    g_autoptr(Json) result = cJSON_CreateObject();
    json_add_text(result, "name", name);
    json_add_bool(result, "valid", true);
    Json *steps = json_add_array(result, "steps");
    for (guint i = 0; i < request.tasks->len; i++)
        json_add_text(steps, NULL, ((const Task *)request.tasks->pdata[i])->id);
    cli_print_json(result);
    return true;
}

const Verb verb_check = { "check", "MANIFEST", "Validate a manifest, its catalogs and its lock.", run_check };
