#include "engine/base/files.h"
#include "engine/cli/direct.h"
#include "stages/measure/command/time_command.h"
#include "stages/measure/command/time_export.h"
#include "stages/measure/command/time_options.h"
#include "stages/measure/judge/summary.h"
#include "stages/measure/loop/bench.h"

/* Found out before the measurement, not after. */
static bool check_exports(const TimeRequest *request, GError **error)
{
    for (size_t i = 0; i < EXPORT_FORMATS; i++) {
        const char *path = request->export_paths[i];
        g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
        if (!path || text_is(path, "-"))
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            return fail_usage(error, "cannot export to '%s': it is a folder", path);
        if (access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : folder, W_OK) < 0) {
            fail_errno(error, "cannot export to '%s'", path);
            error_blame_usage(error);
            return false;
        }
    }
    return true;
}

/* In place, as the path may be a link, a device or a pipe. */
static bool write_export(const char *path, const char *text, GError **error)
{
    if (text_is(path, "-"))
        return fputs(text, stdout) >= 0 || fail_errno(error, "writing to standard output");
    fflush(stdout);
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return (fd >= 0 && fd_write_all(fd, text, strlen(text))) || fail_errno(error, "writing '%s'", path);
}

static char *print_pretty(const Json *exported)
{
    return json_print(exported, JSON_PRETTY);
}

static bool export_all(const TimeRequest *request, const Json *summary, const char *rows_path, GError **error)
{
    static char *(*const printers[EXPORT_FORMATS])(const Json *) = { print_pretty, time_export_csv,
                                                                     time_export_markdown };
    g_autoptr(Json) exported = NULL;
    for (size_t i = 0; i < EXPORT_FORMATS; i++) {
        if (!request->export_paths[i])
            continue;
        if (!exported)
            exported = time_export_json(summary, rows_path, request->parameters, error);
        g_autofree char *text = exported ? printers[i](exported) : NULL;
        if (!text || !write_export(request->export_paths[i], text, error))
            return false;
    }
    return true;
}

static bool print_results(const Cli *cli, const TimeRequest *request, const Direct *direct, const Json *summary,
                          GError **error)
{
    for (size_t i = 0; i < EXPORT_FORMATS; i++)
        if (text_is(request->export_paths[i], "-"))
            return true;
    if (cli->json) {
        cli_print_json(summary);
        return true;
    }
    g_autoptr(View) view = view_new();
    if (!bench_present(&direct->finished, 1, view, error))
        return false;
    cli_print_view(view);
    return true;
}

static void hint_at_quotes(const Cli *cli)
{
    bool all_single_words = true;
    for (char **command = cli->arguments; *command; command++)
        all_single_words &= !strchr(*command, ' ');
    if (cli->exit_code == EXIT_FAILED && all_single_words && cli->arguments[1])
        fputs("Each argument is a whole command: put quotes round one that has arguments of its own.\n", stderr);
}

static bool run_time(Cli *cli, GError **error)
{
    g_auto(TimeRequest) request = { 0 };
    g_auto(Direct) direct = { 0 };
    if (!time_request_read(&request, cli, error) || !check_exports(&request, error) ||
        !direct_run(&direct, cli, request.step, error))
        return false;
    if (!direct.finished.files)
        return true;
    g_autoptr(Json) summary = document_read(&summary_document, json_text(direct.finished.files, "summary"), error);
    if (!summary || !print_results(cli, &request, &direct, summary, error))
        return false;
    hint_at_quotes(cli);
    return export_all(&request, summary, json_text(direct.finished.files, "rows"), error);
}

const Verb verb_time = { "time", "-- COMMAND...", "Time commands against each other, here and now.", run_time };
