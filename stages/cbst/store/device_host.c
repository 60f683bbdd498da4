/* The device of the store `cpu`: the heap and one thread. */
#include "stages/cbst/store/device.h"
#include "stages/cbst/store/kernels/all.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Device {
    size_t refused_bytes; /* of the allocation that failed */
};

const char device_name[] = "cpu";

Device *device_open(EngineCbstMessage *error)
{
    Device *device = calloc(1, sizeof *device);
    if (!device)
        snprintf(error->text, sizeof error->text, "out of memory");
    return device;
}

void device_close(Device *device)
{
    free(device);
}

bool device_failed(const Device *device)
{
    return device->refused_bytes != 0;
}

bool device_take_error(Device *device, EngineCbstMessage *error)
{
    if (!device_failed(device))
        return false;
    snprintf(error->text, sizeof error->text, "allocating %zu bytes: out of memory", device->refused_bytes);
    device->refused_bytes = 0;
    return true;
}

void *device_alloc(Device *device, size_t bytes)
{
    if (device_failed(device))
        return NULL;
    void *memory = calloc(1, bytes);
    if (!memory)
        device->refused_bytes = bytes;
    return memory;
}

void device_free(Device *device, void *memory)
{
    free(memory);
}

void device_zero(Device *device, void *memory, size_t bytes)
{
    if (bytes && !device_failed(device))
        memset(memory, 0, bytes);
}

void device_copy(Device *device, void *to, const void *from, size_t bytes)
{
    if (bytes && !device_failed(device))
        memcpy(to, from, bytes);
}

void device_upload(Device *device, void *to, const void *from, size_t bytes)
{
    device_copy(device, to, from, bytes);
}

void device_download(Device *device, void *to, const void *from, size_t bytes)
{
    device_copy(device, to, from, bytes);
    if (bytes && device_failed(device))
        memset(to, 0, bytes);
}

KERNEL void run_team(TeamJob *job, const Work *work, int64_t index, int64_t span, Spread spread)
{
    if (span == NOTHING_TO_DO)
        return;
#ifdef TEAM_LANES
    if (spread != SPREAD_IN_ORDER && spread != SPREAD_THREADS && bin_of(span) != BIN_THREAD) {
        team_run_lanes(job, work, index);
        return;
    }
#endif
    job(work, (Team){ .size = 1 }, index);
}

/* Where a GPU may take any order, this goes backwards, so that a kernel which relies on the order fails here too. */
void device_run(Device *device, Job job, const Work *work, int64_t count, Spread spread)
{
    if (device_failed(device))
        return;
    int64_t step = spread == SPREAD_IN_ORDER ? 1 : -1, first = step > 0 ? 0 : count - 1, stop = first + step * count;
#define FLAT_CASE(name)                                                                                                \
    case JOB_##name:                                                                                                   \
        for (int64_t index = first; index != stop; index += step)                                                      \
            name(work, index);                                                                                         \
        break;
#define TEAM_CASE(name)                                                                                                \
    case JOB_##name:                                                                                                   \
        for (int64_t index = first; index != stop; index += step)                                                      \
            run_team(name, work, index, name##_plan(work, index), spread);                                             \
        break;
    switch (job) {
        FLAT_JOBS(FLAT_CASE)
        TEAM_JOBS(TEAM_CASE)
    }
}

void device_scan(Device *device, Scan scan, int64_t *values, int64_t count, int64_t *total)
{
    if (device_failed(device))
        return;
    int64_t running = 0;
    for (int64_t index = 0; index < count; index++)
        values[index] = running = scan == SCAN_SUM ? running + values[index] : greater(running, values[index]);
    if (total)
        *total = running;
}

static int compare_values(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

uint64_t *device_sort(Device *device, uint64_t *values, uint64_t *spare, int64_t count)
{
    if (!device_failed(device))
        qsort(values, count, sizeof *values, compare_values);
    return values;
}

void device_start_clock(Device *device)
{
}

int64_t device_stop_clock_ns(Device *device)
{
    return 0;
}
