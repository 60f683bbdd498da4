/* The report of generate/schedules and replay/schedule: what the explorer gave, beside what the manifest expected. */
#pragma once

#include "engine/kind.h"

#define SCHEDULE_ENDING ".schedule"

/* Besides these, a search may be expected to give one of the kinds of failure. */
#define EXPECT_PASS "pass"
#define EXPECT_COMPLETE "complete"
#define EXPECT_FAILURE "failure"
#define EXPECT_ANYTHING "anything"
extern const char *const search_expectations[];

extern const Document search_report_document;

/* `containing` may be NULL. */
Json *search_report_new(const char *expect, const char *containing);
/* Adds a copy of an explorer's result. `from` names the schedule that it replayed or searched near, or is NULL. */
void search_report_add(Json *report, const char *from, const char *expect, const Json *result);
/* Judges the report, and writes it as the step's output. What was not expected is the step's mismatch. */
bool search_report_finish(Step *step, Json *report, GError **error);

Json *search_report_read(const Finished *step, GError **error);
bool search_failure_is_expected(const Json *search, const Json *failure);
/* Why one item of "searches" is not as expected, or NULL. */
char *search_fault(const Json *search);
bool search_report_recheck(const Finished *step, Findings *findings, GError **error);
/* search_view.c */
bool search_report_present(const Finished *instances, size_t count, View *view, GError **error);
