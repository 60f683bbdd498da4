/* The report of replay/command. */
#pragma once

#include "engine/kind.h"

extern const Document replay_report_document;

/* A sentence for each thing that the report shows to be wrong, in a new array that owns them. */
GPtrArray *replay_report_faults(const Json *report);
bool replay_report_recheck(const Finished *step, Findings *findings, GError **error);
bool replay_report_present(const Finished *instances, size_t count, View *view, GError **error);
