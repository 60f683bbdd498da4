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
    const char *shrunk_folder;
} ReplayRequest;

/* Returns the report. The kind and the verb both come here. */
Json *replay_cbst_run(const ReplayRequest *request, GError **error);
