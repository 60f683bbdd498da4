/* Finds the traces below a path, and what their trace sets allow. */
#pragma once

#include "stages/cbst/replay/replay.h"

/* What ingest/cbst-traces writes at the top of a set, and what dynG does. */
#define TRACE_SET_FILE "trace-set.json"
#define TRACE_SET_INFO_FILE "info.json"
#define TRACE_SET_MANIFEST_FILE "MANIFEST.sha256"

bool is_trace_name(const char *name);

/* Of ReplayTrace. */
GArray *trace_files_new(void);
/* Adds a file, or in byte order the traces below a folder, of which there must be one. */
bool trace_files_add(GArray *traces, const char *path, GError **error);
/* The same for each entry of a gather, whatever its name. */
bool trace_files_add_gather(GArray *traces, const char *folder, GError **error);
