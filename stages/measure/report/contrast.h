/* Two summaries of one time step, set against each other. docs/reports.md gives the rules. */
#pragma once

#include "engine/kind.h"

/* The `compare` of every kind of the time stage. */
Json *contrast_steps(const Finished *before, const Finished *after, GError **error);
Json *contrast_summaries(const Json *before, const Json *after);

/* Whether two "host" objects have the same processors, memory and kind of volume; and are also one machine. */
bool hosts_are_alike(const Json *host, const Json *other);
bool hosts_are_same(const Json *host, const Json *other);
