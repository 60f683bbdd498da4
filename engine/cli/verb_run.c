#include "engine/base/files.h"
#include "engine/campaign/record.h"
#include "engine/campaign/report.h"
#include "engine/cli/request.h"
#include "engine/cli/verbs.h"
#include "engine/run/repeat.h"
#include "engine/signing/keys.h"
#include "engine/slurm/profile.h"

#include <stdlib.h>

static char *report_text(const Cli *cli, const char *folder, Json *record, GError **error)
{
    g_autofree char *real = realpath(folder, NULL);
    if (!real) {
        fail_errno(error, "reading '%s'", folder);
        return NULL;
    }
    g_autoptr(View) view = report_view(cli->registry, &(Campaign){ real, record }, error);
    return view ? view_as_text(view) : NULL;
}

/* From the file: as a tree, the record of a large campaign would take more memory than running it. */
static bool print_record(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, CAMPAIGN_RECORD_FILE, NULL);
    g_auto(Fd) record = open(path, O_RDONLY | O_CLOEXEC);
    if (record < 0 || lseek(record, strlen("{"), SEEK_SET) < 0)
        return fail_errno(error, "reading '%s'", path);
    g_autoptr(Json) name = cJSON_CreateString(folder);
    g_autofree char *quoted = json_print(name, JSON_PRETTY);
    printf("{\n  \"campaign\": %s,", g_strchomp(quoted));
    return (fflush(stdout) == 0 && fd_copy(record, STDOUT_FILENO)) || fail_errno(error, "writing to standard output");
}

static bool find_premises(const Request *request, const Schedule *schedule, const Cli *cli, const Run *run,
                          Digest *out_premises)
{
    Digest key, lock = { 0 };
    g_autofree char *key_path = runner_key_path(), *here = g_get_current_dir();
    if (!digest_of_file(key_path, &key, NULL) || (request->lock && !digest_of_file(request->lock_path, &lock, NULL)))
        return false;
    g_autofree char *setting = g_strdup_printf("%s %s %d %d %s", digest_hex(&key).text, digest_hex(&lock).text,
                                               schedule->locked, cli->json, here);
    return repeat_premises(run, setting, out_premises);
}

/* Programs read `state` as what their own run did, so only a record in which nothing ran stands for another. */
static bool can_stand(const Run *run, const Cli *cli)
{
    for (guint i = 0; cli->json && i < run->tasks->len; i++)
        if (run_outcome(run, run->tasks->pdata[i])->state != TASK_CACHED)
            return false;
    return cli->exit_code == EXIT_FINE && !run->unsteady;
}

/* The campaign that a run wrote, or that stands for it. */
typedef struct {
    char *folder;
    char *report; /* empty with --json */
    Json *record; /* of a new one */
} Ending;

static void ending_clear(Ending *ending)
{
    g_free(ending->folder);
    g_free(ending->report);
    cJSON_Delete(ending->record);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ending, ending_clear)

static bool find_standing(const Run *run, const Cli *cli, const Digest *premises, Ending *ending)
{
    if (!(ending->report = repeat_find(run, cli->results, premises, &ending->folder)))
        return false;
    attempt_succeed(run->store->attempt);
    if (!cli->json)
        printf("Nothing changed: %s cached. The latest campaign stands.\n\n",
               format_plural(run->tasks->len, "step").text);
    return true;
}

static bool run_and_record(Run *run, const Schedule *schedule, Cli *cli, Ending *ending, GError **error)
{
    if (!scheduler_run(run, schedule, error))
        return false;
    cli->signal = run->interrupted_by;
    cli->exit_code = run_exit_code(run);
    if (!(ending->folder = record_write(run, cli->results, &ending->record, error))) {
        run->store->attempt->stays = true;
        return false;
    }
    if (run_ended_whole(run))
        attempt_succeed(run->store->attempt);
    ending->report = cli->json ? g_strdup("") : report_text(cli, ending->folder, ending->record, error);
    return ending->report != NULL;
}

static bool execute(const Request *request, const Schedule *schedule, Cli *cli, Ending *ending, GError **error)
{
    if (schedule->locked && !request->lock)
        return fail(error, "--locked, but there is no '%s'; `engine pin` writes it", request->lock_path);
    if (!plan_check_kinds(request->tasks, request->switches, error) ||
        !record_check_folder(cli->results, request->plan->manifest->name, error))
        return false;
    g_autoptr(Run) run = request_open_run(request, cli, STORE_WRITE, error);
    if (!run)
        return false;
    Digest before, after;
    bool repeatable = find_premises(request, schedule, cli, run, &before);
    if (repeatable && find_standing(run, cli, &before, ending))
        return true;
    if (!run_and_record(run, schedule, cli, ending, error))
        return false;
    if (repeatable && can_stand(run, cli) && find_premises(request, schedule, cli, run, &after) &&
        digest_equal(&before, &after))
        repeat_note(run, cli->results, ending->folder, json_get(ending->record, "tools"), &before, ending->report);
    return true;
}

static bool run_run(Cli *cli, GError **error)
{
    gboolean dry_run = false, keep_going = false, resume = false, locked = false;
    g_autofree char *executor = NULL, *profile_path = NULL;
    const GOptionEntry options[] = {
        { "dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Only show the plan" },
        { "keep-going", 'k', 0, G_OPTION_ARG_NONE, &keep_going, "Run all that does not depend on a failure" },
        { "resume", 0, 0, G_OPTION_ARG_NONE, &resume, "Keep the finished measurements of an interrupted campaign" },
        { "locked", 0, 0, G_OPTION_ARG_NONE, &locked, "Fail where a pin is missing or out of date" },
        { "executor", 0, 0, G_OPTION_ARG_FILENAME, &executor, "Where steps run: local (the default) or slurm", "NAME" },
        { "profile", 0, 0, G_OPTION_ARG_FILENAME, &profile_path, "What Slurm jobs ask for (" PROFILE_VARIABLE ")",
          "FILE" },
        { 0 },
    };
    g_auto(Request) request = { 0 };
    if (!request_read(&request, cli, REQUEST_SELECTS | REQUEST_EXECUTES, options, error))
        return false;
    bool on_slurm = text_is(executor, "slurm");
    if (executor && !on_slurm && !text_is(executor, "local"))
        return fail_usage(error, "--executor: unknown executor '%s'; expected local or slurm", executor);
    if (profile_path && !on_slurm)
        return fail_usage(error, "--profile needs --executor slurm");
    g_autoptr(Json) profile = on_slurm ? profile_read(profile_path, error) : NULL;
    if (on_slurm && !profile)
        return false;
    if (dry_run)
        return request_print_forecast(&request, cli, error);
    Schedule schedule = { on_slurm && !request.slots_given ? 0 : request.slots, keep_going, resume, locked,
                          .slurm_profile = profile };
    g_auto(Ending) ending = { 0 };
    if (!execute(&request, &schedule, cli, &ending, error))
        return false;
    fputs(ending.report, stdout);
    return !cli->json || print_record(ending.folder, error);
}

const Verb verb_run = { "run", "MANIFEST", "Run a campaign and print its report.", run_run };
