/* The device of the store `cuda`: the first GPU that the CUDA runtime shows, and one stream. */
#include "stages/cbst/store/device.h"
#include "stages/cbst/store/kernels/all.h"
#include "stages/cbst/store/kernels/scan_sort.cuh"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The items that a job's threads have left to wider teams: to warps from the front, to blocks from the back. */
struct Queue {
    int32_t *items;
    int32_t *lengths; /* by bin */
    int64_t size;
};

constexpr int QUEUE_USES = 1024;

/* Each use of the queue takes fresh lengths, so that clearing them is rare. */
struct Workspace {
    int64_t scan_parts[SCAN_PARTS];
    int32_t queue_lengths[QUEUE_USES][BIN_COUNT];
};

struct Device {
    cudaStream_t stream;
    cudaEvent_t started, stopped;
    bool timing, stop_recorded, worked;
    int resident_blocks;
    Workspace *workspace;
    Queue queue;
    int queue_uses;
    bool failed;
    EngineCbstMessage failure;
};

typedef int64_t Plan(const Work *work, int64_t index);
typedef void FlatJob(const Work *work, int64_t index);

extern "C" const char device_name[] = "cuda";

template <FlatJob job> static __global__ void __launch_bounds__(BLOCK) each(const Work work, int64_t count)
{
    if (thread_index() < count)
        job(&work, thread_index());
}

template <Plan plan, TeamJob job>
static __global__ void __launch_bounds__(BLOCK) by_threads(const Work work, int64_t count, Bin widest, Queue queue)
{
    for (int64_t index = thread_index(); index < count; index += (int64_t)gridDim.x * blockDim.x) {
        int64_t span = plan(&work, index);
        if (span == NOTHING_TO_DO)
            continue;
        int bin = lesser(bin_of(span), widest);
        if (bin == BIN_THREAD) {
            job(&work, Team{ 0, 1 }, index);
            continue;
        }
        int64_t place = atomicAdd(&queue.lengths[bin], 1);
        queue.items[bin == BIN_WARP ? place : queue.size - 1 - place] = index;
    }
}

template <TeamJob job, Bin bin> static __global__ void __launch_bounds__(BLOCK) by_teams(const Work work, Queue queue)
{
    constexpr int size = bin == BIN_WARP ? WARP : BLOCK;
    int64_t length = queue.lengths[bin];
    for (int64_t place = thread_index() / size; place < length; place += gridDim.x * (BLOCK / size)) {
        Team team = { (int)threadIdx.x % size, size };
        job(&work, team, queue.items[bin == BIN_WARP ? place : queue.size - 1 - place]);
        team_sync(team);
    }
}

static void check(Device *device, cudaError_t status, const char *doing)
{
    if (status == cudaSuccess || device->failed)
        return;
    device->failed = true;
    snprintf(device->failure.text, sizeof device->failure.text, "%s: %s", doing, cudaGetErrorString(status));
    cudaGetLastError(); /* or the next launch would report it again */
}

static void check_work(Device *device, cudaError_t status, const char *doing)
{
    device->worked = true;
    check(device, status, doing);
}

static bool find_gpu(EngineCbstMessage *error)
{
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
        snprintf(error->text, sizeof error->text,
                 "no GPU can be used: this machine has no NVIDIA driver, or one too old for CUDA %d.%d",
                 CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    else if (status != cudaSuccess)
        snprintf(error->text, sizeof error->text, "no GPU can be used: %s", cudaGetErrorString(status));
    return status == cudaSuccess;
}

Device *device_open(EngineCbstMessage *error)
{
    if (!find_gpu(error))
        return NULL;
    Device *device = (Device *)calloc(1, sizeof *device);
    if (!device) {
        snprintf(error->text, sizeof error->text, "out of memory");
        return NULL;
    }
    const char *doing = "setting up the GPU";
    int processors = 0;
    cudaFuncAttributes attributes;
    check(device, cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0), doing);
    check(device, cudaStreamCreateWithFlags(&device->stream, cudaStreamNonBlocking), doing);
    check(device, cudaEventCreate(&device->started), doing);
    check(device, cudaEventCreate(&device->stopped), doing);
    check(device, cudaFuncGetAttributes(&attributes, merge_runs), "loading the kernels (see CMAKE_CUDA_ARCHITECTURES)");
    device->resident_blocks = processors * 8;
    device->workspace = (Workspace *)device_alloc(device, sizeof(Workspace));
    if (!device_take_error(device, error))
        return device;
    device_close(device);
    return NULL;
}

void device_close(Device *device)
{
    device_free(device, device->workspace);
    device_free(device, device->queue.items);
    if (device->started)
        cudaEventDestroy(device->started);
    if (device->stopped)
        cudaEventDestroy(device->stopped);
    if (device->stream)
        cudaStreamDestroy(device->stream);
    free(device);
}

bool device_failed(const Device *device)
{
    return device->failed;
}

bool device_take_error(Device *device, EngineCbstMessage *error)
{
    if (!device->failed)
        return false;
    *error = device->failure;
    device->failed = false;
    return true;
}

void *device_alloc(Device *device, size_t bytes)
{
    if (device->failed)
        return NULL;
    char doing[64];
    snprintf(doing, sizeof doing, "allocating %zu bytes on the GPU", bytes);
    void *memory = NULL;
    check(device, cudaMalloc(&memory, bytes), doing);
    device_zero(device, memory, bytes);
    return memory;
}

void device_free(Device *device, void *memory)
{
    if (!memory)
        return;
    check(device, cudaStreamSynchronize(device->stream), "running on the GPU");
    check(device, cudaFree(memory), "freeing memory on the GPU");
}

void device_zero(Device *device, void *memory, size_t bytes)
{
    if (bytes && !device->failed)
        check_work(device, cudaMemsetAsync(memory, 0, bytes, device->stream), "clearing memory on the GPU");
}

void device_copy(Device *device, void *to, const void *from, size_t bytes)
{
    if (bytes && !device->failed)
        check_work(device, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, device->stream),
                   "copying on the GPU");
}

/* The runtime has staged pageable memory by the time it returns. Every call that uploads ends with a download or
 * device_stop_clock_ns, which covers memory that the caller has pinned. */
void device_upload(Device *device, void *to, const void *from, size_t bytes)
{
    if (bytes && !device->failed)
        check(device, cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, device->stream), "copying to the GPU");
}

static void record_stop(Device *device)
{
    if (device->timing && device->worked)
        check(device, cudaEventRecord(device->stopped, device->stream), "timing the GPU");
    device->stop_recorded |= device->worked;
    device->worked = false;
}

void device_download(Device *device, void *to, const void *from, size_t bytes)
{
    if (!bytes)
        return;
    record_stop(device);
    if (!device->failed)
        check(device, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, device->stream), "running on the GPU");
    check(device, cudaStreamSynchronize(device->stream), "running on the GPU");
    if (device->failed)
        memset(to, 0, bytes);
}

static unsigned blocks_for(int64_t threads)
{
    return (threads + BLOCK - 1) / BLOCK;
}

static Queue fresh_queue(Device *device, int64_t count)
{
    Queue *queue = &device->queue;
    if (!queue->items || queue->size < count) {
        device_free(device, queue->items);
        queue->size = count + count / 8;
        queue->items = (int32_t *)device_alloc(device, queue->size * sizeof *queue->items);
    }
    if (device->queue_uses == QUEUE_USES) {
        device_zero(device, device->workspace->queue_lengths, sizeof device->workspace->queue_lengths);
        device->queue_uses = device->failed ? QUEUE_USES : 0;
    }
    if (!device->failed)
        queue->lengths = device->workspace->queue_lengths[device->queue_uses++];
    return *queue;
}

template <Plan plan, TeamJob job> static void run_by_bin(Device *device, const Work *work, int64_t count, Spread spread)
{
    cudaStream_t stream = device->stream;
    if (spread == SPREAD_IN_ORDER) {
        by_threads<plan, job><<<1, 1, 0, stream>>>(*work, count, BIN_THREAD, Queue{});
        return;
    }
    Queue queue = spread == SPREAD_THREADS ? Queue{} : fresh_queue(device, count);
    if (device->failed)
        return;
    by_threads<plan, job><<<blocks_for(count), BLOCK, 0, stream>>>(*work, count, (Bin)spread, queue);
    int64_t most = device->resident_blocks;
    if (spread >= SPREAD_WARPS)
        by_teams<job, BIN_WARP><<<min(most, (int64_t)blocks_for(count * WARP)), BLOCK, 0, stream>>>(*work, queue);
    if (spread >= SPREAD_BLOCKS)
        by_teams<job, BIN_BLOCK><<<min(most, count), BLOCK, 0, stream>>>(*work, queue);
}

void device_run(Device *device, Job job, const Work *work, int64_t count, Spread spread)
{
    if (device->failed)
        return;
#define FLAT_CASE(name)                                                                                                \
    case JOB_##name:                                                                                                   \
        each<name><<<blocks_for(count), BLOCK, 0, device->stream>>>(*work, count);                                     \
        break;
#define TEAM_CASE(name)                                                                                                \
    case JOB_##name:                                                                                                   \
        run_by_bin<name##_plan, name>(device, work, count, spread);                                                    \
        break;
    switch (job) {
        FLAT_JOBS(FLAT_CASE)
        TEAM_JOBS(TEAM_CASE)
    }
    check_work(device, cudaGetLastError(), "starting a kernel");
}

void device_scan(Device *device, Scan scan, int64_t *values, int64_t count, int64_t *total)
{
    if (device->failed)
        return;
    int64_t part_size = (int64_t)blocks_for((count + SCAN_PARTS - 1) / SCAN_PARTS) * BLOCK;
    unsigned parts = (count + part_size - 1) / part_size;
    Scanning scanning = { scan, values, count, part_size, device->workspace->scan_parts, total };
    if (parts > 1)
        reduce_parts<<<parts - 1, BLOCK, 0, device->stream>>>(scanning);
    scan_parts<<<parts, BLOCK, 0, device->stream>>>(scanning);
    check_work(device, cudaGetLastError(), "starting a scan");
}

uint64_t *device_sort(Device *device, uint64_t *values, uint64_t *spare, int64_t count)
{
    if (device->failed)
        return values;
    sort_tiles<<<blocks_for(count), BLOCK, 0, device->stream>>>(values, count);
    for (int64_t run = BLOCK; run < count; run *= 2) {
        merge_runs<<<blocks_for(count), BLOCK, 0, device->stream>>>(values, spare, count, run);
        uint64_t *merged = spare;
        spare = values;
        values = merged;
    }
    check_work(device, cudaGetLastError(), "starting a sort");
    return values;
}

void device_start_clock(Device *device)
{
    check(device, cudaEventRecord(device->started, device->stream), "timing the GPU");
    device->timing = true;
    device->worked = device->stop_recorded = false;
}

int64_t device_stop_clock_ns(Device *device)
{
    record_stop(device);
    check(device, cudaStreamSynchronize(device->stream), "running on the GPU");
    float milliseconds = 0;
    if (device->timing && device->stop_recorded)
        check(device, cudaEventElapsedTime(&milliseconds, device->started, device->stopped), "timing the GPU");
    device->timing = false;
    return milliseconds * 1e6;
}
