/* From the options of an exploration to a worker's job. */
#pragma once

#include "stages/schedules/explore.h"
#include "stages/schedules/protocol.h"

/* EXPLORE_FIELDS alone. */
extern const Field explore_fields[];

/* Binds options that are written as texts. */
Json *explore_bind(const Json *written, GError **error);
Json *explore_fields_with_defaults(const Json *fields);

/* Both take fields with their defaults. `job` starts zeroed. */
void explore_fill_job(const Json *fields, bool near, WorkerJob *job);
int64_t explore_budget_ns(const Json *fields);
