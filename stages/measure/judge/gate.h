/* The publish-gate kind. It has each step's own kind derive that step's results anew, and judges only those. */
#pragma once

#include "stages/measure/judge/verdict.h"

extern const Kind kind_publish_gate;

/* The verdict on `judged` (an array of Finished) under the bound `require`, which may be NULL and has the ids of keys
 * as its "trust". `runner` is the id of this campaign's signer, which only "trust" needs. */
Json *gate_judge(const GArray *judged, const Json *require, const char *runner);
