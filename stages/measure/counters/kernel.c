#include "stages/measure/counters/kernel.h"

#include "engine/base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int real_open(void *data, const struct perf_event_attr *attr, pid_t task, int leader)
{
    struct perf_event_attr copy = *attr; /* the kernel may write to it */
    return (int)syscall(SYS_perf_event_open, &copy, task, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static void real_close(void *data, int fd)
{
    close(fd);
}

static ssize_t real_read(void *data, int fd, void *buffer, size_t size)
{
    return read(fd, buffer, size);
}

static int real_ioctl(void *data, int fd, unsigned long request)
{
    return ioctl(fd, request, 0);
}

static struct perf_event_mmap_page *real_map(void *data, int fd)
{
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

static void real_unmap(void *data, struct perf_event_mmap_page *page)
{
    munmap(page, (size_t)getpagesize());
}

#ifdef __x86_64__
static uint64_t real_rdpmc(void *data, uint32_t counter)
{
    uint32_t low, high;
    /* The instruction does not wait for those before it, nor hold back those after. */
    __asm__ volatile("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(counter) : "memory");
    return (uint64_t)high << 32 | low;
}
#else
#define real_rdpmc NULL
#endif

static int64_t real_now_ns(void *data)
{
    return monotonic_ns();
}

static bool real_performance_cores(void *data, cpu_set_t *out_cores)
{
    FILE *file = fopen("/sys/bus/event_source/devices/cpu_core/cpus", "re");
    if (!file)
        return false;
    char list[1024] = "";
    char *rest = fgets(list, sizeof list, file);
    fclose(file);
    CPU_ZERO(out_cores);
    /* "0-7,16" */
    for (; rest && *rest >= '0' && *rest <= '9'; rest += *rest == ',') {
        long first = strtol(rest, &rest, 10), last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        for (long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, out_cores);
    }
    return true;
}

const EngineKernel engine_real_kernel = {
    .open = real_open,
    .close = real_close,
    .read = real_read,
    .ioctl = real_ioctl,
    .map = real_map,
    .unmap = real_unmap,
    .rdpmc = real_rdpmc,
    .now_ns = real_now_ns,
    .performance_cores = real_performance_cores,
};
