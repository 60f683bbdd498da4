/* A scripted processor behind the counter engine's seam. While a group has counters, each of its events counts
 * fake_rate() for every nanosecond of fake_work. */
#pragma once

#include "tests/unit/check.h"

#include "stages/measure/counters/kernel.h"

#include <errno.h>

enum {
    FAKE_FDS = 512,
    FAKE_WIDTH = 48,
    FAKE_READ_NS = 500,
};

typedef struct {
    bool open, enabled, mapped;
    int leader;
    struct perf_event_attr attr;
    uint64_t value, enabled_ns, running_ns;
    struct perf_event_mmap_page page;
} FakeEvent;

typedef struct {
    EngineKernel kernel;
    /* The script, which a test may change as it goes. */
    int counters;      /* a larger group is refused */
    int taken;         /* by others; a group that needs one of these opens and never runs */
    double lost_share; /* of the time, in which others have all counters */
    int refusal;       /* the errno of every open */
    bool unprivileged, stays_at_zero, short_reads, has_two_core_types;
    bool allows_rdpmc, hides_index;
    int64_t rdpmc_ns;
    int reschedules; /* so many rdpmc instructions are interrupted, and give junk */
    cpu_set_t performance_cores;

    FakeEvent events[FAKE_FDS];
    int used_fds, open_fds, reads, rdpmcs;
    int64_t clock_ns;
} Fake;

static inline uint64_t fake_rate(uint64_t config)
{
    return config % 97 + 2;
}

static inline bool fake_is_hardware(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

static inline int fake_demand(const Fake *fake, int leader)
{
    int demand = 0;
    for (int fd = 0; fd < fake->used_fds; fd++) {
        const FakeEvent *event = &fake->events[fd];
        demand += event->open && fake_is_hardware(&event->attr) &&
                  (leader < 0 ? fake->events[event->leader].enabled : event->leader == leader);
    }
    return demand;
}

/* The offset is such that the register is negative at first, and soon wraps. */
static inline void fake_publish(Fake *fake, int fd)
{
    FakeEvent *event = &fake->events[fd];
    event->page.cap_user_rdpmc = fake->allows_rdpmc;
    event->page.index = fake->hides_index ? 0 : (uint32_t)fd + 1;
    event->page.pmc_width = FAKE_WIDTH;
    event->page.time_enabled = event->enabled_ns;
    event->page.time_running = event->running_ns;
    event->page.offset = 1000000;
}

static inline void fake_work(Fake *fake, int64_t ns)
{
    int usable = fake->counters - fake->taken, all = fake_demand(fake, -1);
    fake->clock_ns += ns;
    for (int fd = 0; fd < fake->used_fds; fd++) {
        FakeEvent *event = &fake->events[fd];
        if (!event->open || !fake->events[event->leader].enabled)
            continue;
        double share = fake_demand(fake, event->leader) > usable ? 0 : all > usable ? 0.5 : 1 - fake->lost_share;
        uint64_t running_ns = (uint64_t)((fake_is_hardware(&event->attr) ? share : 1) * (double)ns);
        event->enabled_ns += (uint64_t)ns;
        event->running_ns += running_ns;
        event->value += fake->stays_at_zero ? 0 : running_ns * fake_rate(event->attr.config);
        fake_publish(fake, fd);
    }
}

static inline int fake_open(void *data, const struct perf_event_attr *attr, pid_t task, int leader)
{
    Fake *fake = data;
    bool crowded = leader >= 0 && fake_is_hardware(attr) && fake_demand(fake, leader) >= fake->counters;
    errno = fake->unprivileged && !attr->exclude_kernel ? EACCES : fake->refusal ? fake->refusal : crowded ? EINVAL : 0;
    if (errno)
        return -1;
    int fd = leader + 1; /* so that members are in the order of their descriptors */
    for (int other = fd; other < fake->used_fds; other++)
        fd = fake->events[other].open ? other + 1 : fd;
    assert_true(fd < FAKE_FDS);
    fake->events[fd] = (FakeEvent){ true, !attr->disabled, .leader = leader < 0 ? fd : leader, .attr = *attr };
    fake->used_fds = fd + 1;
    fake->open_fds++;
    return fd;
}

static inline void fake_close(void *data, int fd)
{
    Fake *fake = data;
    assert_true(fake->events[fd].open && !fake->events[fd].mapped);
    fake->events[fd].open = false;
    fake->open_fds--;
}

static inline ssize_t fake_read(void *data, int fd, void *buffer, size_t size)
{
    Fake *fake = data;
    uint64_t words[3 + FAKE_FDS] = { 0, fake->events[fd].enabled_ns, fake->events[fd].running_ns };
    for (int member = 0; member < fake->used_fds; member++)
        if (fake->events[member].open && fake->events[member].leader == fd)
            words[3 + words[0]++] = fake->events[member].value;
    assert_int_equal(size, (3 + words[0]) * sizeof *words);
    memcpy(buffer, words, size);
    fake->reads++;
    fake->clock_ns += FAKE_READ_NS;
    return (ssize_t)size - (fake->short_reads ? 8 : 0);
}

static inline int fake_ioctl(void *data, int fd, unsigned long request)
{
    Fake *fake = data;
    fake->events[fd].enabled = request == PERF_EVENT_IOC_ENABLE;
    return 0;
}

static inline struct perf_event_mmap_page *fake_map(void *data, int fd)
{
    Fake *fake = data;
    if (fake->events[fd].attr.inherit)
        return NULL;
    fake->events[fd].mapped = true;
    fake_publish(fake, fd);
    return &fake->events[fd].page;
}

static inline void fake_unmap(void *data, struct perf_event_mmap_page *page)
{
    ((FakeEvent *)((char *)page - offsetof(FakeEvent, page)))->mapped = false;
}

static inline uint64_t fake_rdpmc(void *data, uint32_t counter)
{
    Fake *fake = data;
    assert_true(counter < FAKE_FDS); /* each of these would be a fault */
    FakeEvent *event = &fake->events[counter];
    assert_true(event->page.cap_user_rdpmc && event->page.index == counter + 1);
    fake->rdpmcs++;
    fake->clock_ns += fake->rdpmc_ns;
    if (fake->reschedules > 0) {
        fake->reschedules--;
        event->page.lock += 2;
        return 12345;
    }
    return (event->value - (uint64_t)event->page.offset) & ((UINT64_C(1) << FAKE_WIDTH) - 1);
}

static inline int64_t fake_now_ns(void *data)
{
    fake_work(data, 10000);
    return ((Fake *)data)->clock_ns;
}

static inline bool fake_performance_cores(void *data, cpu_set_t *out_cores)
{
    *out_cores = ((Fake *)data)->performance_cores;
    return ((Fake *)data)->has_two_core_types;
}

static inline Fake *fake_new(int counters)
{
    Fake *fake = g_new0(Fake, 1);
    fake->kernel = (EngineKernel){ fake,     fake_open,  fake_close, fake_read,   fake_ioctl,
                                   fake_map, fake_unmap, fake_rdpmc, fake_now_ns, fake_performance_cores };
    fake->counters = counters;
    return fake;
}

static inline void fake_free(Fake *fake)
{
    int leaked = fake->open_fds;
    g_free(fake);
    assert_int_equal(leaked, 0);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fake, fake_free)
