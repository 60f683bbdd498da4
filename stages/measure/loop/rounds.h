/* Opens a bench's arms and runs its cells, one after the other, in interleaved rounds. */
#pragma once

#include "stages/measure/loop/bench.h"
#include "stages/measure/loop/recorder.h"

/* The recorder has the header and the skips already. The step's budget and bounds apply if it fixes no rounds. */
bool rounds_run(Step *step, const Bench *bench, Recorder *recorder, GError **error);
