/* What `engine time --export-*` writes. Each starts as hyperfine's does, with times in seconds, so that scripts
 * written for those files keep working, and adds the verdicts. */
#pragma once

#include "stages/measure/measurement.h"

/* The summary, with hyperfine's "results" added. `parameters` holds each subject's by its name. */
Json *time_export_json(const Json *summary, const Measurement *rows, const Json *parameters);
char *time_export_csv(const Json *exported);
char *time_export_markdown(const Json *exported);
