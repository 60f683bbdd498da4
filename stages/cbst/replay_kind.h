/* replay/cbst and `engine replay`. */
#pragma once

#include "engine/cli/cli.h"
#include "stages/cbst/replay/supervisor.h"

extern const Kind kind_replay_cbst;
extern const Verb verb_replay;

/* What the kind's `resolve` gives for its bound fields. */
Json *replay_cbst_resolve(const Json *fields, GError **error);

typedef struct {
    const Json *fields, *resolved;
    const char *plugin; /* the input that stands in for the field `store`, or NULL */
    const GArray *traces;
    int jobs;
    Step *step; /* NULL for the verb */
} ReplayRequest;

/* Returns the report. The kind and the verb both come here, so this is where to do more with a failed trace: call
 * replay_supervise again with the same settings, and add to its item of `traces` (report.c has the fields). */
Json *replay_cbst_run(const ReplayRequest *request, GError **error);
