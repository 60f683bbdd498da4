#include "stages/measure/launch.h"

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/process.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    KIB = 1024,
    BLOCK_BYTES = 512,
    MAX_STATUS_BYTES = 1 << 20,
};

struct Launcher {
    pid_t pid;
    Fd channel;
};

Launcher *launcher_new(GError **error)
{
    g_autofree char *program = installed_helper("engine-launcher");
    Launcher launcher;
    launcher.pid =
        process_start_helper(program, (char *[]){ program, NULL }, HELPER_IN_OUR_GROUP, &launcher.channel, error);
    return launcher.pid > 0 ? g_memdup2(&launcher, sizeof launcher) : NULL;
}

void launcher_free(Launcher *launcher)
{
    shutdown(launcher->channel, SHUT_RDWR);
    fd_clear(&launcher->channel);
    TEMP_FAILURE_RETRY(waitpid(launcher->pid, NULL, 0));
    g_free(launcher);
}

bool launcher_pin(Launcher *launcher, const cpu_set_t *cpus, GError **error)
{
    cpu_set_t granted;
    return (sched_setaffinity(launcher->pid, sizeof *cpus, cpus) == 0 &&
            sched_getaffinity(launcher->pid, sizeof granted, &granted) == 0 && CPU_EQUAL(cpus, &granted)) ||
           fail(error, "this host does not have, or does not allow, all of those processors");
}

int64_t launcher_memory_floor(const Launcher *launcher)
{
    g_autofree char *status =
        file_read(format_short("/proc/%d/status", launcher->pid).text, MAX_STATUS_BYTES, NULL, NULL);
    const char *line = status ? strstr(status, "VmHWM:") : NULL;
    return line ? g_ascii_strtoll(line + strlen("VmHWM:"), NULL, 10) * KIB : 0;
}

static uint32_t append_texts(GString *message, char *const *texts)
{
    uint32_t count = 0;
    for (; texts[count]; count++)
        g_string_append_len(message, texts[count], (gssize)strlen(texts[count]) + 1);
    return count;
}

static const char *or_nothing(const char *path)
{
    return path ? path : "/dev/null";
}

LaunchTexts launch_texts(const Launch *launch)
{
    return (LaunchTexts){ { launch->program, launch->folder, or_nothing(launch->input_path),
                            or_nothing(launch->output_path), or_nothing(launch->error_path) } };
}

bool launch_read_reply(const Launch *launch, const LaunchReply *reply, Usage *out_usage, GError **error)
{
    if (reply->cause)
        return fail(error, "cannot %s '%s': %s%s", reply->faulty_text == LAUNCH_PROGRAM ? "run" : "open",
                    launch_texts(launch).fixed[reply->faulty_text], g_strerror(reply->cause),
                    reply->cause == ENOEXEC ? "; a script needs a first line such as #!/bin/sh" : "");
    const struct rusage *resources = &reply->resources;
    *out_usage = (Usage){
        .wall_ns = reply->wall_ns,
        .user_ns = timeval_ns(resources->ru_utime),
        .system_ns = timeval_ns(resources->ru_stime),
        .max_rss_bytes = resources->ru_maxrss * KIB,
        .minor_faults = resources->ru_minflt,
        .major_faults = resources->ru_majflt,
        .voluntary_switches = resources->ru_nvcsw,
        .involuntary_switches = resources->ru_nivcsw,
        .read_bytes = resources->ru_inblock * BLOCK_BYTES,
        .written_bytes = resources->ru_oublock * BLOCK_BYTES,
        .status = reply->status,
        .timed_out = reply->timed_out,
        .left_processes = reply->left_processes,
    };
    return true;
}

bool launcher_run(Launcher *launcher, const Launch *launch, Usage *out_usage, GError **error)
{
    LaunchTexts texts = launch_texts(launch);
    LaunchRequest request = { launch->timeout_ns, .append = launch->append, .ends_group = launch->ends_group };
    g_autoptr(GString) message = g_string_set_size(g_string_new(NULL), sizeof request);
    append_texts(message, (char *const *)texts.fixed);
    request.argument_count = append_texts(message, launch->arguments);
    request.variable_count = append_texts(message, launch->environment);
    request.text_bytes = (uint32_t)(message->len - sizeof request);
    memcpy(message->str, &request, sizeof request);

    LaunchReply reply;
    if (!channel_send_bytes(launcher->channel, message->str, message->len) ||
        TEMP_FAILURE_RETRY(recv(launcher->channel, &reply, sizeof reply, MSG_WAITALL)) != sizeof reply)
        return fail(error, "the launcher ended while running '%s'", launch->program);
    return launch_read_reply(launch, &reply, out_usage, error);
}

void usage_add(Usage *sum, const Usage *part)
{
    sum->wall_ns += part->wall_ns;
    sum->user_ns += part->user_ns;
    sum->system_ns += part->system_ns;
    sum->max_rss_bytes = MAX(sum->max_rss_bytes, part->max_rss_bytes);
    sum->minor_faults += part->minor_faults;
    sum->major_faults += part->major_faults;
    sum->voluntary_switches += part->voluntary_switches;
    sum->involuntary_switches += part->involuntary_switches;
    sum->read_bytes += part->read_bytes;
    sum->written_bytes += part->written_bytes;
    sum->status = part->status;
    sum->timed_out |= part->timed_out;
}

ShortText usage_describe_end(const Usage *usage)
{
    if (WIFSTOPPED(usage->status))
        return format_short("it asked for the terminal");
    return usage->timed_out ? format_short("timed out") : process_describe_status(usage->status);
}
