/* The options of an exploration, and the form of its result. */
#include "stages/schedules/explore_fields.h"

#include "engine/base/clock.h"
#include "engine/base/text.h"
#include "engine/manifest/bind.h"
#include "stages/schedules/schedule_file.h"

enum {
    DEFAULT_BUDGET_SECONDS = 60,
};

const char *const explore_strategies[] = { "dpor", "all", "random", "pct", "estimate", NULL };

const Field explore_fields[] = { EXPLORE_FIELDS, { 0 } };

static const Field failure_fields[] = {
    { "kind", FIELD_CHOICE, "A nonzero exit status counts as an assertion.", .required = true,
      .choices = failure_kinds },
    { "message", FIELD_TEXT, "What went wrong.", .required = true },
    { "count", FIELD_INT, "The schedules that fail in this way.", .required = true },
    { "preemptions", FIELD_INT, "In its schedule.", .required = true },
    { "steps", FIELD_INT, "In its schedule.", .required = true },
    { "schedule", FIELD_TEXT, "The file that replays it.", .required = true },
    { "trace", FIELD_TEXT, "The failure and the steps to it, for people.", .required = true },
    { 0 },
};

static const Field estimate_fields[] = {
    { "schedules", FIELD_NUMBER, "Knuth's estimate of the schedules that `all` would run.", .required = true,
      .nullable = true },
    { "standard_error", FIELD_NUMBER, "Of that mean; null after a single walk.", .required = true, .nullable = true },
    { "failing", FIELD_NUMBER, "The same estimate of those that fail.", .required = true, .nullable = true },
    { 0 },
};

static const Field result_fields[] = {
    { "version", FIELD_INT, "Of the format.", .required = true },
    { "strategy", FIELD_TEXT, "One of the strategies, or `near` or `replay`.", .required = true },
    { "seed", FIELD_INT, "Where schedules are sampled." },
    { "backend", FIELD_CHOICE, "Where the threads ran.", .required = true,
      .choices = (const char *const[]){ "fibers", "threads", NULL } },
    { "schedules", FIELD_INT, "The runs that reached their end.", .required = true },
    { "failing", FIELD_INT, "Those of them that failed.", .required = true },
    { "redundant", FIELD_INT, "Runs given up because all that could follow had been tried.", .required = true },
    { "complete", FIELD_BOOL, "Whether the search was exhaustive.", .required = true },
    { "reasons", FIELD_LIST, "Why it was not.", .required = true, .element = &(const Field){ "reason", FIELD_TEXT } },
    { "pct_steps", FIELD_INT, "The length of run over which pct drew its change points." },
    { "estimate", FIELD_OBJECT, "From that strategy.", .fields = estimate_fields },
    { "pinned", FIELD_CHOICE, "Of a replay: the failure that the schedule file records.", .choices = failure_kinds },
    { "failures", FIELD_LIST, "One for each way of failing, at most 32.", .required = true,
      .element = &(const Field){ "failure", FIELD_OBJECT, .fields = failure_fields } },
    { 0 },
};

const Document explore_document = {
    .name = "explore",
    .help = "What `engine explore --json` prints.",
    .version = 1,
    .value = &(const Field){ "result", FIELD_OBJECT, .fields = result_fields },
};

Json *explore_bind(const Json *written, GError **error)
{
    g_autoptr(NodePool) pool = node_pool_new();
    Where where = { node_pool_origin(pool, "explore", "/") };
    g_auto(Binder) binder;
    binder_init(&binder, (Scope){ pool });
    return bind_members(&binder, explore_fields, node_of_json(pool, where, written, true), error);
}

bool explore_check_fields(const Json *fields, GError **error)
{
    const Json *filters = json_get(fields, "filter");
    if (json_length(filters) > MAX_FILTERS)
        return fail_usage(error, "a search takes at most %d filters", MAX_FILTERS);
    json_each (filter, filters)
        if (strlen(filter->valuestring) >= TEXT_BYTES)
            return fail_usage(error, "a filter has at most %d bytes", TEXT_BYTES - 1);
    return !json_has(fields, "preemptions") || !text_is(json_text(fields, "strategy"), "pct") ||
           fail_usage(error, "pct takes `depth`, not `preemptions`");
}

Json *explore_fields_with_defaults(const Json *fields)
{
    g_autoptr(Json) nothing = cJSON_CreateObject(), defaults = explore_bind(nothing, NULL);
    Json *all = cJSON_CreateObject();
    json_add_all(all, fields);
    json_each (value, defaults)
        if (!json_get(all, value->string))
            json_add_copy(all, value->string, value);
    return all;
}

int64_t explore_budget_ns(const Json *fields)
{
    if (json_has(fields, "budget"))
        return json_int(fields, "budget");
    return json_has(fields, "limit") ? INT64_MAX / 2 : DEFAULT_BUDGET_SECONDS * NS_PER_SECOND;
}

void explore_fill_job(const Json *fields, bool near, WorkerJob *job)
{
    while (!text_is(explore_strategies[job->strategy], json_text(fields, "strategy")))
        job->strategy++;
    job->strategy = near ? STRATEGY_NEAR : job->strategy;
    job->seed = json_int(fields, "seed");
    job->limit = json_has(fields, "limit")       ? json_int(fields, "limit")
                 : job->strategy <= STRATEGY_ALL ? INT64_MAX
                                                 : DEFAULT_SAMPLES;
    job->keep_going = json_bool(fields, "keep_going") || job->strategy == STRATEGY_ESTIMATE;
    job->allow_races = json_bool(fields, "allow_races");
    job->patient = text_is(json_text(fields, "timeouts"), "last");
    job->preemptions = json_has(fields, "preemptions") ? json_int(fields, "preemptions") : -1;
    job->depth = json_int(fields, "depth");
    job->distance = json_int(fields, "distance");
    job->spins = json_int(fields, "spins");
    job->max_steps = json_int(fields, "max_steps");
    job->stall_ns = json_int(fields, "stall");
    json_each (filter, json_get(fields, "filter"))
        g_strlcpy(job->filters[job->filter_count++], filter->valuestring, TEXT_BYTES);
    job->lessons.threads = FEWEST_THREADS;
    job->lessons.real_threads = text_is(json_text(fields, "backend"), "threads");
}
