#include "stages/schedules/tally.h"

#include "engine/base/text.h"
#include "stages/schedules/program.h"

#include <math.h>

enum {
    MOST_UNSEEN_NAMES = 5,
};

static const struct {
    Gap gap;
    const char *reason;
} gap_reasons[] = {
    { GAP_LOOP, "a loop that counts, reads the clock or never ends was stopped to let other threads run" },
    { GAP_TIMEOUTS, "sleeps and timed waits ended only when nothing else could run" },
    { GAP_UNWATCHED, "this kernel cannot show the program's system calls" },
    { GAP_RANDOMNESS, "the program reads random bytes, so it does not repeat itself" },
    { GAP_HIDDEN_STATE, "a loop changes memory in code that `engine cc` did not compile" },
    { GAP_RACE, "a run ends at a data race, so what follows it was not searched" },
    { GAP_LENGTH, "only the first million steps of a run branch" },
    { GAP_POLLED_LOCK, "one thread polls under a lock while another tries one" },
    { GAP_WRITERS_FIRST, "a read-write lock prefers writers, but was searched as one that does not" },
};

/* Sampling workers run on for a moment after the first failure; what they did then does not count. */
static bool stopped_at_failure(const Crew *crew)
{
    bool failed = false;
    for (int i = 0; i < crew->count; i++)
        failed |= crew->shared->reports[i].failing > 0;
    return failed && !crew->shared->job.keep_going;
}

static int by_run(const void *a, const void *b)
{
    uint64_t left = ((const Cause *)a)->first->run, right = ((const Cause *)b)->first->run;
    return (left > right) - (left < right);
}

static void add_cause(GArray *causes, const Finding *finding)
{
    for (guint i = 0; i < causes->len; i++) {
        Cause *cause = &g_array_index(causes, Cause, i);
        if (cause->first->ending.signature == finding->ending.signature) {
            cause->count += finding->count;
            cause->first = finding->run < cause->first->run ? finding : cause->first;
            return;
        }
    }
    g_array_append_val(causes, ((Cause){ finding, finding->count }));
}

GArray *tally_causes(const Crew *crew)
{
    GArray *causes = g_array_new(false, false, sizeof(Cause));
    for (const WorkerReport *report = crew->shared->reports; report < crew->shared->reports + crew->count; report++)
        for (uint32_t i = 0; i < report->finding_count; i++)
            add_cause(causes, &report->findings[i]);
    g_array_sort(causes, by_run);
    if (stopped_at_failure(crew))
        g_array_index(causes, Cause, 0).count = 1;
    return g_array_set_size(causes, MIN(causes->len, stopped_at_failure(crew) ? 1 : MAX_FINDINGS));
}

static void add_bounds(Json *reasons, const Crew *crew)
{
    const WorkerJob *job = &crew->shared->job;
    const WorkerReport *first = crew->shared->reports;
    if (job->strategy > STRATEGY_ALL)
        json_add_text(reasons, NULL, "schedules were sampled");
    if (job->preemptions >= 0)
        json_add_format(reasons, NULL, "schedules had at most %s", format_plural(job->preemptions, "preemption").text);
    if (job->filter_count)
        json_add_text(reasons, NULL,
                      first->filter_matched ? "a filter chose the points that branch"
                                            : "the filter matched no point at which a thread could be preempted");
    if (first->exhausted && !stopped_at_failure(crew))
        return;
    if (stopped_at_failure(crew))
        json_add_text(reasons, NULL, "the search stopped at the first failure");
    else if (crew->shared->out_of_time)
        json_add_text(reasons, NULL, "the budget of time ran out");
    else if (job->strategy <= STRATEGY_ALL)
        json_add_text(reasons, NULL, "the limit of schedules was reached");
}

/* Also said of a failure, which such code may have caused by ordering threads unseen. */
static void add_unseen(Json *reasons, const Crew *crew)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    program_add_unseen(crew->exploration->program, false, names);
    for (const WorkerReport *report = crew->shared->reports; report < crew->shared->reports + crew->count; report++) {
        for (uint32_t i = 1; i < MIN(report->module_count, MAX_MODULES); i++)
            program_add_unseen(report->modules[i].path, true, names);
        for (uint32_t i = 0; i < MIN(report->late_count, MAX_MODULES); i++)
            program_add_unseen(report->late_modules[i].path, true, names);
    }
    guint count = names->len;
    if (!count)
        return;
    names_sort(names);
    g_ptr_array_set_size(names, (int)MIN(count, MOST_UNSEEN_NAMES));
    if (count > names->len)
        g_ptr_array_add(names, g_strdup_printf("and %u more", count - names->len));
    g_autofree char *list = names_join(names, ", ");
    json_add_format(reasons, NULL, "atomics and plain accesses are not seen in what `engine cc` did not instrument: %s",
                    list);
}

/* Workers add in any order, so the last digits are left out. */
static double rounded(long double value)
{
    return isfinite((double)value) ? g_ascii_strtod(format_short("%.9Lg", value).text, NULL) : NAN;
}

static void add_estimate(Json *result, const Crew *crew)
{
    long double sum = 0, squares = 0, failing = 0, walks = json_number(result, "schedules");
    for (const WorkerReport *report = crew->shared->reports; report < crew->shared->reports + crew->count; report++) {
        sum += report->weight;
        squares += report->weight_squares;
        failing += report->failing_weight;
    }
    Json *estimate = json_add_object(result, "estimate");
    json_add_number(estimate, "schedules", rounded(sum / walks));
    json_add_number(estimate, "standard_error",
                    rounded(sqrtl(fmaxl(squares - sum * sum / walks, 0) / (walks - 1) / walks)));
    json_add_number(estimate, "failing", rounded(failing / walks));
}

Json *tally_result(const Crew *crew)
{
    const WorkerJob *job = &crew->shared->job;
    uint64_t schedules = 0, failing = 0, redundant = 0, gaps = 0;
    for (const WorkerReport *report = crew->shared->reports; report < crew->shared->reports + crew->count; report++) {
        schedules += report->schedules;
        failing += report->failing;
        redundant += report->redundant;
        gaps |= report->gaps;
    }
    Json *result = document_new(&explore_document);
    json_add_text(result, "strategy", job->strategy == STRATEGY_NEAR ? "near" : explore_strategies[job->strategy]);
    if (job->strategy > STRATEGY_ALL)
        json_add_int(result, "seed", (int64_t)job->seed);
    json_add_text(result, "backend", crew->shared->reports->real_threads ? "threads" : "fibers");
    json_add_int(result, "schedules",
                 (int64_t)(stopped_at_failure(crew) ? MIN(schedules, crew->shared->end_run) : schedules));
    json_add_int(result, "failing", stopped_at_failure(crew) ? 1 : (int64_t)failing);
    json_add_int(result, "redundant", (int64_t)redundant);
    Json *reasons = cJSON_CreateArray();
    add_bounds(reasons, crew);
    for (size_t i = 0; i < G_N_ELEMENTS(gap_reasons); i++)
        if (gaps & gap_reasons[i].gap && !stopped_at_failure(crew) &&
            (job->strategy <= STRATEGY_ALL || gap_reasons[i].gap == GAP_RANDOMNESS))
            json_add_text(reasons, NULL, gap_reasons[i].reason);
    add_unseen(reasons, crew);
    json_add_bool(result, "complete", !json_first(reasons));
    json_add(result, "reasons", reasons);
    if (job->strategy == STRATEGY_PCT)
        json_add_int(result, "pct_steps", crew->shared->reports->pct_steps);
    if (job->strategy == STRATEGY_ESTIMATE)
        add_estimate(result, crew);
    return result;
}

static void describe_estimate(GString *text, const Json *estimate)
{
    if (!json_has(estimate, "schedules")) {
        g_string_append(text, "; there are too many schedules to estimate");
        return;
    }
    g_string_append_printf(text, "; there are about %.4g schedules", json_number(estimate, "schedules"));
    if (json_has(estimate, "standard_error"))
        g_string_append_printf(text, " (standard error %.2g)", json_number(estimate, "standard_error"));
}

char *explore_summary(const Json *result)
{
    int64_t schedules = json_int(result, "schedules"), failing = json_int(result, "failing");
    GString *text = g_string_new("");
    g_string_printf(text, "%s schedule%s, %s failing", format_count(schedules).text, schedules == 1 ? "" : "s",
                    failing ? format_count(failing).text : "none");
    if (json_has(result, "estimate"))
        describe_estimate(text, json_get(result, "estimate"));
    else if (json_bool(result, "complete"))
        g_string_append(text, "; the search is complete");
    else
        json_each (reason, json_get(result, "reasons"))
            g_string_append_printf(text, "; %s%s",
                                   reason == json_first(json_get(result, "reasons")) ? "not complete: " : "",
                                   reason->valuestring);
    return g_string_free(text, false);
}
