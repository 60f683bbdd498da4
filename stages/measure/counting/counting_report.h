/* Reads what the counter engine reports (counters/plan.h). */
#pragma once

#include "engine/base/json.h"
#include "stages/measure/counters/plan.h"

/* It has a total or an absence, or neither if it was in no pass that the report covers. */
typedef struct {
    bool has_total, estimated;
    double total, cost;
    int64_t pass, brackets;
    char *absence;
} ReportedEvent;

typedef struct {
    ReportedEvent events[ENGINE_MAX_EVENTS];
    Json *stamps;
} CountingReport;

CountingReport *counting_report_parse(const char *text, size_t event_count, GError **error);
void counting_report_free(CountingReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountingReport, counting_report_free)
