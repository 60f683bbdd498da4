/* What a process does for the engine. Each function fills in the worker's report. */
#pragma once

#include "stages/schedules/runtime/runtime.h"

void worker_search(void);
void worker_explain(void);

/* One run. Returns false, with the cause in the report, if the worker must end. */
bool worker_run(Strategy strategy, uint64_t number);
/* Copies the last run's ending and schedule. */
void worker_keep(Finding *finding);
