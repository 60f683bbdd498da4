#include "stages/measure/counting/counter_catalog.h"

#include "engine/base/text.h"

#include <linux/perf_event.h>

#define HARDWARE(event) COUNTER_PERF, PERF_COUNT_HW_##event, PERF_TYPE_HARDWARE
#define SOFTWARE(event) COUNTER_PERF, PERF_COUNT_SW_##event, PERF_TYPE_SOFTWARE
#define CACHE(cache, operation, result)                                                                                \
    COUNTER_PERF,                                                                                                      \
        PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                                        \
            PERF_COUNT_HW_CACHE_RESULT_##result << 16,                                                                 \
        PERF_TYPE_HW_CACHE
#define TALLY(tally) COUNTER_TALLY, ENGINE_TALLY_##tally

/* Where events do not fit together, those that a glob meets first are counted first. */
const Counter counter_catalog[] = {
    { "instructions", "instr", "count", "exact", "Instructions retired.", HARDWARE(INSTRUCTIONS) },
    { "cycles", "cpu-cycles", "count", "variable", "Processor cycles.", HARDWARE(CPU_CYCLES) },
    { "ipc", NULL, "per cycle", "variable", "Instructions over cycles.", COUNTER_RATIO,
      .parts = { "instructions", "cycles" }, .higher_is_better = true },
    { "branches", "branch-instructions", "count", "exact", "Branches retired.", HARDWARE(BRANCH_INSTRUCTIONS) },
    { "branch-misses", "br-miss", "count", "variable", "Branches mispredicted.", HARDWARE(BRANCH_MISSES) },
    { "cache-references", NULL, "count", "advisory", "Accesses to the last-level cache, as a rule.",
      HARDWARE(CACHE_REFERENCES) },
    { "cache-misses", "cache-miss", "count", "advisory", "Misses among those.", HARDWARE(CACHE_MISSES) },
    { "ref-cycles", NULL, "count", "variable", "Cycles at the nominal frequency.", HARDWARE(REF_CPU_CYCLES) },
    { "bus-cycles", NULL, "count", "variable", "Bus cycles.", HARDWARE(BUS_CYCLES) },
    { "stalled-cycles-frontend", "idle-cycles-frontend", "count", "advisory", "Cycles that issued nothing.",
      HARDWARE(STALLED_CYCLES_FRONTEND) },
    { "stalled-cycles-backend", "idle-cycles-backend", "count", "advisory", "Cycles that retired nothing.",
      HARDWARE(STALLED_CYCLES_BACKEND) },
    { "L1-dcache-loads", NULL, "count", "advisory", "Loads from the first data cache.", CACHE(L1D, READ, ACCESS) },
    { "L1-dcache-load-misses", NULL, "count", "advisory", "Loads that missed it.", CACHE(L1D, READ, MISS) },
    { "L1-dcache-stores", NULL, "count", "advisory", "Stores to it.", CACHE(L1D, WRITE, ACCESS) },
    { "L1-icache-load-misses", NULL, "count", "advisory", "Misses in the first instruction cache.",
      CACHE(L1I, READ, MISS) },
    { "LLC-loads", NULL, "count", "advisory", "Loads from the last-level cache.", CACHE(LL, READ, ACCESS) },
    { "LLC-load-misses", NULL, "count", "advisory", "Loads that missed it.", CACHE(LL, READ, MISS) },
    { "LLC-stores", NULL, "count", "advisory", "Stores to it.", CACHE(LL, WRITE, ACCESS) },
    { "LLC-store-misses", NULL, "count", "advisory", "Stores that missed it.", CACHE(LL, WRITE, MISS) },
    { "dTLB-loads", NULL, "count", "advisory", "Loads that looked in the data TLB.", CACHE(DTLB, READ, ACCESS) },
    { "dTLB-load-misses", NULL, "count", "advisory", "Loads that missed it.", CACHE(DTLB, READ, MISS) },
    { "iTLB-load-misses", NULL, "count", "advisory", "Misses in the instruction TLB.", CACHE(ITLB, READ, MISS) },

    { "task-clock", NULL, "ns", "variable", "Time on a processor.", SOFTWARE(TASK_CLOCK) },
    { "cpu-clock", NULL, "ns", "variable", "The same, by each processor's own clock.", SOFTWARE(CPU_CLOCK) },
    { "page-faults", "faults", "count", "exact", "Page faults.", SOFTWARE(PAGE_FAULTS) },
    { "minor-faults", NULL, "count", "exact", "Page faults served from memory.", SOFTWARE(PAGE_FAULTS_MIN) },
    { "major-faults", NULL, "count", "exact", "Page faults that waited for storage.", SOFTWARE(PAGE_FAULTS_MAJ) },
    { "cpu-migrations", "migrations", "count", "variable", "Moves to another processor.", SOFTWARE(CPU_MIGRATIONS) },
    { "syscalls", NULL, "count", "exact", "System calls.", COUNTER_TRACEPOINT, .tracepoint = "raw_syscalls/sys_enter" },

    { "user", NULL, "ns", "variable", "Time in user mode; the kernel samples the split.", TALLY(USER) },
    { "system", NULL, "ns", "variable", "Time in the kernel; the kernel samples the split.", TALLY(SYSTEM) },
    { "minflt", NULL, "count", "exact", "Minor page faults, from rusage.", TALLY(MINOR_FAULTS) },
    { "majflt", NULL, "count", "exact", "Major page faults, from rusage.", TALLY(MAJOR_FAULTS) },
    { "vol-cs", NULL, "count", "variable", "Times it gave up the processor.", TALLY(VOLUNTARY_SWITCHES) },
    { "invol-cs", NULL, "count", "variable", "Times it was made to.", TALLY(INVOLUNTARY_SWITCHES) },
    /* The perf event of this name needs a privilege, and without it reads 0. */
    { "context-switches", "cs", "count", "variable", "The sum of those two.", TALLY(SWITCHES) },
    { "rd-bytes", NULL, "bytes", "variable", "Read from storage.", TALLY(READ_BYTES) },
    { "wr-bytes", NULL, "bytes", "variable", "Written to storage, or left for it to write.", TALLY(WRITTEN_BYTES) },
    { "rchar", NULL, "bytes", "exact", "Got from read calls, cached or not.", TALLY(READ_CHARS) },
    { "wchar", NULL, "bytes", "exact", "Passed to write calls.", TALLY(WRITTEN_CHARS) },
    { "syscr", NULL, "count", "exact", "Read calls.", TALLY(READ_CALLS) },
    { "syscw", NULL, "count", "exact", "Write calls.", TALLY(WRITE_CALLS) },
    { "cache-hit", NULL, "%", "advisory", "The part of rchar that needed no storage.", COUNTER_SHORTFALL,
      .parts = { "rd-bytes", "rchar" }, .higher_is_better = true },

    { "thread-user", NULL, "ns", "variable", "The calling thread's time in user mode; not for commands.",
      TALLY(THREAD_USER) },
    { "thread-system", NULL, "ns", "variable", "Its time in the kernel; not for commands.", TALLY(THREAD_SYSTEM) },
    { "runq-wait", NULL, "ns", "advisory", "Time that it, or a command's first thread, waited for a processor.",
      TALLY(QUEUE_WAIT) },
    { "other-wait", NULL, "ns", "advisory", "Wall time less those three; not for commands.", TALLY(OTHER_WAIT) },
    { "io-stall", NULL, "ns", "advisory", "Time in which any task of the host waited for I/O; context only.",
      TALLY(IO_STALL) },
    { "memory-stall", NULL, "ns", "advisory", "The same for memory.", TALLY(MEMORY_STALL) },
    { "cpu-stall", NULL, "ns", "advisory", "The same for a processor.", TALLY(CPU_STALL) },
    { 0 },
};

const Counter counter_of_raw = { "raw:rHEX", NULL, "count", "variable", "A hardware event by its number." };
const Counter counter_of_pfm = { "pfm:NAME", NULL, "count", "variable", "A hardware event by its name in libpfm4." };
const Counter counter_of_syscall = {
    "sc:NAME", NULL, "count", "exact", "Calls of one system call.", COUNTER_TRACEPOINT
};

const Counter *counter_find(const char *name)
{
    for (const Counter *counter = counter_catalog; counter->name; counter++)
        if (text_is(counter->name, name) || text_is(counter->alias, name))
            return counter;
    return NULL;
}

Metric counter_metric(const Counter *counter, const char *name)
{
    return (Metric){ name, counter->unit, counter->higher_is_better ? "higher" : "lower",
                     text_is(counter->stability, "advisory") ? "diagnostic" : "quantitative", counter->stability };
}

static void add_row(Json *rows, Metric metric, const char *alias, const char *help)
{
    Json *row = json_add_object(rows, NULL);
    json_add_text(row, "name", metric.name);
    json_add_text(row, "alias", alias);
    json_add_text(row, "unit", metric.unit);
    json_add_text(row, "class", metric.class);
    json_add_text(row, "stability", metric.stability);
    json_add_text(row, "description", help);
}

static void add_counter_row(Json *rows, const Counter *counter)
{
    add_row(rows, counter_metric(counter, counter->name), counter->alias, counter->help);
}

void counter_catalog_list(Json *rows)
{
    add_row(rows, standard_metrics[METRIC_WALL], NULL, "Elapsed time.");
    add_row(rows, standard_metrics[METRIC_CPU], NULL, "User and system time together.");
    add_row(rows, standard_metrics[METRIC_MAX_RSS], NULL, "Peak memory of the largest process.");
    for (const Counter *counter = counter_catalog; counter->name; counter++)
        add_counter_row(rows, counter);
    add_counter_row(rows, &counter_of_raw);
    add_counter_row(rows, &counter_of_pfm);
    add_counter_row(rows, &counter_of_syscall);
}
