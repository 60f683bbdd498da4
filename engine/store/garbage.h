/* Frees the objects that nothing names. */
#pragma once

#include "engine/store/store.h"

typedef struct {
    int64_t objects;
    int64_t bytes;
} Tally;

typedef struct {
    /* Adds to `needed` the digests that campaigns name. Called twice, the second time while runs are kept waiting. */
    bool (*find_needed)(GHashTable *needed, void *data, GError **error);
    /* Whether an attempt that was abandoned at that time still keeps its objects and measurements. */
    bool (*keeps_attempt)(int64_t since_1970_ns, void *data);
    void *data;
    bool dry_run;
} Collection;

/* Adds each digest that stands in the file, whatever it is there for: no format can then hide one. */
bool garbage_find_digests(const char *path, GHashTable *needed, GError **error);
/* Safe beside running campaigns: see holds.h. */
bool garbage_collect(Store *store, const Collection *collection, Tally *out_freed, Tally *out_kept, GError **error);
