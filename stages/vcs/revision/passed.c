#include "stages/vcs/revision/passed.h"

#include "stages/vcs/git_revision.h"

typedef struct {
    git_repository *repository;
    GHashTable *nights;  /* by the id of each commit that passed, the last night on which it did */
    GPtrArray *passed;   /* those commits, described, in the order of their nights */
    const Json *asked;   /* the last night that asked for engine:last-passed */
    const Json *reached; /* the latest passed commit among the ancestors of tonight's */
} Series;

static void series_clear(Series *series)
{
    g_hash_table_unref(series->nights);
    g_ptr_array_unref(series->passed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Series, series_clear)

static const Json *latest_of(git_repository *repository, const Json *commits)
{
    const Json *latest = NULL;
    json_each (commit, commits)
        latest = commit_later(repository, latest, commit);
    return latest;
}

/* The latest of the commits that this run's other steps take. One that cannot be found fails its own step. */
static git_commit *find_tonights(git_repository *repository, const Json *revisions, GError **error)
{
    g_autoptr(Json) commits = cJSON_CreateArray();
    json_each (revision, revisions) {
        g_autoptr(git_commit) commit = commit_by_revision(repository, revision->valuestring, NULL);
        if (commit)
            json_add(commits, NULL, commit_describe(commit));
    }
    const Json *latest = latest_of(repository, commits);
    return commit_by_revision(repository, latest ? json_text(latest, "commit") : "HEAD", error);
}

/* A baseline chosen by hand may lie beyond a regression, which the pass then says nothing about. */
static bool leaves_no_gap(const Series *series, const Json *night, const char *tested)
{
    const char *baseline = json_text(night, "commit");
    return !series->asked || text_is(baseline, json_text(series->asked, "commit")) || text_is(baseline, tested) ||
           (baseline && g_hash_table_contains(series->nights, baseline));
}

static void add_night(Series *series, const Json *night)
{
    if (text_is(json_text(night, "revision"), REVISION_LAST_PASSED))
        series->asked = night;
    if (!json_bool(night, "ok") || !json_bool(night, "alike"))
        return;
    const Json *tested = latest_of(series->repository, json_get(night, "tested"));
    if (tested && leaves_no_gap(series, night, json_text(tested, "commit"))) {
        g_hash_table_insert(series->nights, (void *)json_text(tested, "commit"), (void *)night);
        g_ptr_array_add(series->passed, (void *)tested);
    }
}

static bool note_if_passed(git_commit *commit, const char *id, void *data)
{
    Series *series = data;
    const Json *night = g_hash_table_lookup(series->nights, id);
    if (night)
        series->reached =
            commit_later(series->repository, series->reached, json_find(json_get(night, "tested"), "commit", id));
    return !night;
}

static Json *explained(git_commit *commit, const char *why)
{
    Json *answer = commit_describe(commit);
    json_add_text(answer, "why", why);
    return answer;
}

/* `why` ends where the night's id follows. */
static Json *take_from_night(git_repository *repository, const char *id, const char *why, const Json *night,
                             GError **error)
{
    g_autofree char *whole_why = g_strdup_printf("%s in campaign %s", why, json_text(night, "id"));
    g_autoptr(git_commit) commit = commit_by_id(repository, id);
    if (commit)
        return explained(commit, whole_why);
    fail(error, "the commit %s is not in it (%s): %s", id, whole_why,
         local_is_shallow(repository) ? LOCAL_SHALLOW_ADVICE : "fetch it, or name another revision with --set");
    return NULL;
}

static Json *take_passed(const Series *series, const Json *commit, const char *why, GError **error)
{
    const char *id = json_text(commit, "commit");
    return take_from_night(series->repository, id, why, g_hash_table_lookup(series->nights, id), error);
}

static Json *take_unrelated(const Series *series, GError **error)
{
    for (guint i = series->passed->len; i-- > 0;) {
        Json *answer = take_passed(series, series->passed->pdata[i], "no ancestor has passed, but it did", NULL);
        if (answer)
            return answer;
    }
    return take_passed(series, series->passed->pdata[series->passed->len - 1], "it passed", error);
}

static Json *take_parent(git_commit *tonights)
{
    g_autoptr(git_commit) parent = NULL;
    return git_commit_parent(&parent, tonights, 0) == 0
               ? explained(parent, "nothing has passed yet, so the parent of the commit under test stands in")
               : explained(tonights, "nothing has passed yet, and the commit under test has no parent here");
}

static Json *find_last(git_repository *repository, const Json *nights, git_commit *tonights, GError **error)
{
    g_auto(Series) series = { repository, g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new() };
    json_each (night, nights)
        add_night(&series, night);
    if (series.passed->len > 0) {
        commits_walk(repository, git_oid_tostr_s(git_commit_id(tonights)), note_if_passed, &series);
        return series.reached ? take_passed(&series, series.reached, "it passed", error)
                              : take_unrelated(&series, error);
    }
    /* Neither a refused first night nor an edit of the manifest may let a regression slip by. */
    if (series.asked)
        return take_from_night(repository, json_text(series.asked, "commit"),
                               "nothing has passed with these settings, and it was the baseline", series.asked, error);
    return take_parent(tonights);
}

/* Each night hands it on to the next, so it outlives the campaign in which it passed. */
static Json *find_first(git_repository *repository, const Json *nights, git_commit *tonights, GError **error)
{
    const Json *last = NULL;
    json_each (night, nights)
        if (json_bool(night, "ok") && text_is(json_text(night, "revision"), REVISION_FIRST_PASSED))
            last = night;
    return last ? take_from_night(repository, json_text(last, "commit"), "it was last used", last, error)
                : explained(tonights, "nothing has passed yet, so it is the commit under test");
}

Json *passed_find(git_repository *repository, const Json *question, GError **error)
{
    g_autoptr(git_commit) tonights = find_tonights(repository, json_get(question, "tested"), error);
    if (!tonights)
        return NULL;
    bool last = text_is(json_text(question, "revision"), REVISION_LAST_PASSED);
    return (last ? find_last : find_first)(repository, json_get(question, "nights"), tonights, error);
}
