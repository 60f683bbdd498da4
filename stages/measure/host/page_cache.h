/* Puts files into, or out of, the page cache, and checks that it happened. The system's caches are never dropped. */
#pragma once

#include "stages/measure/counters/regime.h"
#include "stages/measure/loop/sample.h"

extern const char *const page_cache_regimes[]; /* steady, warm, cold; NULL-terminated */

/* Adds the regular file at `path`, or every one below that folder, to an array of owned paths. */
bool page_cache_list_files(const char *path, GPtrArray *files, GError **error);
/* Stamps the sample with what was asked for, what was found and the share that is resident. A regime that did not take
 * hold is stamped "steady", with a note. */
void page_cache_stamp(Regime found, Sample *sample);
/* Brings `files` into the regime, and stamps the sample. */
void page_cache_apply(const char *regime, const GPtrArray *files, Sample *sample);
/* Evicts a program and reads it back. Identical files run up to 10% apart if they entered the cache in different
 * ways, as by a linker and by a copy. False if it could not be seen to leave. */
bool page_cache_reload(const char *path);
