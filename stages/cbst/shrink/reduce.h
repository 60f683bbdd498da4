/* Delta debugging of a script. */
#pragma once

#include "stages/cbst/shrink/script.h"

typedef enum {
    PROBE_SHOWS_IT,
    PROBE_LOSES_IT,
    PROBE_GIVES_UP,
} ProbeAnswer;

typedef ProbeAnswer (*Probe)(const Script *candidate, void *data);

/* Takes away ops, items and values for as long as the probe still shows what it looks for, as it does for `script`.
 * True if no single one of them can go afterwards; false if the probe gave up first. */
bool script_reduce(Script *script, const EngineCbstPolicy *policy, Probe probe, void *data);
