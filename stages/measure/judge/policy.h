/* What a host must show before its numbers count as calibrated. */
#pragma once

#include "stages/measure/judge/measurement.h"

#include "engine/manifest/field.h"

#define CLASS_QUIET "calibrated_quiet_host"
#define CLASS_SHARED "calibrated_shared_host"
#define CLASS_CUSTOM "calibrated_custom_policy"
#define CLASS_DEVELOPMENT "development_only_loaded_host"

extern const char *const evidence_classes[]; /* NULL-terminated */
extern const Section policy_section;
extern const Field policy_fields[];

/* The class that a bound policy gives, by its limits and never by its name. */
const char *policy_class(const Json *policy);
/* Adds a sentence to `reasons` for each of the policy's host limits that the probes or a run's load did not meet.
 * `occasion` is "the calibration" or "the run". */
void policy_judge_host(const Json *policy, const Measurement *measurement, const char *occasion, Json *reasons);
