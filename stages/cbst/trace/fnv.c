#include "stages/cbst/trace/fnv.h"

#define FNV_PRIME UINT64_C(0x100000001b3)

enum {
    LANES = 6, /* whose hashes and pointers just fit the registers of x86-64 */
    FULL_QUEUE_BYTES = 64 * 1024 * 1024,
};

typedef struct {
    FnvJob *job;
    const uint8_t *next;
    size_t left;
} Lane;

uint64_t fnv_add(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * FNV_PRIME;
    return hash;
}

/* Goes on until the first job is done. */
static void advance(Lane *lanes)
{
    uint64_t hashes[LANES];
    size_t steps = SIZE_MAX;
#pragma GCC unroll 6
    for (int l = 0; l < LANES; l++) {
        hashes[l] = lanes[l].job->hash;
        steps = MIN(steps, lanes[l].left);
    }
    for (size_t i = 0; i < steps; i++) {
#pragma GCC unroll 6
        for (int l = 0; l < LANES; l++)
            hashes[l] = (hashes[l] ^ lanes[l].next[i]) * FNV_PRIME;
    }
#pragma GCC unroll 6
    for (int l = 0; l < LANES; l++) {
        lanes[l].job->hash = hashes[l];
        lanes[l].next += steps;
        lanes[l].left -= steps;
    }
}

void fnv_run(FnvJob *jobs, size_t count)
{
    Lane lanes[LANES] = { 0 };
    FnvJob idle = { 0 };
    for (size_t started = 0;;) {
        const Lane *busy = NULL;
        for (Lane *lane = lanes; lane < lanes + LANES; lane++) {
            for (; lane->left == 0 && started < count; started++)
                *lane = (Lane){ &jobs[started], jobs[started].data, jobs[started].size };
            if (lane->left > 0 && lane->job != &idle)
                busy = lane;
        }
        if (!busy)
            return;
        /* A lane without work shadows another, which costs no time. */
        for (Lane *lane = lanes; lane < lanes + LANES; lane++)
            if (lane->left == 0)
                *lane = (Lane){ &idle, busy->next, busy->left };
        advance(lanes);
    }
}

void fnv_queue_add(FnvQueue *queue, FnvJob job)
{
    queue->jobs[queue->count++] = job;
    buffer_append(&queue->copies, job.data, job.size);
}

bool fnv_queue_is_full(const FnvQueue *queue)
{
    return queue->count == FNV_QUEUE_JOBS || queue->copies.size > FULL_QUEUE_BYTES;
}

size_t fnv_queue_run(FnvQueue *queue)
{
    size_t count = queue->count;
    const uint8_t *copy = buffer_resize(&queue->copies, 0);
    for (size_t i = 0; i < count; copy += queue->jobs[i++].size)
        queue->jobs[i].data = copy;
    fnv_run(queue->jobs, count);
    queue->count = 0;
    return count;
}
