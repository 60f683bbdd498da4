/* The decision of a publish-gate step: its format, and its place in a report. gate.h makes it. */
#pragma once

#include "engine/kind.h"

/* Of a refusal. */
#define CAUSE_REGRESSED "regressed"
#define CAUSE_UNRESOLVED "unresolved"
#define CAUSE_UNSOUND "unsound"

extern const Field require_fields[];
extern const Document verdict_document;

/* "STEP: REASON". */
char *verdict_describe_refusal(const Json *refusal);
bool verdict_present(const Finished *instances, size_t count, View *view, GError **error);
