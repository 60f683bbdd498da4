/* Where the data lives and the jobs run: a GPU (device_cuda.cu) or the host (device_host.c).
 *
 * Calls take effect in order, and most do not wait. After a call has failed the others do nothing, and
 * downloads give zeros, until device_take_error. So callers check once, at the end. */
#pragma once

#include "stages/cbst/store/work.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Device Device;

/* How a team job's items are spread. An item of a wider bin than this gets the widest that is allowed. */
typedef enum {
    SPREAD_THREADS = BIN_THREAD,
    SPREAD_WARPS = BIN_WARP,
    SPREAD_BLOCKS = BIN_BLOCK,
    SPREAD_IN_ORDER, /* one thread takes them one after another */
} Spread;

typedef enum {
    SCAN_SUM,
    SCAN_MAX, /* of the values and 0 */
} Scan;

extern const char device_name[];

Device *device_open(EngineCbstMessage *error);
void device_close(Device *device);
bool device_failed(const Device *device);
/* Whether a call has failed, and then why. */
bool device_take_error(Device *device, EngineCbstMessage *error);

/* Zeroed. */
void *device_alloc(Device *device, size_t bytes);
void device_free(Device *device, void *memory);
void device_zero(Device *device, void *memory, size_t bytes);
void device_copy(Device *device, void *to, const void *from, size_t bytes);
void device_upload(Device *device, void *to, const void *from, size_t bytes);
void device_download(Device *device, void *to, const void *from, size_t bytes);

void device_run(Device *device, Job job, const Work *work, int64_t count, Spread spread);
/* Inclusive and in place. The last value also goes to `total`, unless that is NULL. `count` is positive. */
void device_scan(Device *device, Scan scan, int64_t *values, int64_t count, int64_t *total);
/* Sorts distinct values, and returns whichever of the two arrays holds them then. */
uint64_t *device_sort(Device *device, uint64_t *values, uint64_t *spare, int64_t count);

/* Stopping waits, and gives the time up to the end of the last kernel or copy within the device, idle gaps included.
 * On the host that is 0. */
void device_start_clock(Device *device);
int64_t device_stop_clock_ns(Device *device);

#ifdef __cplusplus
}
#endif
