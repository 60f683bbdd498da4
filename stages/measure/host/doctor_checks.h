/* The checks of `engine doctor`. Each appends findings to an array. */
#pragma once

#include "engine/base/json.h"
#include "stages/measure/host/load.h"

typedef enum {
    FINDING_FINE,
    FINDING_AMISS,   /* it cannot be measured, or it adds noise */
    FINDING_UNKNOWN, /* the host does not say */
} FindingState;

/* The remedy is kept only for what is amiss. */
void finding_add(Json *findings, const char *name, FindingState state, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(5, 6);

/* Counts a small piece of work in this process. `metrics` gets the reason, or null, for each name of the catalog. */
bool doctor_check_counters(Json *findings, Json *metrics, GError **error);
/* From the files in /proc and /sys below `root`, which is "" but in tests. */
void doctor_check_settings(const char *root, Json *findings);
/* Waits for the meter's window, and closes it. `policy` is bound. */
void doctor_check_load(LoadMeter *meter, const Json *policy, Json *findings);
/* Tries the volume under the current folder, which is empty and the caller's to remove. */
void doctor_check_volume(const Json *policy, Json *capabilities, Json *noise);
