/* Which campaigns keep their objects in the work folder. */
#pragma once

#include "engine/store/garbage.h"

typedef struct {
    const char *results;
    int64_t keep;          /* the newest of each name; -1 if not given */
    int64_t older_than_ns; /* -1 if not given */
    bool dry_run;
} Retention;

typedef struct {
    Tally freed, kept;
    int64_t campaigns_kept, campaigns_released;
} Collected;

/* A campaign in `results` is released only if each rule that was given allows it. Those in other folders that the
 * work folder has served are all kept. No campaign folder is changed. */
bool retention_apply(Store *store, const Retention *retention, Collected *out_collected, GError **error);
