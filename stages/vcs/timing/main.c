/* engine-time-vcs: gives the measuring loop the operations as its cells, and a site for each arm. */
#include "engine/base/clock.h"
#include "stages/vcs/timing/execution.h"
#include "stages/vcs/timing/imports.h"
#include "stages/vcs/timing/lineup.h"
#include "stages/vcs/timing/oracles.h"
#include "stages/vcs/timing/probe.h"
#include "stages/vcs/timing/worktree.h"

/* The members of git-sizer's statistics that go on every row. */
static const char *const row_statistics[] = {
    "uniqueCommitCount",    "uniqueTreeCount",     "uniqueBlobCount",      "uniqueBlobSize",
    "referenceCount",       "maxHistoryDepth",     "maxBlobSize",          "maxTreeEntries",
    "maxCheckoutBlobCount", "maxCheckoutBlobSize", "maxCheckoutPathDepth",
};

typedef struct {
    Lineup lineup;
    GPtrArray *operations;        /* bound entries, borrowed */
    int64_t timed_ns, untimed_ns; /* of all runs */
} Timing;

typedef struct {
    Site *site;
    bool stale;  /* a run may have left it changed, so it is prepared again before the next */
    char *fault; /* why it could not be prepared; every run then fails with this */
} ArmState;

static void timing_clear(Timing *timing)
{
    lineup_clear(&timing->lineup);
    g_ptr_array_unref(timing->operations);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timing, timing_clear)

static const char *skip_reason(void *data, size_t cell, size_t subject)
{
    const Lineup *lineup = &((const Timing *)data)->lineup;
    const Json *operation = ((const Timing *)data)->operations->pdata[cell];
    const char *reason = probe_skip_reason(&lineup->tools[subject], lineup->facts, operation);
    return reason ? reason : json_text(json_get(lineup->fixture, "skips"), json_text(operation, "name"));
}

/* A subject that cannot be prepared costs its own rows, not the step. */
static void attempt(ArmState *state, bool (*stage)(Site *site, GError **error))
{
    g_autoptr(GError) cause = NULL;
    if (!state->fault && !stage(state->site, &cause))
        state->fault = g_utf8_make_valid(cause->message, -1);
}

static bool open_arm(void *data, Arm *arm, GError **error)
{
    const Lineup *lineup = &((const Timing *)data)->lineup;
    const Tool *tool = &lineup->tools[arm->subject];
    ArmState *state = arm->state = g_new0(ArmState, 1);
    g_autoptr(GError) cause = NULL;
    if (tool->fault || !(state->site = site_new(&lineup->ground, tool, arm->folder, SITE_FOR_ARM, &cause)))
        state->fault = g_utf8_make_valid(cause ? cause->message : tool->fault, -1);
    attempt(state, site_prepare);
    return true;
}

static bool settle_arm(void *data, Arm *arm, GError **error)
{
    attempt(arm->state, site_settle);
    return true;
}

static void close_arm(void *data, Arm *arm)
{
    ArmState *state = arm->state;
    g_clear_pointer(&state->site, site_free);
    /* The runner would remove it too, but on one thread. */
    worktree_remove(arm->folder, NULL);
    g_free(state->fault);
    g_free(state);
}

/* Puts the time since `*since_ns` among the row's totals. It is the engine's, so the summary has no such metric. */
static void lap(Sample *sample, const char *part, int64_t *since_ns)
{
    int64_t now_ns = monotonic_ns();
    sample_set(sample, part, (double)(now_ns - *since_ns));
    *since_ns = now_ns;
}

static bool check_daemon(Site *site, GError **error)
{
    g_autofree char *death = service_check(&site->daemon);
    return !death || fail(error, "%s", death);
}

static int count_requests(const Site *site)
{
    return site->server ? server_request_count(site->server) : 0;
}

/* The reason names the subject, since two builds that borrow the same helpers are not compared by them either. */
static void mark_borrowed_helpers(const Site *site, bool used_server, Sample *sample)
{
    const char *name = json_text(site->tool->subject, "name");
    g_autofree char *reason = g_strconcat("no_helpers_of_its_own:", name, NULL);
    g_autofree char *note = g_strdup_printf("The installation of '%s' has no helpers, so it runs those of another. "
                                            "Its operations that use the server are not comparable.",
                                            name);
    sample_note(sample, note);
    if (used_server)
        sample_set_not_comparable(sample, reason);
}

static bool run_recipe(ArmState *state, const Json *operation, Sample *sample, GError **error)
{
    Site *site = state->site;
    const Json *subject = site->tool->subject;
    int64_t since_ns = monotonic_ns();
    if (!site_run(site, vcs_recipe_part(subject, operation, "setup"), false, NULL, error) || !site_flush(site, error))
        return false;
    lap(sample, "setup", &since_ns);
    int requests = count_requests(site);
    if (!site_run(site, probe_timed(site->tool, site->ground->facts, operation), true, &sample->usage, error))
        return false;
    if (site->tool->borrows_helpers)
        mark_borrowed_helpers(site, count_requests(site) != requests, sample);
    /* What passed round the timed commands counts as the oracle's. */
    since_ns += sample->usage.wall_ns;
    if (!site_run(site, vcs_recipe_part(subject, operation, "inspect"), true, NULL, error))
        return false;
    const char *oracle = cJSON_GetStringValue(vcs_recipe_part(subject, operation, "oracle"));
    const char *parser = cJSON_GetStringValue(vcs_recipe_part(subject, operation, "parser"));
    oracle_judge(site, oracle ? oracle : json_text(operation, "oracle"), parser, sample);
    lap(sample, "oracle", &since_ns);
    /* A teardown counts on the state that the oracle has just found missing. */
    if (sample->oracle == ORACLE_FAILED)
        return true;
    if (!site_run(site, vcs_recipe_part(subject, operation, "teardown"), false, NULL, error) ||
        !site_tidy(site, error) || !worktree_check_ignored(site->ground->facts, site->values[PLACE_WORKSPACE], error) ||
        !check_daemon(site, error))
        return false;
    state->stale = !site_is_as_prepared(site);
    lap(sample, "teardown", &since_ns);
    return true;
}

static void stamp(const Site *site, const Json *operation, Sample *sample)
{
    sample_stamp(sample, "program_reloaded", site->reloaded ? "yes" : "no");
    if (json_has(site->tool->subject, "untested"))
        sample_note(sample, json_text(site->tool->subject, "untested"));
    bool affected = !json_has(site->fallback, "operations");
    json_each (name, json_get(site->fallback, "operations"))
        affected |= text_is(name->valuestring, json_text(operation, "name"));
    json_each (value, affected ? json_get(site->fallback, "stamps") : NULL)
        sample_stamp(sample, value->string, value->valuestring);
    if (affected && json_has(site->fallback, "not_comparable"))
        sample_set_not_comparable(sample, json_text(site->fallback, "not_comparable"));
}

static bool run_once(void *data, Arm *arm, size_t cell, int64_t round, Sample *sample, GError **error)
{
    Timing *timing = data;
    const Json *operation = timing->operations->pdata[cell];
    ArmState *state = arm->state;
    if (state->stale) {
        attempt(state, site_prepare);
        attempt(state, site_settle);
    }
    if (state->fault) {
        sample->error = g_strdup(state->fault);
        return true;
    }
    /* It marks the edits, so that no run finds its objects stored by an earlier one. */
    site_set(state->site, VALUE_RUN, format_short("run-%zu-%" G_GINT64_FORMAT, cell, round).text);
    stamp(state->site, operation, sample);
    g_autoptr(GError) cause = NULL;
    state->stale = true;
    int64_t start_ns = monotonic_ns();
    bool fine = run_recipe(state, operation, sample, &cause);
    timing->timed_ns += sample->usage.wall_ns;
    timing->untimed_ns += monotonic_ns() - start_ns - sample->usage.wall_ns;
    if (fine)
        return true;
    if (state->site->fallback)
        error_prefix(&cause, "in an arm that fell back (%s)", state->site->setback);
    sample->error = g_utf8_make_valid(cause->message, -1);
    return true;
}

/* Under a misspelt name, the family's recipe would be timed in place of the subject's own. */
static void note_unused_recipes(Step *step, const Json *subject)
{
    json_each (recipe, json_has(subject, "family") ? json_get(subject, "recipes") : NULL)
        if (!json_find(json_get(step_fields(step), "operations"), "name", recipe->string))
            step_note(step, "The subject '%s' has a recipe for '%s', which is not among the step's operations.",
                      json_text(subject, "name"), recipe->string);
}

static bool takes_part(Timing *timing, size_t subject)
{
    for (size_t cell = 0; cell < timing->operations->len; cell++)
        if (!skip_reason(timing, cell, subject))
            return true;
    return false;
}

static bool make_ready(Timing *timing, Step *step, GError **error)
{
    g_autoptr(GPtrArray) tools = g_ptr_array_new();
    for (size_t i = 0; i < timing->lineup.tool_count; i++) {
        Tool *tool = &timing->lineup.tools[i];
        note_unused_recipes(step, tool->subject);
        /* A calibration that was recorded earlier runs nothing. */
        if (!takes_part(timing, i) || json_has(step_rehearsal_fields(step), "record"))
            continue;
        g_ptr_array_add(tools, tool);
        if (json_has(tool->subject, "import"))
            import_find(step, tool);
    }
    if (!lineup_check_room(&timing->lineup, tools, 2, error))
        return false;
    g_autofree char *imports = g_canonicalize_filename("imports", NULL);
    for (guint i = 0; i < tools->len; i++) {
        Tool *tool = tools->pdata[i];
        g_autoptr(GError) cause = NULL;
        if (json_has(tool->subject, "import") && !tool->import &&
            !import_make(step, &timing->lineup.ground, tool, imports, &cause))
            tool->fault = g_strdup(cause->message);
    }
    return true;
}

static bool add_statistics(Json *facts, const char *path, GError **error)
{
    if (!path) {
        json_add_copy(facts, "fixture_stats", NULL);
        return true;
    }
    g_autoptr(Json) all = json_read_file(path, error);
    if (!all)
        return fail_prefix(error, "the input 'stats'");
    Json *subset = json_add_object(facts, "fixture_stats");
    for (size_t i = 0; i < G_N_ELEMENTS(row_statistics); i++) {
        const Json *value = json_get(json_get(all, row_statistics[i]), "value");
        if (!cJSON_IsNumber(value))
            return fail(error, "the input 'stats' has no number at %s.value", row_statistics[i]);
        json_add_copy(subset, row_statistics[i], value);
    }
    return true;
}

static Json *describe_fixture(const Lineup *lineup, const char *stats_path, GError **error)
{
    g_autoptr(Json) facts = cJSON_CreateObject();
    json_add_text(facts, "tier", json_text(lineup->fixture, "tier"));
    json_add_text(facts, "fixture_spec_sha256", json_text(lineup->fixture, "fixture_spec_sha256"));
    json_add_text(facts, "fixture_manifest_sha256", json_text(lineup->fixture, "fixture_manifest_sha256"));
    json_add_text(facts, "fixture_writer", json_text(lineup->fixture, "writer"));
    json_add_text(facts, "cache_regime", "warm");
    json_add_bool(facts, "fixture_has_attributes", lineup->facts->has_attributes);
    return add_statistics(facts, stats_path, error) ? g_steal_pointer(&facts) : NULL;
}

static bool measure(Timing *timing, Step *step, const Json *facts, GError **error)
{
    g_autoptr(Json) cell_facts = cJSON_CreateArray();
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(BenchCell));
    json_each (operation, json_get(step_fields(step), "operations")) {
        Json *own = json_add_object(cell_facts, NULL);
        json_add_copy(own, "tperf", json_get(operation, "tperf"));
        g_array_append_vals(cells, &(BenchCell){ json_text(operation, "name"), own }, 1);
    }
    g_autofree BenchSubject *subjects = g_new(BenchSubject, timing->lineup.tool_count);
    for (guint i = 0; i < timing->lineup.tool_count; i++) {
        const Tool *tool = &timing->lineup.tools[i];
        subjects[i] = (BenchSubject){ json_text(tool->subject, "name"), tool->facts };
    }
    Bench bench = {
        .cells = (BenchCell *)cells->data,
        .cell_count = cells->len,
        .subjects = subjects,
        .subject_count = timing->lineup.tool_count,
        .facts = facts,
        .data = timing,
        .skip_reason = skip_reason,
        .open_arm = open_arm,
        .settle_arm = settle_arm,
        .close_arm = close_arm,
        .run = run_once,
    };
    if (!bench_run(step, &bench, error))
        return false;
    if (timing->timed_ns > 0 && !step_rehearsal_fields(step))
        step_note(step, "Timed commands took %s; set-up, oracles and teardown %s (%.2fx).",
                  format_duration((double)timing->timed_ns).text, format_duration((double)timing->untimed_ns).text,
                  (double)timing->untimed_ns / (double)timing->timed_ns);
    return true;
}

static bool time_vcs(Step *step, GError **error)
{
    g_auto(Timing) timing = { .operations = g_ptr_array_new() };
    json_each (operation, json_get(step_fields(step), "operations"))
        g_ptr_array_add(timing.operations, (void *)operation);
    if (!lineup_init(&timing.lineup, step, json_int(step_fields(step), "run_timeout"), error))
        return false;
    g_autoptr(Json) facts = describe_fixture(&timing.lineup, step_input(step, "stats"), error);
    return facts && make_ready(&timing, step, error) && measure(&timing, step, facts, error);
}

int main(int argc, char **argv)
{
    return worker_main((const WorkerEntry[]){ { &kind_time_vcs, time_vcs }, { &kind_ingest_vcs, ingest_vcs }, { 0 } },
                       argc, argv);
}
