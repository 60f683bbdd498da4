/* A traced run, in words. */
#pragma once

#include "stages/schedules/protocol.h"

/* What went wrong, who holds and awaits what, at most `most_steps` of the steps, and the program's `output`. */
char *trace_describe(const char *program, const WorkerReport *report, const char *output, uint32_t most_steps);
/* Why a worker could not go on with the program, and where. */
char *trace_describe_stop(const char *program, const WorkerReport *report);
