#include "stages/measure/host/load.h"

#include "engine/base/files.h"
#include "engine/base/process.h"

#include <math.h>
#include <sys/prctl.h>

enum {
    MAX_STAT_BYTES = 8 << 20,
    /* Positions in the first line of /proc/stat. */
    CPU_IDLE = 3,
    CPU_IOWAIT = 4,
    CPU_STEAL = 7, /* the last that is not part of another */
};

typedef struct {
    int64_t at_ns;
    int cpus; /* 0 if unknown */
    int64_t idle_ticks, stolen_ticks, all_ticks;
    GArray *entries;
    GHashTable *processes; /* those, by id */
} Reading;

struct LoadMeter {
    Reading opened;
    double steal;
};

static void reading_clear(Reading *reading)
{
    g_hash_table_unref(reading->processes);
    g_clear_pointer(&reading->entries, g_array_unref);
}

/* Idle time is exact on a kernel without a regular tick, while busy time is only sampled. */
static Reading take_reading(void)
{
    Reading reading = { monotonic_ns(), .processes = g_hash_table_new(g_int_hash, g_int_equal) };
    g_autofree char *text = file_read("/proc/stat", MAX_STAT_BYTES, NULL, NULL);
    if (!text || !g_str_has_prefix(text, "cpu "))
        return reading;
    int64_t numbers[CPU_STEAL + 1];
    char *at = text + strlen("cpu ");
    for (int i = 0; i <= CPU_STEAL; i++)
        reading.all_ticks += numbers[i] = g_ascii_strtoll(at, &at, 10);
    reading.idle_ticks = numbers[CPU_IDLE] + numbers[CPU_IOWAIT];
    reading.stolen_ticks = numbers[CPU_STEAL];
    for (const char *line = text; (line = strstr(line + 1, "\ncpu"));)
        reading.cpus++;
    reading.entries = process_list();
    for (guint i = 0; i < reading.entries->len; i++) {
        ProcessEntry *entry = &g_array_index(reading.entries, ProcessEntry, i);
        g_hash_table_replace(reading.processes, &entry->pid, entry);
    }
    return reading;
}

static bool is_own(const Reading *reading, const ProcessEntry *process, int self)
{
    for (guint steps = g_hash_table_size(reading->processes); process && steps > 0; steps--) {
        if (process->pid == self)
            return true;
        process = g_hash_table_lookup(reading->processes, &process->parent);
    }
    return false;
}

/* A descendant that has ended lives on in its parent's count. A kernel thread does not, so only those that both
 * readings have are counted. */
static int64_t own_ticks(const Reading *reading, const Reading *other)
{
    int64_t ticks = 0;
    int self = getpid();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, reading->processes);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const ProcessEntry *process = value, *same = g_hash_table_lookup(other->processes, &process->pid);
        if (process->of_kernel ? same && same->of_kernel && process->parent != 0 : is_own(reading, process, self))
            ticks += process->ticks;
    }
    return ticks;
}

LoadMeter *load_meter_new(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    LoadMeter *meter = g_new(LoadMeter, 1);
    *meter = (LoadMeter){ take_reading(), NAN };
    return meter;
}

void load_meter_free(LoadMeter *meter)
{
    reading_clear(&meter->opened);
    g_free(meter);
}

int64_t load_meter_window_ns(const LoadMeter *meter)
{
    return monotonic_ns() - meter->opened.at_ns;
}

void load_meter_await(const LoadMeter *meter)
{
    for (int64_t left_ns; (left_ns = LOAD_LEAST_WINDOW_NS - load_meter_window_ns(meter)) > 0;)
        g_usleep((gulong)(left_ns / 1000 + 1));
}

double load_meter_steal(const LoadMeter *meter)
{
    return meter->steal;
}

double load_meter_read(LoadMeter *meter)
{
    Reading before = meter->opened, now = take_reading();
    int64_t window_ns = now.at_ns - before.at_ns;
    int64_t accounted = now.idle_ticks - before.idle_ticks + own_ticks(&now, &before) - own_ticks(&before, &now);
    double all_ticks = (double)window_ns / NS_PER_SECOND * (double)sysconf(_SC_CLK_TCK) * now.cpus;
    reading_clear(&before);
    *meter = (LoadMeter){ now, (double)(now.stolen_ticks - before.stolen_ticks) /
                                   (double)(now.all_ticks - before.all_ticks) };
    if (window_ns < LOAD_LEAST_WINDOW_NS || now.cpus == 0 || now.cpus != before.cpus)
        return NAN;
    return round(fmin(fmax(1 - (double)accounted / all_ticks, 0), 1) * 1000) / 1000;
}
