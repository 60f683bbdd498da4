#include "stages/cbst/trace_files.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "stages/cbst/listing.h"

enum {
    MAX_DEPTH = 32,
};

bool is_trace_name(const char *name)
{
    return g_str_has_suffix(name, ".cbt") || g_str_has_suffix(name, ".cbt.zst");
}

/* A copy of a gather has entries that are named by their axes, such as seed=1. */
static bool is_gathered(const char *name)
{
    return identifier_length(name) > 0 && name[identifier_length(name)] == '=' && !strstr(name, ".blob");
}

static void trace_clear(void *data)
{
    ReplayTrace *trace = data;
    g_free(trace->path);
    cJSON_Delete(trace->allowance);
}

GArray *trace_files_new(void)
{
    GArray *traces = g_array_new(false, false, sizeof(ReplayTrace));
    g_array_set_clear_func(traces, trace_clear);
    return traces;
}

/* Leaves `allowance` alone if the folder is not the top of a set. The engine's word comes before the set's own. */
static bool read_allowance(const char *folder, Json **allowance, GError **error)
{
    g_autofree char *checked = g_build_filename(folder, TRACE_SET_FILE, NULL);
    g_autofree char *info = g_build_filename(folder, TRACE_SET_INFO_FILE, NULL);
    const char *paths[] = { checked, info };
    for (size_t i = 0; i < G_N_ELEMENTS(paths) && !json_has(*allowance, "manifest_sha256"); i++) {
        if (access(paths[i], F_OK) != 0)
            continue;
        g_autoptr(Json) set = json_read_file(paths[i], error);
        if (!set)
            return false;
        if (json_has(set, "hash_only")) {
            cJSON_Delete(*allowance);
            *allowance = g_steal_pointer(&set);
        }
    }
    return true;
}

static char *path_in(const char *folder, const char *name)
{
    return text_is(folder, ".") ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

static void add_file(GArray *traces, const char *path, const Json *allowance)
{
    ReplayTrace trace = { g_strdup(path), cJSON_Duplicate(allowance, true) };
    g_array_append_val(traces, trace);
}

/* So that their replays fail, where a set that lost a case would pass on the others. */
static bool add_lost_traces(GArray *traces, const char *folder, GError **error)
{
    g_autofree char *manifest = path_in(folder, TRACE_SET_MANIFEST_FILE);
    if (access(manifest, F_OK) != 0)
        return true;
    g_autoptr(GArray) listing = listing_read(manifest, manifest, error);
    for (guint i = 0; listing && i < listing->len; i++) {
        g_autofree char *path = path_in(folder, g_array_index(listing, Listed, i).path);
        if (is_trace_name(path) && access(path, F_OK) != 0)
            add_file(traces, path, NULL);
    }
    return listing != NULL;
}

static bool add_folder(GArray *traces, const char *folder, const Json *inherited, int depth, GError **error)
{
    if (depth > MAX_DEPTH)
        return fail_usage(error, "%s: more than %d folders deep; do links form a cycle?", folder, MAX_DEPTH);
    if (access(folder, R_OK | X_OK) != 0)
        return fail_errno(error, "%s", folder);
    g_autoptr(Json) allowance = cJSON_Duplicate(inherited, true);
    if (!read_allowance(folder, &allowance, error))
        return false;
    g_autoptr(GPtrArray) names = folder_names(folder);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = path_in(folder, name);
        bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
        if (*name != '.' && is_folder && !add_folder(traces, path, allowance, depth + 1, error))
            return false;
        if (*name != '.' && !is_folder && (is_trace_name(name) || (depth == 0 && is_gathered(name))))
            add_file(traces, path, allowance);
    }
    return add_lost_traces(traces, folder, error);
}

bool trace_files_add(GArray *traces, const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        fail_errno(error, "%s", path);
        error_blame_usage(error);
        return false;
    }
    guint before = traces->len;
    if (!S_ISDIR(status.st_mode))
        add_file(traces, path, NULL);
    else if (!add_folder(traces, path, NULL, 0, error))
        return false;
    return traces->len > before ||
           fail_usage(error, "no file below %s is named *.cbt or *.cbt.zst", text_is(path, ".") ? "the folder" : path);
}

bool trace_files_add_gather(GArray *traces, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) names = folder_names(folder);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = path_in(folder, names->pdata[i]);
        if (!trace_files_add(traces, path, error))
            return false;
    }
    return true;
}
