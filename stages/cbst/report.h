/* The report of replay/cbst and of `engine replay`. */
#pragma once

#include "engine/campaign/view.h"

extern const Document cbst_report_document;

typedef struct {
    const char *store, *store_sha256;
    const char *fields;
    bool touched_only;
} ReportHead;

/* Takes `traces`, from replay_supervise. */
Json *cbst_report_new(ReportHead head, Json *traces);
/* A sentence about the first mismatch; NULL if there is none. */
char *cbst_report_complaint(const Json *report);
/* `step` is the id of the step that made it, or NULL outside a campaign. */
void cbst_report_present(const Json *report, const char *step, View *view);

bool cbst_report_recheck(const Finished *step, Findings *findings, GError **error);
bool cbst_reports_present(const Finished *instances, size_t count, View *view, GError **error);
