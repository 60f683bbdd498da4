/* Times one process. A small static helper starts it, so that neither this process's memory nor its threads show in
 * the figures: a child inherits its parent's peak memory, and forking a large heap takes time. */
#pragma once

#include "engine/base/text.h"
#include "stages/measure/launcher/protocol.h"

#include <sched.h>

typedef struct {
    const char *program; /* a path; nothing is searched */
    char *const *arguments;
    char *const *environment;
    const char *folder;
    /* Files for its standard streams, opened before the clock starts; NULL is /dev/null. */
    const char *input_path, *output_path, *error_path;
    bool append;        /* to the output and error files, instead of emptying them */
    bool ends_group;    /* what it leaves in its process group gets a second to end, untimed, and is then killed */
    int64_t timeout_ns; /* then its process group is killed; 0 for none */
} Launch;

typedef struct {
    int64_t wall_ns;
    int64_t user_ns, system_ns;
    int64_t max_rss_bytes;
    int64_t minor_faults, major_faults;
    int64_t voluntary_switches, involuntary_switches;
    int64_t read_bytes, written_bytes; /* from and to storage, not the page cache */
    int status;                        /* as wait() gives it */
    bool timed_out;
    bool left_processes; /* only known with ends_group */
} Usage;

/* One Launcher belongs to one thread. */
typedef struct Launcher Launcher;

Launcher *launcher_new(GError **error);
void launcher_free(Launcher *launcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launcher, launcher_free)

/* Confines all that it starts from now on to these processors. Fails unless it gets every one of them. */
bool launcher_pin(Launcher *launcher, const cpu_set_t *cpus, GError **error);
/* The launcher's own peak memory. A child's figure that is no higher means only "at most". */
int64_t launcher_memory_floor(const Launcher *launcher);

/* Fails only if the process could not be started; how it ended is in `out_usage`. */
bool launcher_run(Launcher *launcher, const Launch *launch, Usage *out_usage, GError **error);

/* For whoever runs a launch by launcher/supervision.h. */
typedef struct {
    const char *fixed[LAUNCH_FIXED_TEXTS + 1];
} LaunchTexts;

LaunchTexts launch_texts(const Launch *launch);
bool launch_read_reply(const Launch *launch, const LaunchReply *reply, Usage *out_usage, GError **error);

/* For a run that is several processes: adds the times and counts, and keeps the largest memory and the last status. */
void usage_add(Usage *sum, const Usage *part);
/* "exit status 1", "killed by SIGSEGV" or "timed out". */
ShortText usage_describe_end(const Usage *usage);
