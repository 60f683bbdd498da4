#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/cli/direct.h"
#include "stages/cbst/catalog.h"
#include "stages/cbst/policy.h"
#include "stages/cbst/replay/field_set.h"
#include "stages/cbst/replay/plugin.h"
#include "stages/cbst/replay_kind.h"
#include "stages/cbst/report.h"
#include "stages/cbst/show.h"
#include "stages/cbst/trace_files.h"

typedef struct {
    char *store, *policy, *fields, *read, *call_timeout, *shrink, *shrunk;
    GStrv includes;
    int jobs;
    gboolean show;
} Options;

static void options_clear(Options *options)
{
    g_free(options->store);
    g_free(options->policy);
    g_free(options->fields);
    g_free(options->read);
    g_free(options->call_timeout);
    g_free(options->shrink);
    g_free(options->shrunk);
    g_strfreev(options->includes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static const char *given_or_default(const char *given, const char *field)
{
    return given ? given : field_find(kind_replay_cbst.fields, field)->fallback;
}

static bool add_entry(Json *fields, const char *field, const char *name, char *const *includes, GError **error)
{
    const Section *section = field_find(kind_replay_cbst.fields, field)->section;
    Json *entry = cbst_catalog_entry(section, name, includes, error);
    return entry && json_add(fields, field, entry);
}

/* The kind's fields, as a manifest would have bound them. */
static bool bind_options(const Options *options, Json *fields, GError **error)
{
    const char *read = given_or_default(options->read, "read");
    int64_t timeout_ns, shrink_ns;
    if (options->jobs < 1)
        return fail_usage(error, "-j takes a number from 1");
    if (!g_strv_contains(field_find(kind_replay_cbst.fields, "read")->choices, read))
        return fail_usage(error, "--read takes auto, all or touched, not '%s'", read);
    if (!parse_duration(given_or_default(options->call_timeout, "call_timeout"), &timeout_ns) || timeout_ns <= 0)
        return fail_usage(error, "--call-timeout takes a duration such as 30s, not '%s'", options->call_timeout);
    if (!parse_duration(given_or_default(options->shrink, "shrink"), &shrink_ns))
        return fail_usage(error, "--shrink takes a duration such as 30s, or 0s, not '%s'", options->shrink);
    json_add_int(fields, "shrink", shrink_ns);
    /* The kind would take a path that ends in /cpu, and leads to no file, for the shipped store. */
    g_autofree char *library = options->store ? store_find(options->store, error) : NULL;
    if (options->store && !library)
        return false;
    if (options->store)
        json_add_text(fields, "store", options->store);
    json_add_text(fields, "read", read);
    json_add_int(fields, "call_timeout", timeout_ns);
    return (!options->policy || add_entry(fields, "policy", options->policy, options->includes, error)) &&
           add_entry(fields, "fields", options->fields ? options->fields : CBST_DEFAULT_FIELD_SET, options->includes,
                     error);
}

static Json *replay_here(const Json *fields, const GArray *traces, const Options *options, GError **error)
{
    g_autoptr(Json) resolved = replay_cbst_resolve(fields, error);
    ReplayRequest request = { fields, resolved, .traces = traces, .jobs = options->jobs,
                              .shrunk_folder = options->shrunk ? options->shrunk : "shrunk" };
    return resolved ? replay_cbst_run(&request, error) : NULL;
}

/* As a manifest would write it: every scalar is text. */
static void add_written(Json *parent, const char *key, const Json *bound)
{
    if (cJSON_IsObject(bound) || cJSON_IsArray(bound)) {
        Json *copy = (cJSON_IsObject(bound) ? json_add_object : json_add_array)(parent, key);
        json_each (item, bound)
            add_written(copy, item->string, item);
        return;
    }
    g_autofree char *printed = json_print(bound, JSON_LINE);
    json_add_text(parent, key, cJSON_IsString(bound) ? bound->valuestring : printed);
}

static bool is_only_trace_in(const char *folder, const char *path)
{
    g_autoptr(GArray) found = trace_files_new();
    if (!trace_files_add(found, folder, NULL) || found->len != 1)
        return false;
    g_autofree char *only = g_canonicalize_filename(g_array_index(found, ReplayTrace, 0).path, NULL);
    g_autofree char *given = g_canonicalize_filename(path, NULL);
    return text_is(only, given);
}

/* A step's input is one file or one folder, so a trace with a side file comes with its folder. */
static bool add_input(Json *inputs, const char *path, GError **error)
{
    g_autofree char *side = trace_find_side_path(path);
    bool has_side = !g_file_test(path, G_FILE_TEST_IS_DIR) && access(side, F_OK) == 0;
    g_autofree char *source = has_side ? g_path_get_dirname(path) : g_strdup(path);
    if (has_side && !is_only_trace_in(source, path))
        return fail_usage(
            error, "with --results, %s has a side file, so it must be the only *.cbt or *.cbt.zst below its folder",
            path);
    json_add_format(inputs, inputs->child ? format_short("traces_%d", json_length(inputs) + 1).text : "traces", "%s%s",
                    *source == '/' ? "" : "./", source);
    return true;
}

/* NULL without an error if the step failed, which has then been told. */
static Json *replay_in_campaign(Cli *cli, const Options *options, const Json *fields, GError **error)
{
    if (options->shrunk) {
        fail_usage(error, "with --results, shrunk traces go into the campaign; leave out --shrunk");
        return NULL;
    }
    g_autoptr(Json) step = cJSON_CreateObject();
    json_add_text(step, "stage", kind_replay_cbst.stage->name);
    json_add_text(step, "kind", kind_replay_cbst.name);
    json_add_format(step, "threads", "%d", options->jobs);
    json_add_text(step, "call_timeout", given_or_default(options->call_timeout, "call_timeout"));
    json_add_text(step, "shrink", given_or_default(options->shrink, "shrink"));
    json_each (field, fields)
        if (!json_has(step, field->string))
            add_written(step, field->string, field);
    Json *inputs = json_add_object(step, "inputs");
    for (char **path = cli->arguments; *path; path++)
        if (!add_input(inputs, *path, error))
            return NULL;
    g_auto(Direct) direct = { 0 };
    if (!direct_run(&direct, cli, step, error) || !direct.finished.files)
        return NULL;
    return json_read_file(json_text(direct.finished.files, "report"), error);
}

static void print_report(Cli *cli, const Json *report)
{
    if (!json_bool(report, "passed"))
        cli->exit_code = EXIT_FAILED;
    if (cli->json) {
        cli_print_json(report);
        return;
    }
    g_autoptr(View) view = view_new();
    cbst_report_present(report, cli->results_given ? verb_replay.name : NULL, view);
    cli_print_view(view);
}

static bool show_traces(const Cli *cli, const GArray *traces, GError **error)
{
    if (cli->json || cli->results_given)
        return fail_usage(error, "--show only prints text; leave out --json and --results");
    for (guint i = 0; i < traces->len; i++)
        if (!show_trace(g_array_index(traces, ReplayTrace, i).path, error))
            return false;
    return true;
}

static bool run_replay(Cli *cli, GError **error)
{
    g_auto(Options) options = { .jobs = parallel_cores() };
    const GOptionEntry entries[] = {
        { "store", 0, 0, G_OPTION_ARG_FILENAME, &options.store, "model (the default), cpu, cuda, or a plug-in's path",
          "STORE" },
        { "policy", 0, 0, G_OPTION_ARG_FILENAME, &options.policy, "The store's policy (the one of each trace)",
          "NAME" },
        { "fields", 0, 0, G_OPTION_ARG_FILENAME, &options.fields,
          "What is compared: semantic, offsets or exact (exact)", "NAME" },
        { "include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.includes, "More policies and field sets",
          "FILE.yaml" },
        { "read", 0, 0, G_OPTION_ARG_FILENAME, &options.read,
          "How much of a tree is read after each op: all, touched, or touched for the model alone (auto)", "HOW" },
        { "call-timeout", 0, 0, G_OPTION_ARG_FILENAME, &options.call_timeout,
          "How long one call of the store may take (30s)", "DURATION" },
        { "shrink", 0, 0, G_OPTION_ARG_FILENAME, &options.shrink, "How long to spend on making divergences small (30s)",
          "DURATION" },
        { "shrunk", 0, 0, G_OPTION_ARG_FILENAME, &options.shrunk, "Where those small traces go (shrunk)", "DIR" },
        { "show", 0, 0, G_OPTION_ARG_NONE, &options.show, "Print the operations of the traces instead" },
        { "jobs", 'j', 0, G_OPTION_ARG_INT, &options.jobs, "Traces at a time (the cores)", "N" },
        { 0 },
    };
    g_autoptr(Json) fields = cJSON_CreateObject();
    if (!cli_parse(cli, entries, 1, INT_MAX, error) || !bind_options(&options, fields, error))
        return false;
    g_autoptr(GArray) traces = trace_files_new();
    for (char **path = cli->arguments; *path; path++)
        if (!trace_files_add(traces, *path, error))
            return false;
    if (options.show)
        return show_traces(cli, traces, error);
    g_autoptr(Json) report = cli->results_given ? replay_in_campaign(cli, &options, fields, error)
                                                : replay_here(fields, traces, &options, error);
    if (report)
        print_report(cli, report);
    return !*error;
}

const Verb verb_replay = { "replay", "TRACE...", "Replay CBST traces on a store, and compare after every operation.",
                           run_replay };
