#include "stages/measure/counters/tally.h"

#include "engine/base/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    char text[512];
} FileText;

static const struct {
    const char *path;
    Layer layer;
} files[TALLY_FILES] = {
    [TALLY_FILE_IO_PRESSURE] = { "/proc/pressure/io", LAYER_PRESSURE },
    [TALLY_FILE_MEMORY_PRESSURE] = { "/proc/pressure/memory", LAYER_PRESSURE },
    [TALLY_FILE_CPU_PRESSURE] = { "/proc/pressure/cpu", LAYER_PRESSURE },
    [TALLY_FILE_SCHEDULE] = { "/proc/thread-self/schedstat", LAYER_USAGE },
    [TALLY_FILE_IO] = { "/proc/self/io", LAYER_IO },
};

Layer engine_tally_layer(EngineTally tally)
{
    if (tally < ENGINE_TALLY_WALL)
        return LAYER_PRESSURE;
    if (tally == ENGINE_TALLY_WALL)
        return LAYER_CLOCK;
    return tally < ENGINE_TALLY_READ_CHARS ? LAYER_USAGE : LAYER_IO;
}

void engine_tallies_open(Tallies *tallies, const Event *events, size_t count)
{
    *tallies = (Tallies){ .reads[LAYER_CLOCK] = true };
    for (size_t i = 0; i < count; i++)
        tallies->reads[events[i].layer] |= events[i].is_tally;
    for (int file = 0; file < TALLY_FILES; file++)
        tallies->fds[file] = tallies->reads[files[file].layer] ? open(files[file].path, O_RDONLY | O_CLOEXEC) : -1;
}

static FileText read_text(Tallies *tallies, int fd)
{
    FileText file = { "" };
    ssize_t size = fd < 0 ? -1 : pread(fd, file.text, sizeof file.text - 1, 0);
    tallies->own_reads += fd >= 0;
    tallies->own_bytes += size > 0 ? size : 0;
    return file;
}

/* A reading below 0 is none. */
static void add(Tallies *tallies, EngineTally tally, int sign, int64_t reading)
{
    tallies->totals[tally] += sign * reading;
    tallies->missing[tally] |= reading < 0;
}

static int64_t number_after(const FileText *file, const char *label)
{
    const char *found = strstr(file->text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}

static void read_pressure(Tallies *tallies, int sign)
{
    /* The first line is "some": the time in which at least one task of the host stalled. */
    for (int i = 0; i <= TALLY_FILE_CPU_PRESSURE; i++) {
        FileText file = read_text(tallies, tallies->fds[i]);
        add(tallies, (EngineTally)(ENGINE_TALLY_IO_STALL + i), sign, number_after(&file, "total=") * NS_PER_US);
    }
}

/* "RUNNING WAITING SLICES", or three zeros where the kernel keeps no such figures. */
static int64_t read_wait(Tallies *tallies, int fd)
{
    FileText file = read_text(tallies, fd);
    const char *second = strchr(file.text, ' ');
    char *third = NULL;
    int64_t wait_ns = second ? strtoll(second, &third, 10) : -1;
    return third && strtoll(third, NULL, 10) > 0 ? wait_ns : -1;
}

static void read_usage(Tallies *tallies, int sign)
{
    struct rusage usage;
    for (int i = 0; i < 2; i++) {
        getrusage(i ? RUSAGE_CHILDREN : RUSAGE_SELF, &usage);
        add(tallies, ENGINE_TALLY_USER, sign, timeval_ns(usage.ru_utime));
        add(tallies, ENGINE_TALLY_SYSTEM, sign, timeval_ns(usage.ru_stime));
        add(tallies, ENGINE_TALLY_MINOR_FAULTS, sign, usage.ru_minflt);
        add(tallies, ENGINE_TALLY_MAJOR_FAULTS, sign, usage.ru_majflt);
        add(tallies, ENGINE_TALLY_VOLUNTARY_SWITCHES, sign, usage.ru_nvcsw);
        add(tallies, ENGINE_TALLY_INVOLUNTARY_SWITCHES, sign, usage.ru_nivcsw);
        add(tallies, ENGINE_TALLY_SWITCHES, sign, usage.ru_nvcsw + usage.ru_nivcsw);
    }
    /* Alone this would be up to a tick old; RUSAGE_SELF has brought the thread's time up to date. */
    getrusage(RUSAGE_THREAD, &usage);
    add(tallies, ENGINE_TALLY_THREAD_USER, sign, timeval_ns(usage.ru_utime));
    add(tallies, ENGINE_TALLY_THREAD_SYSTEM, sign, timeval_ns(usage.ru_stime));
    add(tallies, ENGINE_TALLY_QUEUE_WAIT, sign, read_wait(tallies, tallies->fds[TALLY_FILE_SCHEDULE]));
}

static void read_io(Tallies *tallies, int sign)
{
    /* A read shows only in the next one's figures. */
    int64_t own_reads = tallies->own_reads, own_bytes = tallies->own_bytes;
    FileText file = read_text(tallies, tallies->fds[TALLY_FILE_IO]);
    add(tallies, ENGINE_TALLY_READ_CHARS, sign, number_after(&file, "rchar:") - own_bytes);
    add(tallies, ENGINE_TALLY_WRITTEN_CHARS, sign, number_after(&file, "wchar:"));
    add(tallies, ENGINE_TALLY_READ_CALLS, sign, number_after(&file, "syscr:") - own_reads);
    add(tallies, ENGINE_TALLY_WRITE_CALLS, sign, number_after(&file, "syscw:"));
    add(tallies, ENGINE_TALLY_READ_BYTES, sign, number_after(&file, "\nread_bytes:"));
    add(tallies, ENGINE_TALLY_WRITTEN_BYTES, sign, number_after(&file, "\nwrite_bytes:"));
}

void engine_tallies_read(Tallies *tallies, Layer layer, int sign)
{
    if (!tallies->reads[layer])
        return;
    if (layer == LAYER_PRESSURE)
        read_pressure(tallies, sign);
    else if (layer == LAYER_CLOCK)
        add(tallies, ENGINE_TALLY_WALL, sign, monotonic_ns());
    else if (layer == LAYER_USAGE)
        read_usage(tallies, sign);
    else
        read_io(tallies, sign);
}

int64_t engine_tallies_child_wait(Tallies *tallies, pid_t child)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/schedstat", child);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int64_t wait_ns = read_wait(tallies, fd);
    if (fd >= 0)
        close(fd);
    return wait_ns;
}

void engine_tallies_set_wait(Tallies *tallies, int64_t wait_ns)
{
    tallies->totals[ENGINE_TALLY_QUEUE_WAIT] = wait_ns;
    tallies->missing[ENGINE_TALLY_QUEUE_WAIT] = wait_ns < 0;
}

void engine_tallies_set_wall(Tallies *tallies, int64_t wall_ns)
{
    /* The last are cut first: the bracket's own reads are system calls, on whose return a thread may be preempted. */
    static const EngineTally parts[] = { ENGINE_TALLY_THREAD_USER, ENGINE_TALLY_THREAD_SYSTEM,
                                         ENGINE_TALLY_QUEUE_WAIT };
    int64_t left_ns = tallies->totals[ENGINE_TALLY_WALL] = wall_ns;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        int64_t *part_ns = &tallies->totals[parts[i]];
        *part_ns = MIN(*part_ns, left_ns);
        left_ns -= *part_ns;
    }
}

static const char *why_missing(Layer layer)
{
    if (layer == LAYER_PRESSURE)
        return "this kernel gives no pressure figures in /proc/pressure";
    return layer == LAYER_IO ? "this kernel keeps no I/O figures in /proc/self/io"
                             : "this kernel keeps no scheduler figures in /proc/self/schedstat";
}

static uint64_t total_of(const Tallies *tallies, EngineTally tally)
{
    const int64_t *totals = tallies->totals;
    int64_t total = tally != ENGINE_TALLY_OTHER_WAIT
                        ? totals[tally]
                        : totals[ENGINE_TALLY_WALL] - totals[ENGINE_TALLY_THREAD_USER] -
                              totals[ENGINE_TALLY_THREAD_SYSTEM] - totals[ENGINE_TALLY_QUEUE_WAIT];
    return total > 0 ? (uint64_t)total : 0;
}

void engine_tallies_take_costs(Tallies *tallies, Event *events, size_t count)
{
    /* The kernel puts so short a time wholly on one side or the other. */
    uint64_t busy_ns = total_of(tallies, ENGINE_TALLY_USER) + total_of(tallies, ENGINE_TALLY_SYSTEM);
    for (Event *event = events; event < events + count; event++) {
        EngineTally tally = event->tally;
        bool is_busy = tally == ENGINE_TALLY_USER || tally == ENGINE_TALLY_SYSTEM ||
                       tally == ENGINE_TALLY_THREAD_USER || tally == ENGINE_TALLY_THREAD_SYSTEM;
        if (event->is_tally)
            event->cost = is_busy ? busy_ns : 0;
    }
    memset(tallies->totals, 0, sizeof tallies->totals);
}

void engine_tallies_close(Tallies *tallies, Event *events, size_t count)
{
    tallies->missing[ENGINE_TALLY_OTHER_WAIT] = tallies->missing[ENGINE_TALLY_QUEUE_WAIT];
    for (Event *event = events; event < events + count; event++) {
        if (!event->is_tally)
            continue;
        event->outcome = OUTCOME_VALUE;
        event->total = total_of(tallies, event->tally);
        if (tallies->missing[event->tally])
            event_set_absent(event, why_missing(event->layer), 0);
    }
    for (int file = 0; file < TALLY_FILES; file++)
        if (tallies->fds[file] >= 0)
            close(tallies->fds[file]);
}
