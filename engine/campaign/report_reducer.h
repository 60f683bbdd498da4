/* Keeps of each step only what a report needs, as a whole step takes seven times its text in memory. */
#pragma once

#include "engine/campaign/record_format.h"

typedef struct {
    StepReducer reducer;
    GHashTable *origins; /* the digests of those that a step has had */
} ReportReducer;

/* For report_json, or else for report_view and report_page. */
const StepReducer *report_reducer_init(ReportReducer *reducer, bool for_json);
void report_reducer_clear(ReportReducer *reducer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportReducer, report_reducer_clear)
