/* For a verb that runs one step straight from the command line. The step works in the caller's folder and
 * environment, and is otherwise run like any other: alone on the host if it measures, and with nothing outliving it.
 * Its files lie in a temporary folder, and no campaign is written unless --results was given. */
#pragma once

#include "engine/cli/cli.h"
#include "engine/run/run.h"

typedef struct {
    /* `files` is NULL if the step failed, which has then been told. */
    Finished finished;
    char *folder;
    Plan *plan;
    Run *run;
    Json *files;
} Direct;

void direct_clear(Direct *direct);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Direct, direct_clear)

/* `step` is what a manifest would hold, with every scalar as text and no $name replaced. Sets the exit code. */
bool direct_run(Direct *direct, Cli *cli, const Json *step, GError **error);
