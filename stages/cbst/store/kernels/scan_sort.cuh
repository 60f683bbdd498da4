/* The GPU's scan and sort. CUB's would take several times as long to compile as the whole store. */
#pragma once

#include "stages/cbst/store/device.h"
#include "stages/cbst/store/kernels/team.h"

/* A scan cuts its values into at most this many parts, one for each block. */
constexpr int SCAN_PARTS = 1024;

struct Scanning {
    Scan scan;
    int64_t *values;
    int64_t count, part_size;
    int64_t *part_totals, *total;
};

struct Scanned {
    int64_t own, total;
};

KERNEL int64_t thread_index()
{
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

KERNEL int64_t combine(Scan scan, int64_t a, int64_t b)
{
    return scan == SCAN_SUM ? a + b : greater(a, b);
}

KERNEL Scanned scan_block(Scan scan, int64_t value)
{
    __shared__ int64_t warp_totals[BLOCK / WARP];
    int lane = threadIdx.x % WARP, own_warp = threadIdx.x / WARP;
    for (int distance = 1; distance < WARP; distance *= 2) {
        int64_t earlier = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane >= distance)
            value = combine(scan, earlier, value);
    }
    if (lane == WARP - 1)
        warp_totals[own_warp] = value;
    __syncthreads();
    Scanned scanned = { 0, 0 };
    for (int warp = 0; warp < BLOCK / WARP; warp++) {
        if (warp == own_warp)
            scanned.own = combine(scan, scanned.total, value);
        scanned.total = combine(scan, scanned.total, warp_totals[warp]);
    }
    __syncthreads();
    return scanned;
}

KERNEL int64_t reduce_block(Scan scan, const int64_t *values, int64_t count)
{
    int64_t own = 0;
    for (int64_t index = threadIdx.x; index < count; index += BLOCK)
        own = combine(scan, own, values[index]);
    return scan_block(scan, own).total;
}

/* For every part but the last, so each is whole. */
static __global__ void __launch_bounds__(BLOCK) reduce_parts(Scanning job)
{
    int64_t total = reduce_block(job.scan, job.values + blockIdx.x * job.part_size, job.part_size);
    if (threadIdx.x == 0)
        job.part_totals[blockIdx.x] = total;
}

static __global__ void __launch_bounds__(BLOCK) scan_parts(Scanning job)
{
    int64_t carry = reduce_block(job.scan, job.part_totals, blockIdx.x);
    int64_t start = blockIdx.x * job.part_size, end = lesser(start + job.part_size, job.count);
    for (; start < end; start += BLOCK) {
        int64_t index = start + threadIdx.x;
        Scanned scanned = scan_block(job.scan, index < end ? job.values[index] : 0);
        if (index < end)
            job.values[index] = combine(job.scan, carry, scanned.own);
        carry = combine(job.scan, carry, scanned.total);
    }
    if (job.total && end == job.count && threadIdx.x == 0)
        *job.total = carry;
}

/* As the values are distinct, each one's place is the number of smaller ones. */
static __global__ void __launch_bounds__(BLOCK) sort_tiles(uint64_t *values, int64_t count)
{
    __shared__ uint64_t tile[BLOCK];
    uint64_t value = tile[threadIdx.x] = thread_index() < count ? values[thread_index()] : UINT64_MAX;
    __syncthreads();
    int smaller = 0;
    for (int other = 0; other < BLOCK; other++)
        smaller += tile[other] < value;
    if (thread_index() < count)
        values[thread_index() - threadIdx.x + smaller] = value;
}

/* Merges pairs of sorted runs. `run` is a power of two. */
static __global__ void __launch_bounds__(BLOCK)
    merge_runs(const uint64_t *from, uint64_t *to, int64_t count, int64_t run)
{
    int64_t index = thread_index();
    if (index >= count)
        return;
    uint64_t value = from[index];
    int64_t own = index & -run, other = own ^ run, low = other, high = lesser(other + run, count);
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (from[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    to[lesser(own, other) + (index - own) + (low - other)] = value;
}
