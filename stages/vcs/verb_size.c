#include "engine/base/files.h"
#include "engine/cli/direct.h"
#include "engine/exec/question.h"
#include "stages/vcs/git_size.h"
#include "stages/vcs/size_table.h"

#include <errno.h>

/* Each of these two returns the text of the statistics. */

static char *ask_worker(const char *repository, GError **error)
{
    g_autoptr(Json) question = cJSON_CreateObject();
    json_add_text(question, "repository", repository);
    json_add_bool(question, SIZE_QUESTION_MEASURE, true);
    g_autoptr(Json) answer = question_ask(&kind_git_size, question, error);
    return g_strdup(json_text(answer, "stats"));
}

/* NULL without an error if the step failed, which has then been told. */
static char *run_campaign(Cli *cli, const char *repository, GError **error)
{
    g_autoptr(Json) step = cJSON_CreateObject();
    json_add_text(step, "stage", kind_git_size.stage->name);
    json_add_text(step, "kind", kind_git_size.name);
    json_add_text(step, "repository", repository);
    g_auto(Direct) direct = { 0 };
    if (!direct_run(&direct, cli, step, error) || !direct.finished.files)
        return NULL;
    return file_read(json_text(direct.finished.files, "stats"), SIZE_MAX, NULL, error);
}

static bool print_table(const char *text, double threshold, GError **error)
{
    g_autoptr(Json) stats = json_parse(text, strlen(text), error);
    if (!stats)
        return false;
    g_autoptr(View) view = view_new();
    size_table_add(view, stats, threshold);
    cli_print_view(view);
    return true;
}

static bool run_size(Cli *cli, GError **error)
{
    gboolean verbose = false, critical = false;
    g_autofree char *level = NULL;
    const GOptionEntry options[] = {
        { "threshold", 0, 0, G_OPTION_ARG_FILENAME, &level, "Show metrics from this level of concern (1)", "LEVEL" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose, "Show every metric: --threshold=0" },
        { "critical", 0, 0, G_OPTION_ARG_NONE, &critical, "Show only the worst: --threshold=30" },
        { 0 },
    };
    if (!cli_parse(cli, options, 0, 1, error))
        return false;
    if (verbose + critical + (level != NULL) > 1)
        return fail_usage(error, "give only one of --threshold, --verbose and --critical");
    double threshold = verbose ? 0 : critical ? SIZE_CRITICAL_LEVEL : 1;
    if (level && !(parse_number(level, &threshold) && threshold >= 0))
        return fail_usage(error, "--threshold takes a number from 0, not '%s'", level);

    const char *repository = cli->arguments[0] ? cli->arguments[0] : ".";
    if (access(repository, F_OK) < 0)
        return fail_usage(error, "%s: %s", repository, g_strerror(errno));
    g_autofree char *text = cli->results_given ? run_campaign(cli, repository, error) : ask_worker(repository, error);
    if (!text)
        return !*error;
    if (!cli->json)
        return print_table(text, threshold, error);
    fputs(text, stdout);
    return true;
}

const Verb verb_size = { "size", "[REPO]", "Print git-sizer's statistics of a git repository.", run_size };
