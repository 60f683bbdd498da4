/* Writes the campaign folder of a run that has ended. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/run/run.h"

/* The whole record of a large campaign, as a tree, would take more memory than running it. */
typedef enum {
    RECORD_PRINTABLE, /* all of it, fit only for printing */
    RECORD_OUTLINE,   /* just what report_view reads */
} RecordForm;

/* Makes RESULTS/NAME and checks that it can be written to and that there is a key to sign with: before hours of work,
 * not after. */
bool record_check_folder(const char *results, const char *name, GError **error);
/* The folder appears whole, and RESULTS/NAME/latest then links to it. Returns its absolute path, and in `out_record`
 * what its record holds. */
char *record_write(const Run *run, const char *results, RecordForm form, Json **out_record, GError **error);
