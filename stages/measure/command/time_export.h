/* What `engine time --export-*` writes. Each starts as hyperfine's does, with times in seconds, so that scripts
 * written for those files keep working, and adds the verdicts on the first judged metric. */
#pragma once

#include "engine/base/json.h"

/* The summary, with hyperfine's "results" added from the rows. `parameters` holds each subject's by its name. */
Json *time_export_json(const Json *summary, const char *rows_path, const Json *parameters, GError **error);
char *time_export_csv(const Json *exported);
char *time_export_markdown(const Json *exported);
