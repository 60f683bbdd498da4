/* Opens a bench's arms and runs its cells, one after the other, in interleaved rounds. */
#pragma once

#include "stages/measure/bench.h"
#include "stages/measure/recorder.h"

/* The recorder has the header and the skips already. `budget_ns` applies where the header fixes no rounds. */
bool rounds_run(Step *step, const Bench *bench, Recorder *recorder, int64_t budget_ns, GError **error);
