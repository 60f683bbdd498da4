#include "stages/measure/load.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <math.h>
#include <sys/prctl.h>

enum {
    MAX_STAT_BYTES = 8 << 20,
    KERNEL_THREAD_FLAG = 0x00200000,
    /* Positions in /proc/PID/stat, counted from the one after the state. */
    STAT_PARENT = 0,
    STAT_FLAGS = 5,
    STAT_FIRST_TIME = 10, /* user, system, and the same of the children waited for */
    STAT_NUMBERS = 14,
    /* Positions in the first line of /proc/stat. */
    CPU_IDLE = 3,
    CPU_IOWAIT = 4,
    CPU_NUMBERS = 5,
};

typedef struct {
    int pid, parent;
    bool of_kernel;
    int64_t ticks;
} Process;

typedef struct {
    int64_t at_ns;
    int cpus; /* 0 if unknown */
    int64_t idle_ticks;
    GHashTable *processes; /* by id */
} Reading;

struct LoadMeter {
    Reading opened;
};

static void scan_numbers(const char *text, int64_t *out_numbers, int count)
{
    for (int i = 0; i < count; i++)
        out_numbers[i] = g_ascii_strtoll(text, (char **)&text, 10);
}

static Process *read_process(const char *pid)
{
    g_autofree char *line =
        g_ascii_isdigit(*pid) ? file_read(format_short("/proc/%s/stat", pid).text, MAX_STAT_BYTES, NULL, NULL) : NULL;
    const char *name_end = line ? strrchr(line, ')') : NULL;
    if (!name_end || strlen(name_end) < strlen(") S "))
        return NULL;
    int64_t numbers[STAT_NUMBERS];
    scan_numbers(name_end + strlen(") S "), numbers, STAT_NUMBERS);
    Process process = { (int)g_ascii_strtoll(pid, NULL, 10), (int)numbers[STAT_PARENT],
                        numbers[STAT_FLAGS] & KERNEL_THREAD_FLAG };
    for (int i = STAT_FIRST_TIME; i < STAT_NUMBERS; i++)
        process.ticks += numbers[i];
    return g_memdup2(&process, sizeof process);
}

/* Idle time is exact on a kernel without a regular tick, while busy time is only sampled. */
static Reading take_reading(void)
{
    Reading reading = { monotonic_ns(), .processes = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, g_free) };
    g_autofree char *text = file_read("/proc/stat", MAX_STAT_BYTES, NULL, NULL);
    if (!text || !g_str_has_prefix(text, "cpu "))
        return reading;
    int64_t numbers[CPU_NUMBERS];
    scan_numbers(text + strlen("cpu "), numbers, CPU_NUMBERS);
    reading.idle_ticks = numbers[CPU_IDLE] + numbers[CPU_IOWAIT];
    for (const char *line = text; (line = strstr(line + 1, "\ncpu"));)
        reading.cpus++;
    g_autoptr(GPtrArray) names = folder_names("/proc");
    for (guint i = 0; i < names->len; i++) {
        Process *process = read_process(names->pdata[i]);
        if (process)
            g_hash_table_replace(reading.processes, &process->pid, process);
    }
    return reading;
}

static bool is_own(const Reading *reading, const Process *process, int self)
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
        const Process *process = value, *same = g_hash_table_lookup(other->processes, &process->pid);
        if (process->of_kernel ? same && same->of_kernel && process->parent != 0 : is_own(reading, process, self))
            ticks += process->ticks;
    }
    return ticks;
}

LoadMeter *load_meter_new(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    LoadMeter *meter = g_new(LoadMeter, 1);
    meter->opened = take_reading();
    return meter;
}

void load_meter_free(LoadMeter *meter)
{
    g_hash_table_unref(meter->opened.processes);
    g_free(meter);
}

int64_t load_meter_window_ns(const LoadMeter *meter)
{
    return monotonic_ns() - meter->opened.at_ns;
}

double load_meter_read(LoadMeter *meter)
{
    Reading before = meter->opened, now = take_reading();
    int64_t window_ns = now.at_ns - before.at_ns;
    int64_t accounted = now.idle_ticks - before.idle_ticks + own_ticks(&now, &before) - own_ticks(&before, &now);
    double all_ticks = (double)window_ns / NS_PER_SECOND * (double)sysconf(_SC_CLK_TCK) * now.cpus;
    g_hash_table_unref(before.processes);
    meter->opened = now;
    if (window_ns < LOAD_LEAST_WINDOW_NS || now.cpus == 0 || now.cpus != before.cpus)
        return NAN;
    return round(fmin(fmax(1 - (double)accounted / all_ticks, 0), 1) * 1000) / 1000;
}
