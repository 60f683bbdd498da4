/* Makes a small trace of each divergence. A tree's operations are cut down, recorded anew from the host model under the
 * trace's own policy, and replayed as the trace was, for as long as the store still differs in the same way. */
#pragma once

#include "engine/campaign/view.h"
#include "stages/cbst/replay/supervisor.h"

typedef struct {
    const char *folder;   /* made when there is something to save */
    const char *shown_as; /* what reports call it */
    int64_t budget_ns;    /* for all traces together; 0 shrinks none */
} ShrinkTarget;

/* `reports` came from replay_supervise with the same settings and traces. Each with a divergence gets "shrunk", or
 * "not_shrunk" with the reason. */
void shrink_divergences(const ReplaySettings *settings, const ReplayTrace *traces, Json *reports, ShrinkTarget target);

/* Makes the folder that a step always gives. */
bool shrink_make_output(const char *folder, GError **error);

extern const Field shrunk_fields[];
void shrink_present(const Json *trace_report, View *view);
