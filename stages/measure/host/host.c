#include "stages/measure/host/host.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "stages/measure/host/volume.h"
#include "stages/measure/judge/statistics.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>

#define PROBE_FOLDER "probe"

enum {
    PROBE_FILE_BYTES = 4096,
    FLUSHES = 21,
    SMALL_FILES = 1000,
    RUNNER_ID_DIGITS = 16,
    MAX_SYSTEM_FILE_BYTES = 8 << 20,
};

const Field host_fields[] = {
    { "runner", FIELD_TEXT, "A digest of the machine's id and name.", .required = true },
    { "cpu", FIELD_TEXT, "The processor's model.", .required = true, .nullable = true },
    { "cpu_count", FIELD_INT, "The processors that the engine may use.", .required = true },
    { "memory_bytes", FIELD_INT, "All its memory.", .required = true },
    { "kernel", FIELD_TEXT, "Its release and architecture.", .required = true },
    { "volume", FIELD_TEXT, "The type and id of the work folder's file system.", .required = true },
    { "volume_kind", FIELD_TEXT, "What lies under that: '" VOLUME_PHYSICAL "', 'virtual disk' and so on.",
      .required = true },
    { 0 },
};

/* The machine id is meant to stay private, and clones of one image share it. */
static void add_runner(Json *host, const struct utsname *system)
{
    g_autofree char *machine = file_read("/etc/machine-id", MAX_SYSTEM_FILE_BYTES, NULL, NULL);
    g_autofree char *names = g_strconcat("engine runner\n", system->nodename, "\n", machine, NULL);
    Digest digest = digest_of_text(names);
    json_add_format(host, "runner", "%.*s", RUNNER_ID_DIGITS, digest_hex(&digest).text);
}

static char *read_cpu_model(void)
{
    g_autofree char *text = file_read("/proc/cpuinfo", MAX_SYSTEM_FILE_BYTES, NULL, NULL);
    const char *line = text ? strstr(text, "model name") : NULL, *value = line ? strchr(line, ':') : NULL;
    return value ? g_strstrip(g_strndup(value + 1, strcspn(value + 1, "\n"))) : NULL;
}

Json *host_describe(void)
{
    struct utsname system = { 0 };
    struct sysinfo memory = { 0 };
    uname(&system);
    sysinfo(&memory);
    g_autofree char *cpu = read_cpu_model();
    Json *host = cJSON_CreateObject();
    add_runner(host, &system);
    json_add_text(host, "cpu", cpu);
    json_add_int(host, "cpu_count", parallel_cores());
    json_add_int(host, "memory_bytes", (int64_t)memory.totalram * memory.mem_unit);
    json_add_format(host, "kernel", "%s %s", system.release, system.machine);
    json_add_text(host, "volume", volume_id(".").text);
    json_add_text(host, "volume_kind", volume_kind("."));
    return host;
}

static const char block[PROBE_FILE_BYTES] = "probe";

/* On Linux, fsync also empties the drive's own cache. */
static bool time_flushes(double *out_median_ns, GError **error)
{
    double times_ns[FLUSHES];
    g_auto(Fd) fd = open(PROBE_FOLDER "/flushed", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (size_t i = 0; i < FLUSHES; i++) {
        int64_t start_ns = monotonic_ns();
        if (fd < 0 || !fd_write_all(fd, block, sizeof block) || fsync(fd) < 0)
            return fail_errno(error, "flushing a file");
        times_ns[i] = (double)(monotonic_ns() - start_ns);
    }
    *out_median_ns = stats_median((Values){ times_ns, FLUSHES });
    return true;
}

static bool time_small_files(double *out_per_second, GError **error)
{
    int64_t start_ns = monotonic_ns();
    for (int i = 0; i < SMALL_FILES; i++) {
        g_auto(Fd) fd = open(format_short(PROBE_FOLDER "/%d", i).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0 || !fd_write_all(fd, block, sizeof block))
            return fail_errno(error, "making small files");
    }
    *out_per_second = round(SMALL_FILES * 1e9 / (double)(monotonic_ns() - start_ns));
    return true;
}

void host_probe_volume(Json *probe)
{
    double flush_ns = NAN, files_per_second = NAN;
    g_autoptr(GError) error = NULL;
    if (!folder_make(PROBE_FOLDER, &error) || !time_flushes(&flush_ns, &error) ||
        !time_small_files(&files_per_second, &error))
        json_add_text(probe, "problem", error->message);
    path_remove(PROBE_FOLDER, NULL);
    json_add_number(probe, "flush_ns", flush_ns);
    json_add_number(probe, "small_files_per_second", files_per_second);
}
