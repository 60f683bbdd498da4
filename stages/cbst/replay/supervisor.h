/* Replays traces, each in a process of its own, so that a store that crashes, exits or hangs is a mismatch like any
 * other. The caller must have no other threads. */
#pragma once

#include "stages/cbst/replay/replay.h"

typedef struct {
    const char *library; /* from store_find */
    ReplayRules rules;
    int64_t call_timeout_ns; /* for one call of the store */
    int jobs;
    /* Optional. Called whenever a trace has ended. */
    void (*on_progress)(size_t ended, size_t count, void *data);
    void *data;
} ReplaySettings;

/* Returns an array with the report of each trace, in their order (`traces` in report.h). Fails only if the store cannot
 * be loaded or opened, or no process can be started. */
Json *replay_supervise(const ReplaySettings *settings, const ReplayTrace *traces, size_t count, GError **error);
