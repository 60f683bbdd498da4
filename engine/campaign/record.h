/* Writes the campaign folder of a run that has ended. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/run/run.h"

/* Makes RESULTS/NAME and checks that it can be written to and that there is a key to sign with: before hours of work,
 * not after. */
bool record_check_folder(const char *results, const char *name, GError **error);
/* The folder appears whole, and RESULTS/NAME/latest then links to it. Returns its absolute path, and in `out_record`
 * what report_view reads of its record: all of a large one, as a tree, would take more memory than running it. */
char *record_write(const Run *run, const char *results, Json **out_record, GError **error);
