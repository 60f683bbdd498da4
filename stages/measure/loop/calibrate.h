/* The calibrate kind. The time step's own code measures for it (bench.h); these are the parts that differ. */
#pragma once

#include "engine/step.h"

extern const Kind kind_calibrate;

/* Derives the record from the rows that the step has written. */
bool calibrate_write_record(Step *step, GError **error);
/* Takes the rows from the campaign that `record` names, instead of measuring. */
bool calibrate_take_earlier(Step *step, GError **error);
