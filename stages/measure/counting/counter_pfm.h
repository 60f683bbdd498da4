/* Event names from libpfm4. Its tables are large, so it lives in a worker that is started for each question. */
#pragma once

#include "engine/base/json.h"

#include <linux/perf_event.h>

/* Gives the event, or the reason why this host lacks it. Fails if no processor that libpfm4 knows has it. */
bool pfm_encode(const char *name, struct perf_event_attr *out_attr, char **out_absence, GError **error);
/* The names of libpfm4's tables for this host's processor, with commas between; empty if it has none. */
char *pfm_host_tables(GError **error);
