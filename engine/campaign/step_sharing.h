/* A StepReducer that loses nothing. The instances of a step repeat most of each other, so each refers to what the one
 * before it has too. No step of such a record may be changed or removed. */
#pragma once

#include "engine/base/json.h"

/* `previous` points to a `const Json *`, which starts as NULL. */
Json *step_share(Json *step, void *previous);
