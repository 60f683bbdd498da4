#include "stages/measure/host/doctor_checks.h"

#include "engine/base/files.h"
#include "stages/measure/counters/counters.h"
#include "stages/measure/counting/counter_catalog.h"
#include "stages/measure/counting/counter_pfm.h"
#include "stages/measure/counting/counting.h"

#define RAW_EVENT "raw:rc0" /* instructions, on Intel and AMD */
#define ONE_SYSCALL "sc:read"
#define GAIN_PERMISSION "Run as root or with CAP_PERFMON, or `sysctl kernel.perf_event_paranoid=1`."

static const char *const usual_events[] = { "instructions",     "cycles",       "branches", "branch-misses",
                                            "cache-references", "cache-misses", NULL };

/* Counts one read of a file. Returns the number of passes that it took, or -1. */
static int count_work(const char *const *selectors, EngineCountMode mode, Sample *sample, GError **error)
{
    g_autoptr(Json) fields = cJSON_CreateObject();
    Json *list = json_add_array(fields, "counters");
    for (; *selectors; selectors++)
        json_add_text(list, NULL, *selectors);
    g_autoptr(Counting) counting = counting_new_in_process(fields, false, error);
    if (!counting)
        return -1;
    EngineCounters *counters = engine_counters_new(counting_plan(counting));
    size_t passes = counters ? engine_counters_passes(counters) : 0;
    for (size_t pass = 0; pass < passes; pass++) {
        engine_counters_open(counters, pass, mode);
        engine_counters_start(counters);
        g_free(file_read("/proc/self/stat", 4096, NULL, NULL));
        engine_counters_stop(counters);
        engine_counters_close(counters);
    }
    g_autofree char *report = counters ? engine_counters_report(counters) : NULL;
    engine_counters_free(counters);
    return counting_take_report(counting, report ? report : "", 1, sample, error) ? (int)passes : -1;
}

/* By the words of the counter engine's reasons. */
static const char *remedy_for(const char *reason)
{
    static const char *const remedies[][2] = {
        { "no hardware counter", "Use a physical machine, or a virtual one whose hypervisor passes the PMU through "
                                 "(QEMU: -cpu host,pmu=on)." },
        { "stays at 0", "Use a physical machine: this hypervisor only pretends to have counters." },
        { "CAP_PERFMON", GAIN_PERMISSION },
        { "container", "Let the container call perf_event_open (Docker: --cap-add PERFMON)." },
        { "neither read nor mount", "Run as root, with CAP_SYS_ADMIN in a container; or mount tracefs there with a "
                                    "gid= that this user has." },
        { "no tracepoint", "Use a kernel built with CONFIG_FTRACE_SYSCALLS." },
        { "/proc/pressure", "Boot with psi=1, on a kernel built with CONFIG_PSI." },
        { "/proc/self/io", "Use a kernel built with CONFIG_TASK_IO_ACCOUNTING." },
        { "schedstat", "Use a kernel built with CONFIG_SCHED_INFO." },
        { "counter", "Stop other users of the counters, and `sysctl kernel.nmi_watchdog=0`." },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++)
        if (strstr(reason, remedies[i][0]))
            return remedies[i][1];
    return "Use a kernel built with CONFIG_PERF_EVENTS that knows this processor.";
}

static void check_metric(Json *findings, const char *name, const Sample *sample, const char *metric, const char *gives)
{
    const char *reason = json_text(sample->absent, metric);
    if (reason)
        finding_add(findings, name, FINDING_AMISS, remedy_for(reason), "%s: %s", metric, reason);
    else
        finding_add(findings, name, FINDING_FINE, NULL, "%s", gives);
}

static void check_scope(Json *findings, const Sample *sample)
{
    const char *scope = json_text(sample->stamps, "scope");
    if (text_is(scope, "user"))
        finding_add(findings, "kernel mode", FINDING_AMISS, GAIN_PERMISSION,
                    "events are counted in user mode only, and cpu-migrations not at all");
    else
        check_metric(findings, "kernel mode", sample, "page-faults", "events are counted in the kernel too");
}

static bool check_hardware(Json *findings, GError **error)
{
    g_auto(Sample) sample = { 0 };
    int passes = count_work(usual_events, ENGINE_COUNT_CALLS, &sample, error);
    if (passes > 0)
        finding_add(findings, "one pass", passes == 1 ? FINDING_FINE : FINDING_AMISS,
                    "`sysctl kernel.nmi_watchdog=0` frees a counter.", "the usual hardware events take %d %s", passes,
                    passes == 1 ? "run" : "runs");
    if (passes == 0)
        check_metric(findings, "rdpmc", &sample, "instructions", "");
    else if (text_is(json_text(sample.stamps, "bracket"), "rdpmc"))
        finding_add(findings, "rdpmc", FINDING_FINE, NULL, "single calls are counted without a system call");
    else
        finding_add(findings, "rdpmc", FINDING_AMISS,
                    "On x86-64, write 1 to /sys/bus/event_source/devices/cpu/rdpmc and avoid a hypervisor that traps "
                    "the instruction.",
                    "it is not allowed or not cheaper, so single calls are counted with read");
    return passes >= 0;
}

static void check_event_names(Json *findings)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *tables = pfm_host_tables(&error);
    if (error)
        finding_add(findings, "event names", FINDING_AMISS, "Install libpfm4 and the engine's workers.", "%s",
                    error->message);
    else if (tables && *tables)
        finding_add(findings, "event names", FINDING_FINE, NULL, "pfm: selectors use libpfm4's table %s", tables);
    else
        finding_add(findings, "event names", FINDING_AMISS, "Install a newer libpfm4, or use raw: selectors.",
                    "libpfm4 has no table for this processor");
}

bool doctor_check_counters(Json *findings, Json *metrics, GError **error)
{
    g_auto(Sample) sample = { 0 };
    if (count_work((const char *const[]){ "all", RAW_EVENT, ONE_SYSCALL, NULL }, ENGINE_COUNT_BATCHES, &sample, error) <
        0)
        return false;
    for (const Counter *counter = counter_catalog; counter->name; counter++)
        json_add_text(metrics, counter->name, json_text(sample.absent, counter->name));
    check_metric(findings, "software events", &sample, "page-faults", "page faults and clocks");
    check_scope(findings, &sample);
    check_metric(findings, "system calls", &sample, ONE_SYSCALL, "sc: selectors");
    check_metric(findings, "I/O calls", &sample, "syscr", "reads and writes, cached or not");
    check_metric(findings, "run-queue wait", &sample, "runq-wait", "time spent waiting for a processor");
    check_metric(findings, "stalls", &sample, "io-stall", "the host's pressure, as context");
    check_metric(findings, "hardware events", &sample, "instructions", "instructions, cycles and the like");
    check_metric(findings, "raw events", &sample, RAW_EVENT, "raw: selectors");
    check_event_names(findings);
    return check_hardware(findings, error);
}
