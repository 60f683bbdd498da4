/* A campaign's steps made ready to run again, in a temporary folder with an empty store. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/run/run.h"

typedef struct {
    const Campaign *campaign;
    char *folder; /* in the scratch space of `earlier`, and so on the volume that the user chose for steps */
    Plan *plan;
    GPtrArray *tasks; /* those that the campaign has */
    GPtrArray *kinds; /* stand-ins for the kinds that ingest */
    Run *run;
} Reproduction;

void reproduction_clear(Reproduction *reproduction);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reproduction, reproduction_clear)

/* Plans the campaign's own manifest, and checks it with the lanes' `switches`. Sources come from the campaign, its
 * bundle or the objects of `earlier`, none of whose results is reused. Steps that ingest count as cached, with the
 * outputs that they had. No pin applies, so that the run goes on past an output that differs. The caller then runs
 * `run`. */
bool reproduction_prepare(Reproduction *reproduction, const Registry *registry, const Campaign *campaign,
                          Store *earlier, const GPtrArray *switches, GError **error);
