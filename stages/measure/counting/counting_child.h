/* One run of a command under the counter engine. */
#pragma once

#include "stages/measure/counters/counters.h"
#include "stages/measure/launch.h"

/* `counters` was made for children. Returns its report of that pass, or NULL if the command could not be started.
 * Only the status, the times and the counts of `out_usage` are the command's; its peak memory is not. */
char *counting_child_run(EngineCounters *counters, size_t pass, const Launch *launch, const cpu_set_t *cpus,
                         Usage *out_usage, GError **error);
