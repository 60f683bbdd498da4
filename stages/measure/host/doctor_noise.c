#include "stages/measure/host/doctor_checks.h"

#include "engine/base/files.h"
#include "stages/measure/host/host.h"
#include "stages/measure/host/page_cache.h"
#include "stages/measure/host/volume.h"

#include <fnmatch.h>
#include <math.h>

#define CPU_FOLDER "/sys/devices/system/cpu"
#define MAX_STEAL 0.01

enum {
    MAX_SYSTEM_FILE_BYTES = 8 << 20,
    KIB = 1024,
};

/* NULL if the host has no such file. */
static char *read_setting(const char *root, const char *path)
{
    g_autofree char *whole = g_strconcat(root, path, NULL);
    char *text = file_read(whole, MAX_SYSTEM_FILE_BYTES, NULL, NULL);
    return text ? g_strstrip(text) : NULL;
}

static FindingState amiss_if(bool amiss)
{
    return amiss ? FINDING_AMISS : FINDING_FINE;
}

/* A file that says whether something noisy is on. */
typedef struct {
    const char *name;
    const char *path;
    const char *pattern; /* a glob for the file's text when it is */
    const char *when_noisy, *when_quiet, *remedy;
} Toggle;

/* Of neighbours with one name, the first that the host has counts. */
static const Toggle toggles[] = {
    { "virtual machine", "/proc/cpuinfo", "* hypervisor*", "other guests may share its processors, caches and disks",
      "no hypervisor shows itself", "Use a physical machine, or a guest with dedicated processors." },
    { "turbo", CPU_FOLDER "/intel_pstate/no_turbo", "0", "on: the speed follows the temperature", "off",
      "Write 1 to " CPU_FOLDER "/intel_pstate/no_turbo." },
    { "turbo", CPU_FOLDER "/cpufreq/boost", "1", "on: the speed follows the temperature", "off",
      "Write 0 to " CPU_FOLDER "/cpufreq/boost." },
    { "SMT", CPU_FOLDER "/smt/active", "1", "on: two threads share each core", "off",
      "Write off to " CPU_FOLDER "/smt/control, or keep the siblings of a step's `cpus` idle." },
    { "huge pages", "/sys/kernel/mm/transparent_hugepage/enabled", "*[[]always]*",
      "always: whether a process gets them depends on free memory", "only for programs that ask, or never",
      "Write madvise to /sys/kernel/mm/transparent_hugepage/enabled." },
    { "ASLR", "/proc/sys/kernel/randomize_va_space", "[12]", "on: each run has another memory layout", "off",
      "More rounds average it out. `setarch -R engine ...` fixes one layout, which may favour one subject." },
};

static void check_toggles(const char *root, Json *findings)
{
    for (size_t i = 0; i < G_N_ELEMENTS(toggles); i++) {
        const Toggle *toggle = &toggles[i];
        g_autofree char *text = read_setting(root, toggle->path);
        bool has_fallback = i + 1 < G_N_ELEMENTS(toggles) && text_is(toggles[i + 1].name, toggle->name);
        if (json_find(findings, "name", toggle->name) || (!text && has_fallback))
            continue;
        bool noisy = text && fnmatch(toggle->pattern, text, 0) == 0;
        if (text)
            finding_add(findings, toggle->name, amiss_if(noisy), toggle->remedy, "%s",
                        noisy ? toggle->when_noisy : toggle->when_quiet);
        else
            finding_add(findings, toggle->name, FINDING_UNKNOWN, NULL, "this host does not show it");
    }
}

static void check_governors(const char *root, Json *findings)
{
    g_autofree char *folder = g_strconcat(root, CPU_FOLDER "/cpufreq/", NULL);
    g_autoptr(GPtrArray) policies = folder_names(folder);
    g_autoptr(GPtrArray) governors = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < policies->len; i++) {
        g_autofree char *path = g_strconcat(policies->pdata[i], "/scaling_governor", NULL);
        g_autofree char *governor = read_setting(folder, path);
        if (governor && !names_contain(governors, governor))
            g_ptr_array_add(governors, g_steal_pointer(&governor));
    }
    g_autofree char *all = names_join(governors, ", ");
    if (governors->len > 0)
        finding_add(findings, "frequency governor", amiss_if(!text_is(all, "performance")),
                    "`cpupower frequency-set -g performance`.", "%s", all);
    else
        finding_add(findings, "frequency governor", FINDING_UNKNOWN, NULL, "this host does not show it");
}

static void check_core_types(const char *root, Json *findings)
{
    g_autofree char *fast = read_setting(root, "/sys/bus/event_source/devices/cpu_core/cpus");
    if (fast)
        finding_add(findings, "core types", FINDING_AMISS, "Give the step `cpus` of one type.",
                    "two; the performance cores are %s", fast);
}

static void check_clock(const char *root, Json *findings)
{
    static const char *const slow[] = { "hpet", "acpi_pm", "pit", "jiffies", "refined-jiffies", NULL };
    g_autofree char *source = read_setting(root, "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    finding_add(findings, "clock source", source ? amiss_if(g_strv_contains(slow, source)) : FINDING_UNKNOWN,
                "It is slow or coarse. Boot with clocksource=tsc, or see in dmesg why the kernel gave that up.", "%s",
                source ? source : "this host does not show it");
}

static double memory_bytes(const char *meminfo, const char *label)
{
    const char *line = meminfo ? strstr(meminfo, label) : NULL;
    return line ? g_ascii_strtod(line + strlen(label), NULL) * KIB : NAN;
}

static void check_swap(const char *root, Json *findings)
{
    g_autofree char *meminfo = read_setting(root, "/proc/meminfo");
    double total = memory_bytes(meminfo, "SwapTotal:"), used = total - memory_bytes(meminfo, "SwapFree:");
    if (isnan(used))
        finding_add(findings, "swap", FINDING_UNKNOWN, NULL, "this host does not show it");
    else if (total == 0)
        finding_add(findings, "swap", FINDING_FINE, NULL, "none");
    else
        finding_add(findings, "swap", amiss_if(used > 0), "Free some memory, then `swapoff -a`.", "%s of %s in use",
                    format_bytes(used).text, format_bytes(total).text);
}

/* A container sees its own group at the top. "max PERIOD" is no limit. */
static void check_quota(const char *root, Json *findings)
{
    g_autofree char *limit = read_setting(root, "/sys/fs/cgroup/cpu.max");
    char *period = NULL;
    double quota = limit ? g_ascii_strtod(limit, &period) : 0;
    if (quota > 0)
        finding_add(findings, "processor quota", FINDING_AMISS,
                    "Give the container whole processors instead (Docker: --cpuset-cpus, not --cpus).",
                    "all is paused once it has used %.3g processors' worth", quota / g_ascii_strtod(period, NULL));
}

void doctor_check_settings(const char *root, Json *findings)
{
    check_toggles(root, findings);
    check_governors(root, findings);
    check_core_types(root, findings);
    check_clock(root, findings);
    check_swap(root, findings);
    check_quota(root, findings);
}

static void check_figure(Json *findings, const char *name, double value, double limit, bool at_least,
                         ShortText (*format)(double value), const char *remedy)
{
    if (isnan(value))
        finding_add(findings, name, FINDING_UNKNOWN, NULL, "it could not be measured");
    else
        finding_add(findings, name, amiss_if(at_least ? value < limit : value > limit), remedy,
                    "%s; quiet-host asks for at %s %s", format(value).text, at_least ? "least" : "most",
                    format(limit).text);
}

void doctor_check_load(LoadMeter *meter, const Json *policy, Json *findings)
{
    load_meter_await(meter);
    check_figure(findings, "others' load", load_meter_read(meter), json_number(policy, "max_load_per_core"), false,
                 format_percent, "Stop the programs that `top` shows, or wait for them.");
    double steal = load_meter_steal(meter);
    if (isfinite(steal))
        finding_add(findings, "steal", amiss_if(steal > MAX_STEAL), "Use a guest with dedicated processors.",
                    "a hypervisor held back %s of the processors' time", format_percent(steal).text);
    else
        finding_add(findings, "steal", FINDING_UNKNOWN, NULL, "this host does not show it");
}

static ShortText format_rate(double per_second)
{
    return format_short("%s a second", format_count((int64_t)per_second).text);
}

static void check_cold_cache(Json *findings)
{
    static const char block[64 * KIB] = "cold";
    g_autoptr(GError) error = NULL;
    if (!file_write("cold", block, sizeof block, &error))
        finding_add(findings, "cold cache", FINDING_UNKNOWN, NULL, "%s", error->message);
    else if (page_cache_reload("cold"))
        finding_add(findings, "cold cache", FINDING_FINE, NULL, "files can be evicted from the page cache");
    else
        finding_add(findings, "cold cache", FINDING_AMISS, "Give --work a folder on a disk, not on tmpfs or ZFS.",
                    "a file was not seen to leave the page cache");
}

void doctor_check_volume(const Json *policy, Json *capabilities, Json *noise)
{
    const char *kind = volume_kind(".");
    finding_add(noise, "volume", amiss_if(json_bool(policy, "physical_volume") && !text_is(kind, VOLUME_PHYSICAL)),
                "Give --work a folder on a physical disk, or calibrate with the policy shared-host.", "%s", kind);
    g_autoptr(Json) probe = cJSON_CreateObject();
    host_probe_volume(probe);
    check_figure(noise, "flush", json_number(probe, "flush_ns"), json_number(policy, "max_flush"), false,
                 format_duration, "Give --work a folder on a faster disk, or stop what else writes to it.");
    check_figure(noise, "small files", json_number(probe, "small_files_per_second"),
                 json_number(policy, "min_small_files_per_second"), true, format_rate,
                 "Give --work a folder on a local file system that no indexer or virus scanner watches.");
    check_cold_cache(capabilities);
}
