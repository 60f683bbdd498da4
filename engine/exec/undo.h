/* Runs what a step that was cut short had asked for with step_set_undo. */
#pragma once

#include "engine/base/json.h"

#include <sys/types.h>

/* `undos` has a {folder, arguments, environment} under each name. They run in turn, without input or output, and share
 * ten seconds. The caller is a subreaper with no other child. Returns NULL, or a sentence about what went wrong. */
char *undo_run_all(const Json *undos, mode_t mask);
