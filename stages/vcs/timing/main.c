/* engine-time-vcs: gives the measuring loop the operations as its cells, and a site for each arm. */
#include "engine/base/files.h"
#include "stages/vcs/fixture.h"
#include "stages/vcs/time_vcs.h"
#include "stages/vcs/timing/oracles.h"

/* The members of git-sizer's statistics that go on every row. */
static const char *const row_statistics[] = {
    "uniqueCommitCount",    "uniqueTreeCount",     "uniqueBlobCount",      "uniqueBlobSize",
    "referenceCount",       "maxHistoryDepth",     "maxBlobSize",          "maxTreeEntries",
    "maxCheckoutBlobCount", "maxCheckoutBlobSize", "maxCheckoutPathDepth",
};

typedef struct {
    Json *fixture; /* NULL for a repository that was not generated */
    Facts *facts;
    Ground ground;
    GPtrArray *operations; /* bound entries, borrowed */
    GArray *tools;
} Timing;

typedef struct {
    Site *site;
    bool stale;  /* a run may have left it changed, so it is prepared again before the next */
    char *fault; /* why it could not be prepared; every run then fails with this */
} ArmState;

static void timing_clear(Timing *timing)
{
    cJSON_Delete(timing->fixture);
    g_clear_pointer(&timing->facts, facts_free);
    g_clear_pointer(&timing->ground.launcher, launcher_free);
    g_ptr_array_unref(timing->operations);
    g_array_unref(timing->tools);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timing, timing_clear)

static const char *skip_reason(void *data, size_t cell, size_t subject)
{
    const Timing *timing = data;
    const Json *operation = timing->operations->pdata[cell];
    const char *reason = tool_skip_reason(&g_array_index(timing->tools, Tool, subject), operation);
    return reason ? reason : json_text(json_get(timing->fixture, "skips"), json_text(operation, "name"));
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
    const Timing *timing = data;
    ArmState *state = arm->state = g_new0(ArmState, 1);
    g_autoptr(GError) cause = NULL;
    state->site = site_new(&timing->ground, &g_array_index(timing->tools, Tool, arm->subject), arm->folder, &cause);
    if (!state->site)
        state->fault = g_utf8_make_valid(cause->message, -1);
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
    g_free(state->fault);
    g_free(state);
}

static bool run_recipe(Site *site, const Json *operation, Sample *sample, GError **error)
{
    const Json *subject = site->tool->subject;
    if (!site_run(site, vcs_recipe_part(subject, operation, "setup"), false, NULL, error) ||
        !site_run(site, vcs_recipe_part(subject, operation, "timed"), true, &sample->usage, error) ||
        !site_run(site, vcs_recipe_part(subject, operation, "inspect"), true, NULL, error))
        return false;
    const char *parser = cJSON_GetStringValue(vcs_recipe_part(subject, operation, "parser"));
    oracle_judge(site, json_text(operation, "oracle"), parser, sample);
    /* A teardown counts on the state that the oracle has just found missing. */
    return sample->oracle == ORACLE_FAILED ||
           (site_run(site, vcs_recipe_part(subject, operation, "teardown"), false, NULL, error) &&
            site_tidy(site, error));
}

static bool run_once(void *data, Arm *arm, size_t cell, int64_t round, Sample *sample, GError **error)
{
    const Json *operation = ((const Timing *)data)->operations->pdata[cell];
    ArmState *state = arm->state;
    if (state->stale) {
        attempt(state, site_prepare);
        attempt(state, site_settle);
    }
    if (state->fault) {
        sample->error = g_strdup(state->fault);
        return true;
    }
    site_name_run(state->site, format_short("run-%zu-%" G_GINT64_FORMAT, cell, round).text);
    g_autoptr(GError) cause = NULL;
    if (!run_recipe(state->site, operation, sample, &cause))
        sample->error = g_utf8_make_valid(cause->message, -1);
    state->stale = sample->error || sample->oracle == ORACLE_FAILED || !site_is_as_prepared(state->site);
    return true;
}

static bool read_fixture(Timing *timing, const char *repository, GError **error)
{
    g_autofree char *path = g_build_filename(repository, FIXTURE_FILE, NULL);
    if (access(path, F_OK) == 0 && !(timing->fixture = document_read(&fixture_document, path, error)))
        return false;
    timing->ground.fixture = repository;
    timing->ground.facts = timing->facts = facts_read(repository, timing->fixture, error);
    return timing->facts != NULL;
}

/* Under a misspelt name, the family's recipe would be timed in place of the subject's own. */
static void note_unused_recipes(Step *step, const Json *subject)
{
    json_each (recipe, json_has(subject, "family") ? json_get(subject, "recipes") : NULL)
        if (!json_find(json_get(step_fields(step), "operations"), "name", recipe->string))
            step_note(step, "The subject '%s' has a recipe for '%s', which is not among the step's operations.",
                      json_text(subject, "name"), recipe->string);
}

static bool find_tools(Timing *timing, Step *step, GError **error)
{
    g_array_set_clear_func(timing->tools, (GDestroyNotify)tool_clear);
    json_each (subject, json_get(step_fields(step), "subjects")) {
        note_unused_recipes(step, subject);
        g_array_set_size(timing->tools, timing->tools->len + 1);
        Tool *tool = &g_array_index(timing->tools, Tool, timing->tools->len - 1);
        if (!tool_init(tool, step, subject, timing->ground.launcher, error))
            return fail_prefix(error, "subject '%s'", json_text(subject, "name"));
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

static Json *describe_fixture(const Timing *timing, const char *stats_path, GError **error)
{
    g_autoptr(Json) facts = cJSON_CreateObject();
    json_add_text(facts, "tier", json_text(timing->fixture, "tier"));
    json_add_text(facts, "fixture_spec_sha256", json_text(timing->fixture, "fixture_spec_sha256"));
    json_add_text(facts, "fixture_manifest_sha256", json_text(timing->fixture, "fixture_manifest_sha256"));
    json_add_text(facts, "fixture_writer", json_text(timing->fixture, "writer"));
    json_add_text(facts, "cache_regime", "warm");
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
        g_ptr_array_add(timing->operations, (void *)operation);
    }
    g_autofree BenchSubject *subjects = g_new(BenchSubject, timing->tools->len);
    for (guint i = 0; i < timing->tools->len; i++) {
        const Tool *tool = &g_array_index(timing->tools, Tool, i);
        subjects[i] = (BenchSubject){ json_text(tool->subject, "name"), tool->facts };
    }
    Bench bench = {
        .cells = (BenchCell *)cells->data,
        .cell_count = cells->len,
        .subjects = subjects,
        .subject_count = timing->tools->len,
        .facts = facts,
        .data = timing,
        .skip_reason = skip_reason,
        .open_arm = open_arm,
        .settle_arm = settle_arm,
        .close_arm = close_arm,
        .run = run_once,
    };
    return bench_run(step, &bench, error);
}

static bool time_vcs(Step *step, GError **error)
{
    g_auto(Timing) timing = { .ground.timeout_ns = json_int(step_fields(step), "run_timeout"),
                              .operations = g_ptr_array_new(),
                              .tools = g_array_new(false, true, sizeof(Tool)) };
    if (!read_fixture(&timing, step_input(step, "repo"), error))
        return fail_prefix(error, "the input 'repo'");
    g_autoptr(Json) facts = describe_fixture(&timing, step_input(step, "stats"), error);
    return facts && (timing.ground.launcher = launcher_new(error)) && find_tools(&timing, step, error) &&
           measure(&timing, step, facts, error);
}

int main(int argc, char **argv)
{
    return worker_main((const WorkerEntry[]){ { &kind_time_vcs, time_vcs }, { 0 } }, argc, argv);
}
