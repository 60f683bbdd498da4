/* What a measurement's numbers are worth. The summary, and whoever checks one, get it from here and nowhere else. */
#pragma once

#include "stages/measure/judge/calibration.h"

/* The calibration that came with a run: verified, or else why it is not; both NULL if there was none. */
typedef struct {
    const Calibration *verified;
    const GError *fault;
} Backing;

/* Adds "evidence_class", "claim_eligible" and "reasons" to `summary`. */
void evidence_derive(const Measurement *run, Backing backing, Json *summary);
/* Each is a "host" object. */
bool hosts_differ_in_memory(const Json *host, const Json *other);
