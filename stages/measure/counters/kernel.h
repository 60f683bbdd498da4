/* All that the counter engine asks of perf events. It is a table so that tests can script a processor that the host
 * lacks; nothing outside a test can choose another than engine_real_kernel. */
#pragma once

#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Failures are as the system calls': -1 or NULL, and errno. */
typedef struct {
    void *data;
    int (*open)(void *data, const struct perf_event_attr *attr, pid_t task, int leader);
    void (*close)(void *data, int fd);
    ssize_t (*read)(void *data, int fd, void *buffer, size_t size);
    int (*ioctl)(void *data, int fd, unsigned long request);
    struct perf_event_mmap_page *(*map)(void *data, int fd);
    void (*unmap)(void *data, struct perf_event_mmap_page *page);
    uint64_t (*rdpmc)(void *data, uint32_t counter); /* NULL where the processor has no such instruction */
    int64_t (*now_ns)(void *data);
    /* False unless the processor has two types of core. Events count only on this type. */
    bool (*performance_cores)(void *data, cpu_set_t *out_cores);
} EngineKernel;

extern const EngineKernel engine_real_kernel;
