/* FNV-1a 64, the hash of the trace format. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FNV_START UINT64_C(0xcbf29ce484222325)

uint64_t fnv_add(uint64_t hash, const void *data, size_t size);

typedef struct {
    const void *data;
    size_t size;
    uint64_t hash; /* to start from, and then the result */
} FnvJob;

/* One hash waits for its own multiplications, so this runs several side by side. */
void fnv_run(FnvJob *jobs, size_t count);
