#include "engine/slurm/profile.h"

#include "engine/base/clock.h"
#include "engine/manifest/bind.h"
#include "engine/manifest/yaml_file.h"

#include <math.h>

#define RESOURCE_FIELDS                                                                                                \
    { "partition", FIELD_TEXT, "The partition." }, { "account", FIELD_TEXT, "The account to charge." },                \
        { "qos", FIELD_TEXT, "The quality of service." },                                                              \
        { "constraint", FIELD_TEXT, "The features that a node must have." },                                           \
        { "time", FIELD_DURATION, "The time limit of a job, rounded up to minutes." },                                 \
        { "memory", FIELD_BYTES, "The memory of a job. A measured step gets all of its node's by default." },          \
        { "cpus", FIELD_INT, "The processors of a step that can use all and names no `threads` (1).", .min = 1 },      \
    {                                                                                                                  \
        "options", FIELD_LIST, "Further options of sbatch.", .element = &option_field                                  \
    }

static const Field option_field = { "option", FIELD_TEXT };
static const Field resource_fields[] = { RESOURCE_FIELDS, { 0 } };

const Field profile_fields[] = {
    { "version", FIELD_INT, "The format.", .fallback = "1", .min = 1, .max = 1 },
    RESOURCE_FIELDS,
    { "measured", FIELD_OBJECT, "What differs for time and calibrate steps.", .fields = resource_fields },
    { "steps", FIELD_MAP, "What differs for the steps of that name.",
      .element = &(const Field){ "step", FIELD_OBJECT, .fields = resource_fields } },
    { "jobs", FIELD_INT, "Jobs at once, unless -j is given.", .fallback = "100", .min = 1, .max = 1000 },
    { "pack", FIELD_DURATION, "A job starts further steps until it has run this long.", .fallback = "1m" },
    { "retries", FIELD_INT, "How often a step is tried again after node failure or preemption.", .fallback = "3" },
    { "patience", FIELD_DURATION, "How long a file may take to show on another host.", .fallback = "90s" },
    { "max_pending", FIELD_DURATION, "How long steps may wait while none of their jobs starts.", .fallback = "24h" },
    { "scratch", FIELD_TEXT, "An absolute path on the nodes, below which steps run; by default the work folder." },
    { 0 },
};

Json *profile_read(const char *path, GError **error)
{
    const char *chosen = path ? path : g_getenv(PROFILE_VARIABLE);
    g_autoptr(NodePool) pool = node_pool_new();
    const Node *empty = node_new(pool, NODE_MAP, (Where){ node_pool_origin(pool, "profile", "/") }, NULL);
    const Node *root = chosen && *chosen ? yaml_file_read(pool, chosen, chosen, error) : empty;
    if (root && root->blank)
        root = empty;
    if (!root || !bind_check_keys(root, "a profile", (const Field *const[]){ profile_fields, NULL }, error))
        return NULL;
    g_auto(Binder) binder;
    binder_init(&binder, (Scope){ pool, .project = "/", .vars = empty });
    g_autoptr(Json) profile = bind_members(&binder, profile_fields, root, error);
    if (json_has(profile, "scratch") && *json_text(profile, "scratch") != '/') {
        fail_expected(error, node_get(root, "scratch"), "scratch", "an absolute path");
        return NULL;
    }
    return g_steal_pointer(&profile);
}

/* `layers` runs from the most particular, and may hold NULLs. */
static const Json *choose(const Json *const layers[3], const char *name)
{
    for (int i = 0; i < 3; i++)
        if (json_has(layers[i], name))
            return json_get(layers[i], name);
    return NULL;
}

Json *profile_options(const Json *profile, const char *step, bool measured, int threads)
{
    const Json *layers[] = { json_get(json_get(profile, "steps"), step),
                             measured ? json_get(profile, "measured") : NULL, profile };
    Json *options = cJSON_CreateArray();
    json_add_all(options, choose(layers, "options"));
    for (const char *const *name = (const char *const[]){ "partition", "account", "qos", "constraint", NULL }; *name;
         name++)
        if (choose(layers, *name))
            json_add_format(options, NULL, "--%s=%s", *name, choose(layers, *name)->valuestring);
    const Json *time = choose(layers, "time"), *cpus = choose(layers, "cpus");
    if (time)
        json_add_format(options, NULL, "--time=%.0f", fmax(1, ceil(time->valuedouble / (60.0 * NS_PER_SECOND))));
    const Json *memory = choose((const Json *const[]){ layers[0], layers[1], measured ? NULL : profile }, "memory");
    if (memory || measured)
        json_add_format(options, NULL, "--mem=%.0fM", memory ? ceil(memory->valuedouble / (1 << 20)) : 0);
    if (measured)
        json_add_text(options, NULL, "--exclusive");
    else
        json_add_format(options, NULL, "--cpus-per-task=%d", threads > 0 ? threads : cpus ? cpus->valueint : 1);
    return options;
}
