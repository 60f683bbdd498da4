#include "stages/measure/counters/group.h"

#include "engine/base/clock.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A shorter slice has been seen to scale to several times the truth. */
#define LEAST_SCALED_NS NS_PER_MS

enum {
    TIMED_READS = 8,
};

static Reach reach_of(Bracket bracket)
{
    if (bracket == BRACKET_EXEC)
        return REACH_EXEC;
    return bracket == BRACKET_RDPMC ? REACH_THREAD : REACH_TREE; /* an inherited event cannot be mapped */
}

void engine_group_open(Group *group, Bracket bracket)
{
    size_t wanted = group->count;
    group->bracket = bracket;
    group->fds = calloc(wanted + 1, sizeof *group->fds);
    group->count = 0;
    for (size_t i = 0; i < wanted; i++) {
        Event *event = group->events[i];
        int fd = group->fds
                     ? engine_event_open(event, group->kernel, 0, group->count ? group->fds[0] : -1, reach_of(bracket))
                     : -1;
        if (fd < 0) {
            engine_event_refused(event, errno);
            continue;
        }
        group->events[group->count] = event;
        group->fds[group->count++] = fd;
    }
    group->tasks = group->count > 0;
}

/* Members go first: without their leader each would become a group, and want a counter. */
static void close_fds(const Group *group, const int *fds, size_t count)
{
    while (count > 0)
        group->kernel->close(group->kernel->data, fds[--count]);
}

bool engine_group_attach(Group *group, pid_t thread)
{
    if (!group->count)
        return true;
    int *grown = reallocarray(group->fds, (group->tasks + 1) * group->count, sizeof *grown);
    if (!grown)
        return false;
    group->fds = grown;
    int *fds = grown + group->tasks * group->count;
    for (size_t i = 0; i < group->count; i++) {
        fds[i] = engine_event_open(group->events[i], group->kernel, thread, i ? fds[0] : -1, REACH_TREE);
        /* Half the descriptors are left for the body, however many threads there are. */
        if (fds[i] < 0 || fds[i] > getdtablesize() / 2) {
            bool ended = fds[i] < 0 && errno == ESRCH;
            close_fds(group, fds, i + (fds[i] >= 0));
            return ended;
        }
    }
    group->tasks++;
    return true;
}

static void control(Group *group, unsigned long request)
{
    for (size_t task = 0; task < group->tasks; task++)
        group->broken |= group->kernel->ioctl(group->kernel->data, group->fds[task * group->count], request) < 0;
}

static size_t reading_size(const Group *group)
{
    return offsetof(Reading, values) + group->count * sizeof(uint64_t);
}

static void accumulate(const Group *group, Reading *sum, const Reading *part, int64_t sign)
{
    sum->enabled_ns += (uint64_t)sign * part->enabled_ns;
    sum->running_ns += (uint64_t)sign * part->running_ns;
    for (size_t i = 0; i < group->count; i++)
        sum->values[i] += (uint64_t)sign * part->values[i];
}

static void read_fds(Group *group, Reading *out_reading)
{
    size_t size = reading_size(group);
    memset(out_reading, 0, size);
    for (size_t task = 0; task < group->tasks; task++) {
        Reading part;
        if (group->kernel->read(group->kernel->data, group->fds[task * group->count], &part, size) == (ssize_t)size &&
            part.count == group->count)
            accumulate(group, out_reading, &part, 1);
        else
            group->broken = true;
    }
}

/* As linux/perf_event.h describes it. False where the instruction could fault. */
static bool read_page(const Group *group, size_t member, Reading *out_reading)
{
    const volatile struct perf_event_mmap_page *page = group->pages[member];
    uint32_t lock;
    do {
        lock = page->lock;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        out_reading->enabled_ns = page->time_enabled;
        out_reading->running_ns = page->time_running;
        uint32_t index = page->index, spare_bits = 64 - page->pmc_width;
        uint64_t offset = (uint64_t)page->offset;
        if (!page->cap_user_rdpmc || index == 0 || spare_bits >= 64)
            return false;
        uint64_t raw = group->kernel->rdpmc(group->kernel->data, index - 1);
        out_reading->values[member] = offset + (uint64_t)((int64_t)(raw << spare_bits) >> spare_bits);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
    } while (page->lock != lock);
    return true;
}

static bool read_pages(const Group *group, Reading *out_reading)
{
    for (size_t i = 0; i < group->count; i++)
        if (!read_page(group, i, out_reading))
            return false;
    return true;
}

static void read_edge(Group *group, Reading *out_reading)
{
    if (group->bracket != BRACKET_RDPMC || !read_pages(group, out_reading))
        read_fds(group, out_reading);
}

static int64_t fastest_edge_ns(Group *group, Bracket bracket)
{
    int64_t fastest_ns = INT64_MAX;
    group->bracket = bracket;
    for (int i = 0; i < TIMED_READS; i++) {
        int64_t start_ns = group->kernel->now_ns(group->kernel->data);
        read_edge(group, &group->last);
        int64_t spent_ns = group->kernel->now_ns(group->kernel->data) - start_ns;
        fastest_ns = spent_ns < fastest_ns ? spent_ns : fastest_ns;
    }
    return fastest_ns;
}

/* A hypervisor may trap the instruction, which then costs more than a system call. */
static bool rdpmc_pays(Group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (!(group->pages[i] = group->kernel->map(group->kernel->data, group->fds[i])))
            return false;
    control(group, PERF_EVENT_IOC_ENABLE);
    if (!read_pages(group, &group->last))
        return false;
    int64_t read_ns = fastest_edge_ns(group, BRACKET_READ);
    return fastest_edge_ns(group, BRACKET_RDPMC) < read_ns;
}

void engine_group_open_cheapest(Group *group)
{
    if (group->kernel->rdpmc) {
        engine_group_open(group, BRACKET_RDPMC);
        if (rdpmc_pays(group))
            return;
        engine_group_close(group);
    }
    engine_group_open(group, BRACKET_READ);
}

void engine_group_arm(Group *group)
{
    if (group->bracket == BRACKET_READ || group->bracket == BRACKET_RDPMC)
        control(group, PERF_EVENT_IOC_ENABLE);
}

void engine_group_start(Group *group)
{
    if (group->bracket == BRACKET_IOCTL)
        control(group, PERF_EVENT_IOC_ENABLE);
    else if (group->bracket != BRACKET_EXEC)
        read_edge(group, &group->first);
}

static void add_bracket(Group *group)
{
    accumulate(group, &group->total, &group->last, 1);
    accumulate(group, &group->total, &group->first, -1);
}

static uint64_t off_ns(const Reading *reading)
{
    return reading->enabled_ns - reading->running_ns;
}

void engine_group_stop(Group *group)
{
    if (group->bracket == BRACKET_IOCTL)
        control(group, PERF_EVENT_IOC_DISABLE);
    if (group->bracket == BRACKET_IOCTL || group->bracket == BRACKET_EXEC)
        return;
    read_edge(group, &group->last);
    group->brackets++;
    if (group->bracket == BRACKET_RDPMC && off_ns(&group->last) != off_ns(&group->first))
        group->discarded++;
    else
        add_bracket(group);
}

/* The brackets that were kept are exact, and their mean stands for a few that were not. A page's times stand still
 * while the group keeps its counters, so the reading's are only there to say how it went. */
static void stand_in_for_discarded(const Group *group, Reading *reading)
{
    double kept = (double)(group->brackets - group->discarded), all = (double)group->brackets;
    bool enough = kept >= LEAST_RUNNING_SHARE * all;
    reading->enabled_ns = group->brackets;
    reading->running_ns = group->brackets - (enough ? 0 : group->discarded);
    for (size_t i = 0; enough && group->discarded && i < group->count; i++)
        reading->values[i] = (uint64_t)((double)reading->values[i] * all / kept);
}

const Reading *engine_group_take(Group *group)
{
    /* Differences, since a reset would keep the counts of children that have ended. */
    if (group->bracket == BRACKET_IOCTL || group->bracket == BRACKET_EXEC) {
        read_fds(group, &group->last);
        add_bracket(group);
        group->first = group->last;
    }
    group->last = group->total;
    if (group->bracket == BRACKET_RDPMC)
        stand_in_for_discarded(group, &group->last);
    memset(&group->total, 0, sizeof group->total);
    group->brackets = group->discarded = 0;
    return group->broken ? NULL : &group->last;
}

static const char *why_unusable(const Reading *reading, bool estimates)
{
    if (!reading)
        return "the kernel did not give its count";
    if (!reading->enabled_ns)
        return "it was never started";
    if (!reading->running_ns)
        return "it never got a counter: all were taken, or it ran on another type of core";
    if (reading->running_ns >= reading->enabled_ns)
        return NULL;
    if (!estimates)
        return "it had a counter only part of the time (counter_estimates keeps a scaled value)";
    return reading->running_ns < LEAST_SCALED_NS ? "it had a counter for under 1 ms, too little to scale" : NULL;
}

void engine_group_judge(Group *group, bool estimates)
{
    const Reading *reading = engine_group_take(group);
    const char *reason = why_unusable(reading, estimates);
    for (size_t i = 0; i < group->count; i++) {
        Event *event = group->events[i];
        if (reason) {
            event_set_absent(event, reason, 0);
        } else if (reading->running_ns >= reading->enabled_ns) {
            event->outcome = OUTCOME_VALUE;
            event->total = reading->values[i];
        } else {
            event->outcome = OUTCOME_ESTIMATE;
            event->total =
                (uint64_t)((double)reading->values[i] * (double)reading->enabled_ns / (double)reading->running_ns);
        }
    }
}

void engine_group_close(Group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->pages[i])
            group->kernel->unmap(group->kernel->data, group->pages[i]);
    memset(group->pages, 0, sizeof group->pages);
    close_fds(group, group->fds, group->tasks * group->count);
    free(group->fds);
    group->fds = NULL;
    group->tasks = 0;
    group->broken = false;
}
