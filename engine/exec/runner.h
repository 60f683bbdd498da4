/* The process that carries out jobs, one at a time: it lays out a job's folder, runs the kind in a child, kills
 * whatever that left behind, and stores the outputs. It never opens the index. */
#pragma once

#include "engine/kind.h"

/* `engine --runner WORK FOLDER`, with a socket as its standard input. Jobs come in and events go out (executor.h).
 * When the other side closes, the runner kills its job and ends. */
#define RUNNER_ARGUMENT "--runner"

int runner_main(const Registry *registry, const char *work, const char *folder);
