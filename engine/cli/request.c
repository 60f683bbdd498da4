#include "engine/cli/request.h"

#include "engine/base/parallel.h"
#include "engine/run/forecast.h"

enum {
    MAX_SLOTS = 4096,
    MAX_SWITCHES = 32,
};

void request_clear(Request *request)
{
    g_strfreev(request->settings);
    g_strfreev(request->only);
    g_clear_pointer(&request->tasks, g_ptr_array_unref);
    g_clear_pointer(&request->switches, g_ptr_array_unref);
    g_clear_pointer(&request->plan, plan_free);
    g_clear_pointer(&request->lock, lock_free);
    g_free(request->lock_path);
}

static void add_option(GArray *all, GOptionEntry option)
{
    g_array_append_val(all, option);
}

bool request_parse(Request *request, Cli *cli, unsigned flags, const GOptionEntry *options, GError **error)
{
    request->slots = INT_MIN;
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    if (!(flags & REQUEST_UNALTERED))
        add_option(all, (GOptionEntry){ "set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->settings,
                                        "Override a var; a list is a,b", "NAME=VALUE" });
    if (flags & REQUEST_SELECTS)
        add_option(all, (GOptionEntry){ "only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->only,
                                        "Just this step or instance, and what it needs", "STEP" });
    if (flags & REQUEST_EXECUTES)
        add_option(all, (GOptionEntry){ "jobs", 'j', 0, G_OPTION_ARG_INT, &request->slots,
                                        "Steps at once (the number of cores)", "N" });
    for (const GOptionEntry *option = options; option && option->long_name; option++)
        add_option(all, *option);

    guint first_switch = all->len;
    gboolean given[MAX_SWITCHES] = { 0 };
    for (const Lane *const *lane = cli->registry->lanes; *lane && (flags & REQUEST_EXECUTES); lane++)
        for (const Switch *option = (*lane)->switches; option && option->name; option++)
            add_option(all, (GOptionEntry){ option->name, 0, 0, G_OPTION_ARG_NONE, &given[all->len - first_switch],
                                            option->help });
    if (!cli_parse(cli, &g_array_index(all, GOptionEntry, 0), 1, 1, error))
        return false;
    request->switches = g_ptr_array_new();
    for (guint i = first_switch; i < all->len; i++)
        if (given[i - first_switch])
            g_ptr_array_add(request->switches, (void *)g_array_index(all, GOptionEntry, i).long_name);
    request->slots_given = request->slots != INT_MIN;
    if (!request->slots_given)
        request->slots = parallel_cores();
    return (request->slots >= 1 && request->slots <= MAX_SLOTS) ||
           fail_usage(error, "-j takes a number from 1 to %d", MAX_SLOTS);
}

bool request_read(Request *request, Cli *cli, unsigned flags, const GOptionEntry *options, GError **error)
{
    if (!request_parse(request, cli, flags, options, error))
        return false;
    Manifest *manifest = manifest_load(cli->registry, cli->arguments[0], request->settings, error);
    if (!manifest || !(request->plan = plan_new(manifest, error)) ||
        !(request->tasks = plan_select(request->plan, request->only, error)))
        return false;
    request->lock_path = lock_path(manifest->path);
    return !(flags & REQUEST_SELECTS) || lock_read(request->lock_path, &request->lock, error);
}

Run *request_open_run(const Request *request, const Cli *cli, StoreAccess access, GError **error)
{
    Run *run = run_new(request->plan, request->tasks, cli->work, cli->results, access, error);
    if (run)
        run->lock = request->lock;
    return run;
}

static View *view_of_forecast(const Json *forecast)
{
    View *view = view_new();
    Block *table = view_table(view);
    table_text_column(table, "step");
    table_text_column(table, "action");
    table_text_column(table, "why");
    int64_t to_run = 0, cached = 0, total = 0;
    json_each (step, json_get(forecast, "steps")) {
        g_autoptr(GString) why = g_string_new(NULL);
        json_each (reason, json_get(step, "reasons"))
            g_string_append_printf(why, "%s%s", why->len ? "; " : "", reason->valuestring);
        table_cell(table, json_text(step, "id"));
        table_cell(table, json_text(step, "action"));
        table_cell(table, why->str);
        to_run += text_is(json_text(step, "action"), "run");
        cached += text_is(json_text(step, "action"), "cached");
        total++;
    }
    view_paragraph(view, "%s: %s to run, %s that may, %s cached.", format_plural(total, "step").text,
                   format_count(to_run).text, format_count(total - to_run - cached).text, format_count(cached).text);
    return view;
}

bool request_print_forecast(const Request *request, const Cli *cli, GError **error)
{
    g_autoptr(Run) run = request_open_run(request, cli, STORE_LOOK, error);
    g_autoptr(Json) forecast = run ? forecast_new(run, error) : NULL;
    if (!forecast)
        return false;
    g_autoptr(GError) refusal = NULL;
    if (!plan_check_kinds(request->tasks, request->switches, &refusal)) {
        g_autofree char *message = text_printable(refusal->message);
        fprintf(stderr, "A run would be refused: %s\n", message);
    }
    g_autoptr(View) view = cli->json ? NULL : view_of_forecast(forecast);
    if (view)
        cli_print_view(view);
    else
        cli_print_json(forecast);
    return true;
}
