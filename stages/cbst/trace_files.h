/* Finds the traces below a path, and what their trace sets allow. */
#pragma once

#include "stages/cbst/replay/replay.h"

/* What ingest/cbst-traces writes at the top of a set, and what dynG does. */
#define TRACE_SET_FILE "trace-set.json"
#define TRACE_SET_INFO_FILE "info.json"

bool is_trace_name(const char *name);

/* Of ReplayTrace. */
GArray *trace_files_new(void);
/* Adds a file, or in byte order the traces below a folder, of which there must be one. */
bool trace_files_add(GArray *traces, const char *path, GError **error);
