/* What differs between two identities of a step (key.h), for `plan` and for comparing campaigns. */
#pragma once

#include "engine/base/json.h"

typedef struct {
    const char *part; /* kind, field, var, env, output, program, resolved or input */
    const char *name;
    const Json *before, *now; /* NULL on the side that lacks it */
    const char *sentence;     /* with both values only if they are brief */
} Change;

typedef void (*ChangeTaker)(const Change *change, void *data);

/* Whether a sentence quotes this value. */
bool identity_value_is_brief(const Json *value);
/* `origins` (optional) says where each input comes from. An input that is null in `now` is not made yet, and counts as
 * unchanged. */
void identity_compare(const Json *before, const Json *now, const Json *origins, ChangeTaker take, void *data);
