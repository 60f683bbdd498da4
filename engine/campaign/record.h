/* Writes the campaign folder of a run that has ended. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/run/run.h"

/* The folder appears whole, and RESULTS/NAME/latest then links to it. Returns its absolute path, and in `out_record`
 * what its record holds, in a form that is only fit for printing. */
char *record_write(const Run *run, const char *results, Json **out_record, GError **error);
