/* Where one arm of time/command runs. It is laid out like a step's own folder, so that the relative paths of inputs
 * hold in it. Each arm has its own copy of an input, so that no subject can spoil another's. Only large data is
 * shared, as several copies of it might not fit the page cache; no run may then change it. */
#pragma once

#include "engine/step.h"
#include "stages/measure/command/invocation.h"

typedef struct {
    char *name;
    char *path;
    bool shared;
    Digest fingerprint;
} ArmInput;

/* The step's own environment and variables, in the current folder; or the caller's, for `engine time`. */
Place arm_folder_common_place(const Step *step);
/* The names of the inputs that hold a program, among those that `commands` (NULL-terminated) mention. */
GPtrArray *arm_folder_program_inputs(const Step *step, const char *const *commands);
/* Fills `folder` and moves `place` into it. Adds the paths of the copied programs to `programs`. Returns the
 * ArmInputs. */
GArray *arm_folder_make(const Step *step, const char *folder, const GPtrArray *program_inputs, Place *place,
                        GPtrArray *programs, GError **error);
/* Whether it differs from when it was made or last asked about. */
bool arm_input_changed(ArmInput *input);
