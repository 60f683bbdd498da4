#include "engine/base/files.h"
#include "engine/campaign/kept.h"
#include "engine/cli/reporting.h"
#include "stages/measure/judge/summary.h"
#include "stages/measure/report/history.h"
#include "stages/stages.h"

/* A rehearsal's outputs are among the files that a step is rechecked from. */
static bool add_rehearsal_files(const Campaign *campaign, const Json *step, Json *files, GError **error)
{
    g_autofree char *prefix = g_strconcat(stage_calibrate.name, ".", NULL);
    json_each (origin, json_get(step, "from")) {
        if (!g_str_has_prefix(origin->string, prefix))
            continue;
        const Json *output = campaign_find_output(campaign, origin->valuestring, NULL, NULL);
        if (!json_has(output, "path"))
            return fail(error, "the campaign does not keep '%s'", origin->valuestring);
        g_autofree char *path = campaign_file(campaign, output, error);
        if (!path)
            return false;
        json_add_text(files, origin->string, path);
    }
    return true;
}

static bool recompute(const Campaign *campaign, const Kind *kind, const Json *step, Json *files, GError **error)
{
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    Findings findings = { refusals };
    const Finished finished = { json_text(step, "id"), kind, json_get(step, "axes"), files };
    bool follows = add_rehearsal_files(campaign, step, files, error) && kind->recheck(&finished, &findings, error);
    cJSON_Delete(findings.summary);
    return follows || fail_prefix(error, "no trusted key signed it (see --trust), and it does not recompute");
}

/* A trusted signature vouches for the summary, which spares reading a year of rows. */
static Json *read_summary(const Campaign *campaign, const Kind *kind, const Json *step, bool trusted, GError **error)
{
    if (json_bool(step, "mismatched")) {
        fail(error, "%s", json_has(step, "message") ? json_text(step, "message") : "it mismatched");
        return NULL;
    }
    g_autoptr(Json) files = kept_files(campaign, kind, step, error);
    if (!files || (!trusted && !recompute(campaign, kind, step, files, error)))
        return NULL;
    return document_read(&summary_document, json_text(files, "summary"), error);
}

static Json *read_summaries(const Registry *registry, const Campaign *campaign, bool trusted, GError **error)
{
    g_autoptr(Json) summaries = cJSON_CreateObject();
    json_each (step, json_get(campaign->record, "steps")) {
        const Kind *kind = kept_kind(registry, step);
        if (!kind || kind->stage != &stage_time || !kept_is_whole(campaign, kind, step))
            continue;
        Json *summary = read_summary(campaign, kind, step, trusted, error);
        if (!summary) {
            fail_prefix(error, "step '%s'", json_text(step, "id"));
            return NULL;
        }
        json_add(summaries, json_text(step, "id"), summary);
    }
    return g_steal_pointer(&summaries);
}

static bool read_campaign(History *history, const Cli *cli, const Reporting *reporting, const char *folder,
                          const char *id, GError **error)
{
    g_autofree char *path = g_build_filename(folder, id, NULL);
    g_autoptr(Campaign) campaign = campaign_open(path, NULL, error);
    if (!campaign)
        return false;
    SignatureState state = signature_check(campaign, reporting->trusted).state;
    if (state == SIGNATURE_BAD)
        return fail(error, "it was changed since it was signed");
    if (!text_is(json_text(campaign->record, "id"), id))
        return fail(error, "it is a copy of the campaign %s", json_text(campaign->record, "id"));
    /* Its measurements would count twice once it is resumed. */
    if (json_bool(campaign->record, "interrupted"))
        return fail(error, "it was interrupted");
    g_autoptr(Json) summaries = read_summaries(cli->registry, campaign, state == SIGNATURE_TRUSTED, error);
    if (summaries)
        history_add(history, campaign->record, summaries, state == SIGNATURE_TRUSTED);
    return summaries != NULL;
}

/* An id starts with its time, so names sort in the order of their campaigns. */
static GPtrArray *list_campaigns(const char *folder)
{
    g_autoptr(GPtrArray) names = folder_names(folder);
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (g_ascii_isdigit(*(char *)names->pdata[i]) && g_file_test(path, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(ids, g_strdup(names->pdata[i]));
    }
    return ids;
}

static bool check_request(const Cli *cli, const GPtrArray *ids, char *const *confirmed, GError **error)
{
    if (ids->len == 0) {
        g_autoptr(GPtrArray) names = folder_names(cli->results);
        g_autofree char *suggestion =
            names_contain(names, cli->arguments[0]) ? NULL : names_suggest(names, cli->arguments[0]);
        return fail_usage(error, "'%s' holds no campaigns named '%s'%s", cli->results, cli->arguments[0],
                          suggestion ? suggestion : "");
    }
    for (char *const *id = confirmed; id && *id; id++)
        if (!names_contain(ids, *id))
            return fail_usage(error, "--confirmed: '%s' has no campaign with the id '%s'", cli->arguments[0], *id);
    return true;
}

static void print_history(const Reporting *reporting, const Json *history)
{
    if (reporting->format == FORMAT_JSON) {
        cli_print_json(history);
        return;
    }
    g_autoptr(View) view = history_view(history);
    reporting_print(reporting, view);
}

static bool run_history(Cli *cli, GError **error)
{
    gboolean fleet = false;
    int last = G_MAXINT;
    g_auto(GStrv) confirmed = NULL;
    const GOptionEntry options[] = {
        { "last", 0, 0, G_OPTION_ARG_INT, &last, "Read only the newest campaigns", "N" },
        { "fleet", 0, 0, G_OPTION_ARG_NONE, &fleet, "Count machines with the same hardware as one host" },
        { "confirmed", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &confirmed, "Start a segment at this campaign", "ID" },
        { 0 },
    };
    g_auto(Reporting) reporting = { 0 };
    if (!reporting_parse(&reporting, cli, options, FORMAT_JSON, 1, error))
        return false;
    if (last < 1)
        return fail_usage(error, "--last takes a number of campaigns from 1 up");
    g_autofree char *named = g_build_filename(cli->results, cli->arguments[0], NULL);
    const char *folder = g_file_test(named, G_FILE_TEST_IS_DIR) ? named : cli->arguments[0];
    g_autoptr(GPtrArray) ids = list_campaigns(folder);
    if (!check_request(cli, ids, confirmed, error))
        return false;
    g_autofree char *name = g_path_get_basename(folder);
    const HistoryRules rules = { fleet, confirmed };
    g_autoptr(History) history = history_new(name, &rules);
    for (guint i = ids->len - MIN((guint)last, ids->len); i < ids->len; i++) {
        g_autoptr(GError) fault = NULL;
        if (!read_campaign(history, cli, &reporting, folder, ids->pdata[i], &fault))
            history_leave_out(history, ids->pdata[i], fault->message);
    }
    print_history(&reporting, history_finish(history));
    return true;
}

const Verb verb_history = { "history", "NAME", "Show the trend of a name's campaigns, and its change points.",
                            run_history };
