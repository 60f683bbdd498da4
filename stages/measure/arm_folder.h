/* Where one arm of time/command runs. It is laid out like a step's own folder, so that the relative paths of inputs
 * hold in it. Arms share an input, unless it holds a program that they run: each has its own copy of that. */
#pragma once

#include "engine/step.h"
#include "stages/measure/invocation.h"

/* The step's own environment and variables, in the current folder; or the caller's, for `engine time`. */
Place arm_folder_common_place(const Step *step);
/* The names of the inputs that hold a program, among those that `commands` (NULL-terminated) mention. */
GPtrArray *arm_folder_program_inputs(const Step *step, const char *const *commands);
/* Fills `folder` and moves `place` into it. Adds the paths of the copied programs to `programs`. */
bool arm_folder_make(const Step *step, const char *folder, const GPtrArray *program_inputs, Place *place,
                     GPtrArray *programs, GError **error);
