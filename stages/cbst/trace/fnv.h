/* FNV-1a 64, the hash of the trace format. */
#pragma once

#include "stages/cbst/trace/buffer.h"

#define FNV_START UINT64_C(0xcbf29ce484222325)

uint64_t fnv_add(uint64_t hash, const void *data, size_t size);

typedef struct {
    const void *data;
    size_t size;
    uint64_t hash; /* to start from, and then the result */
} FnvJob;

/* One hash waits for its own multiplications, so this runs several side by side. */
void fnv_run(FnvJob *jobs, size_t count);

enum {
    FNV_QUEUE_JOBS = 48,
};

/* Jobs that wait for others to run beside, each with a copy of its data. A zeroed one is empty. */
typedef struct {
    size_t count;
    FnvJob jobs[FNV_QUEUE_JOBS];
    Buffer copies;
} FnvQueue;

void fnv_queue_add(FnvQueue *queue, FnvJob job);
bool fnv_queue_is_full(const FnvQueue *queue);
/* Empties the queue, and returns how many of `jobs` hold a result. */
size_t fnv_queue_run(FnvQueue *queue);
