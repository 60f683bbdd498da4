/* The publish-gate kind. It has each step's own kind derive that step's results anew, and judges only those. */
#pragma once

#include "engine/kind.h"

/* Of a refusal. */
#define CAUSE_REGRESSED "regressed"
#define CAUSE_UNRESOLVED "unresolved"
#define CAUSE_UNSOUND "unsound"

extern const Kind kind_publish_gate;
extern const Document verdict_document;

/* The verdict on `judged` (an array of Finished) under the bound `require`, which may be NULL and has the ids of keys
 * as its "trust". `runner` is the id of this campaign's signer, which only "trust" needs. */
Json *gate_judge(const GArray *judged, const Json *require, const char *runner);
