#include "engine/slurm/client.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <signal.h>

enum {
    LISTED_PARTS = 4,
};

bool slurm_check_installed(GError **error)
{
    for (const char *const *name = (const char *const[]){ "sbatch", "squeue", "scancel", NULL }; *name; name++) {
        g_autofree char *path = g_find_program_in_path(*name);
        if (!path)
            return fail_usage(error, "--executor slurm: '%s' is not on PATH; run this on a host that submits jobs",
                              *name);
    }
    return true;
}

/* These variables act as options, and would hide jobs or change what is submitted. Others, such as SBATCH_ACCOUNT, are
 * a site's defaults. */
static GStrv client_environment(void)
{
    static const char *const prefixes[] = { "SQUEUE_",          "SCANCEL_",        "SBATCH_WAIT=",
                                            "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SBATCH_GET_USER_ENV" };
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = environ; *variable; variable++) {
        bool unwanted = false;
        for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
            unwanted |= g_str_has_prefix(*variable, prefixes[i]);
        if (!unwanted)
            g_strv_builder_add(kept, *variable);
    }
    return g_strv_builder_end(kept);
}

static void unblock_signals(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns what it printed. */
static char *call(char **arguments, GError **error)
{
    g_auto(GStrv) environment = client_environment();
    g_autofree char *printed = NULL, *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, arguments, environment, G_SPAWN_SEARCH_PATH, unblock_signals, NULL, &printed, &complaint,
                      &status, error))
        return NULL;
    if (status == 0)
        return g_steal_pointer(&printed);
    g_strdelimit(g_strstrip(complaint), "\n", ' ');
    fail(error, "%s%s", *complaint ? complaint : arguments[0], *complaint ? "" : " failed");
    return NULL;
}

static void add_format(GPtrArray *arguments, const char *option, const char *value)
{
    g_ptr_array_add(arguments, g_strconcat(option, value, NULL));
}

char *slurm_submit(const char *name, const Json *options, const char *node, int count, const char *folder,
                   const char *script, GError **error)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    add_format(arguments, "sbatch", "");
    json_each (option, options)
        add_format(arguments, option->valuestring, "");
    /* Slurm would run a requeued job again under its old id, unknown to us. */
    for (const char *const *fixed =
             (const char *const[]){ "--parsable", "--no-requeue", "--export=NONE", "--nodes=1", "--ntasks=1", NULL };
         *fixed; fixed++)
        add_format(arguments, *fixed, "");
    add_format(arguments, "--job-name=", name);
    add_format(arguments, "--chdir=", "/");
    g_autoptr(GString) log = g_string_new(folder);
    g_string_replace(log, "%", "%%", 0);
    add_format(arguments, "--output=", g_string_append(log, count > 1 ? "/%A_%a.log" : "/%j.log")->str);
    if (node)
        add_format(arguments, "--nodelist=", node);
    if (count > 1)
        add_format(arguments, "--array=0-", format_short("%d", count - 1).text);
    add_format(arguments, script, "");
    g_ptr_array_add(arguments, NULL);
    char *id = call((char **)arguments->pdata, error);
    if (id)
        id[strcspn(id, ";\n")] = '\0';
    return id;
}

static Fate fate_of(const char *state)
{
    if (text_is(state, "PENDING"))
        return FATE_PENDING;
    if (text_is(state, "COMPLETED"))
        return FATE_COMPLETED;
    if (g_strv_contains((const char *const[]){ "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", NULL }, state))
        return FATE_DISRUPTED;
    static const char *const failed[] = { "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE", NULL };
    return g_strv_contains(failed, state) ? FATE_FAILED : FATE_RUNNING;
}

static void job_clear(void *job)
{
    g_strfreev(((SlurmJob *)job)->parts);
}

static ShortText user_option(void)
{
    return format_short("--user=%u", (unsigned)getuid());
}

GArray *slurm_list(const GPtrArray *names, GError **error)
{
    g_autofree char *joined = names_join(names, ",");
    g_autofree char *by_name = g_strconcat("--name=", joined, NULL);
    ShortText user = user_option();
    /* Without --all, a hidden partition hides its jobs too. */
    g_autofree char *printed = call((char *[]){ "squeue", "--noheader", "--array", "--all", "--states=all", user.text,
                                                by_name, "--format=%j|%i|%T|%r", NULL },
                                    error);
    if (!printed)
        return NULL;
    GArray *jobs = g_array_new(false, false, sizeof(SlurmJob));
    g_array_set_clear_func(jobs, job_clear);
    g_auto(GStrv) lines = g_strsplit(printed, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, "|", LISTED_PARTS);
        if (g_strv_length(parts) < LISTED_PARTS)
            continue;
        SlurmJob job = { parts[0], parts[1], parts[2], parts[3], fate_of(parts[2]) };
        job.parts = g_steal_pointer(&parts);
        g_array_append_val(jobs, job);
    }
    return jobs;
}

bool slurm_cancel(const char *name, bool only_pending, GError **error)
{
    g_autofree char *by_name = g_strconcat("--name=", name, NULL);
    ShortText user = user_option();
    g_autofree char *printed =
        call((char *[]){ "scancel", user.text, by_name, only_pending ? "--state=PENDING" : NULL, NULL }, error);
    return printed != NULL;
}

bool slurm_reason_is_final(const char *reason)
{
    static const char *const patterns[] = {
        "PartitionConfig", "Partition*Limit", "BadConstraints",  "Invalid*",   "*NotAllowed",
        "*Max*PerJob*",    "*Max*PerNode*",   "*NeverSatisfied", "MaxMemPer*", "launch*failed*",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], reason))
            return true;
    return false;
}

bool slurm_reason_is_absent_node(const char *reason)
{
    return g_pattern_match_simple("ReqNodeNotAvail*UnavailableNodes:?*", reason);
}

bool slurm_error_is_passing(const GError *error)
{
    return strstr(error->message, "Unable to contact") || strstr(error->message, "timed out") ||
           strstr(error->message, "temporarily");
}
