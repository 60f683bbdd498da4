/* The counting pass of a time step: from the selectors under `counters` to values in a Sample. */
#pragma once

#include "stages/measure/loop/metric.h"
#include "stages/measure/loop/sample.h"

/* For the field table of a kind that counts. */
/* clang-format off */
#define COUNTING_FIELDS \
    { "counters", FIELD_LIST, "Names or globs from `engine list metrics`, or raw:, pfm: and sc: selectors.", \
      .element = &(const Field){ "selector", FIELD_TEXT } }, \
    { "counter_estimates", FIELD_BOOL, "Keep counts that had to be scaled, labelled as estimates.", \
      .fallback = "false" }
/* clang-format on */

/* For Kind.check; opens nothing. Refuses a selector that no host could count, and a name under `judge` or in `own`
 * (an array of the kind's own metrics, or NULL) that is unknown or taken. */
bool counting_check(const Json *fields, const Json *own, GError **error);

typedef struct Counting Counting;

/* For whole commands. Tries each selected counter on this host, and shares those that work out over passes. */
Counting *counting_new(const Json *fields, GError **error);
void counting_free(Counting *counting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counting, counting_free)

/* Appends (metric_add) the metrics that counting_take_usage gives, then one for each selected counter. */
void counting_add_metrics(const Counting *counting, Json *metrics);
/* For every sample: what wait4 tells of the timed run, and the reason for each counter that this host lacks. */
void counting_take_usage(const Counting *counting, const Usage *timed, Sample *sample);

/* How many more times the command must run to count the rest; may be 0. */
size_t counting_passes(const Counting *counting);
/* Runs the command once more, on `cpus` (optional), and adds that pass's values, absences and stamps. Like
 * launcher_run, it fails only if the command could not be started; how it ended is in `out_usage`. */
bool counting_run(Counting *counting, size_t pass, const Launch *launch, const cpu_set_t *cpus, Sample *sample,
                  Usage *out_usage, GError **error);

/* For functions and windows, which count in their own process (counters/counters.h). The order is: this,
 * counting_add_metrics, and then for each process counting_plan in and counting_take_report out. The calls for
 * commands do not apply. With `windows`, the parts of a window's wall time and the host's stalls are counted
 * without being selected. */
Counting *counting_new_in_process(const Json *fields, bool windows, GError **error);
/* For engine_counters_new; it lives as long as `counting`. A window needs it in every round, others only where
 * Sample.counting is set. */
const char *counting_plan(const Counting *counting);
/* Gives each metric a value or an absence from what engine_counters_report wrote, and adds stamps and notes. Totals
 * are divided by `iterations`, those of one pass; 1 for a window. Fails if the text is no such report. */
bool counting_take_report(const Counting *counting, const char *text, int64_t iterations, Sample *sample,
                          GError **error);
