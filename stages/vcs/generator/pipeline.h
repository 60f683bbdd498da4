/* Writes a tier's objects into a pack on several threads. The pack's bytes do not depend on how many. */
#pragma once

#include "stages/vcs/generator/pack.h"

/* Told the share that is done, by one thread at a time. */
typedef void (*PipelineProgress)(double done, void *data);

/* Returns the array of Ref, or NULL. */
GArray *pipeline_run(const Tier *tier, Pack *pack, int threads, PipelineProgress progress, void *data, GError **error);
