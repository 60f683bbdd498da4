#include "stages/measure/command/time_options.h"

#include "stages/measure/command/sweep.h"

/* Options that set one field of the step, and hooks, which are given once or once for each command. */
static const struct {
    const char *option;
    char letter;
    const char *field, *argument, *help;
} settings[] = {
    { "warmup", 'w', "warmup", "N", "Rounds before the first that counts (1)" },
    { "runs", 'r', "runs", "N", "A fixed number of rounds" },
    { "min-runs", 'm', "min_runs", "N", "Without --runs: the fewest rounds" },
    { "max-runs", 'M', "max_runs", "N", "Without --runs: the most rounds" },
    { "budget", 0, "budget", "TIME", "Without --runs: stop at a verdict or after this long (10s)" },
    { "timeout", 0, "run_timeout", "TIME", "A run that takes longer fails (1h)" },
    { "seed", 0, "seed", "N", "Decides the order within each round" },
    { "shell", 'S', "shell", "WHEN", "auto, always or never; it is always bash" },
    { "input", 0, "stdin", "FILE", "What each run reads" },
    { "output", 0, "stdout", "WHERE", "null, pipe, inherit or a file" },
    { "cpus", 0, "cpus", "LIST", "Pin the runs to these processors" },
    { "page-cache", 0, "page_cache", "STATE", "Make the files that the commands name cold or warm before each run" },
}, hooks[] = {
    { "setup", 's', "setup", "CMD", "Runs before a command's first run" },
    { "prepare", 'p', "prepare", "CMD", "Runs before every run" },
    { "check", 0, "check", "CMD", "Runs after every run, on its output, and must succeed" },
    { "cleanup", 'c', "cleanup", "CMD", "Runs after a command's last run" },
};

/* Those of hyperfine that have no meaning here. */
static const struct {
    const char *option;
    char letter;
    const char *instead;
} replaced[] = {
    { "time-unit", 'u', "figures get the unit that fits them, and --export-json and --export-csv give seconds" },
    { "export-asciidoc", 0, "use --export-markdown or --export-csv" },
    { "export-orgmode", 0, "use --export-markdown or --export-csv" },
    { "conclude", 'C', "use --check, which also runs after every run" },
    { "reference", 0, "give that command first, which makes it the baseline" },
    { "reference-name", 0, "the first --command-name names the baseline" },
    { "sort", 0, "commands keep the order in which they are given" },
};

typedef struct {
    char *replaced[G_N_ELEMENTS(replaced)];
    char *settings[G_N_ELEMENTS(settings)];
    GStrv hooks[G_N_ELEMENTS(hooks)];
    GStrv names, counters, judged, metrics, cached_files;
    GStrv unused; /* only there for --help: take_parameters reads those options */
    char *stride, *style;
    gboolean no_shell, ignore_failure, show_output, estimates;
    Json *sweep;
    GPtrArray *scans; /* three words each */
} Options;

static void options_clear(Options *options)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_free(options->settings[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(replaced); i++)
        g_free(options->replaced[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        g_strfreev(options->hooks[i]);
    GStrv lists[] = { options->names,   options->counters,     options->judged,
                      options->metrics, options->cached_files, options->unused };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
    g_free(options->stride);
    g_free(options->style);
    cJSON_Delete(options->sweep);
    g_ptr_array_unref(options->scans);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

void time_request_clear(TimeRequest *request)
{
    cJSON_Delete(request->step);
    cJSON_Delete(request->parameters);
    for (size_t i = 0; i < EXPORT_FORMATS; i++)
        g_free(request->export_paths[i]);
}

/* GLib reads no option with several arguments, so these two are taken out first. */
static bool take_parameters(Options *options, Cli *cli, GError **error)
{
    g_autoptr(GStrvBuilder) rest = g_strv_builder_new();
    bool ended = false;
    for (char **next = cli->arguments; *next; next++) {
        ended |= text_is(*next, "--");
        bool is_list = text_is(*next, "-L") || text_is(*next, "--parameter-list");
        bool is_scan = text_is(*next, "-P") || text_is(*next, "--parameter-scan");
        if (ended || (!is_list && !is_scan)) {
            g_strv_builder_add(rest, *next);
            continue;
        }
        if (g_strv_length(next) < (is_list ? 3U : 4U))
            return fail_usage(error, "%s takes %s", *next, is_list ? "NAME VALUES" : "NAME FIRST LAST");
        if (is_list && !sweep_add_list(&options->sweep, next[1], next[2], error))
            return false;
        for (int i = 1; is_scan && i <= 3; i++)
            g_ptr_array_add(options->scans, g_strdup(next[i]));
        next += is_list ? 2 : 3;
    }
    g_strfreev(cli->arguments);
    cli->arguments = g_strv_builder_end(rest);
    return true;
}

static bool refuse_meaningless(const Options *options, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(replaced); i++)
        if (options->replaced[i])
            return fail_usage(error, "there is no --%s: %s", replaced[i].option, replaced[i].instead);
    if (options->stride && options->scans->len == 0)
        return fail_usage(error, "--parameter-step-size goes with --parameter-scan");
    /* Output never has colour, and is live only on a terminal. */
    bool is_plain = text_is(options->style, "basic") && !isatty(STDERR_FILENO);
    return !options->style || is_plain || text_is(options->style, "auto") || text_is(options->style, "nocolor") ||
           fail_usage(error, "there is no --style %s: output has no colour, and TERM=dumb stops the live progress",
                      options->style);
}

static bool parse(Options *options, TimeRequest *request, Cli *cli, GError **error)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY, none = G_OPTION_ARG_NONE;
    const GOptionEntry others[] = {
        { "command-name", 'n', 0, many, &options->names, "What to call a command; once for each", "NAME" },
        { "parameter-list", 'L', 0, many, &options->unused, "Time the commands with each value for {VAR}", "VAR A,B" },
        { "parameter-scan", 'P', 0, many, &options->unused, "The same over a range", "VAR FIRST LAST" },
        { "parameter-step-size", 'D', 0, one, &options->stride, "The distance between those values (1)", "N" },
        { "style", 0, G_OPTION_FLAG_HIDDEN, one, &options->style },
        { "no-shell", 'N', 0, none, &options->no_shell, "The same as --shell never" },
        { "ignore-failure", 'i', 0, none, &options->ignore_failure, "Accept every exit code, but no signal" },
        { "show-output", 0, 0, none, &options->show_output, "Print what the runs wrote, afterwards" },
        { "page-cache-file", 0, 0, many, &options->cached_files, "What --page-cache acts on instead", "PATH" },
        { "counters", 'e', 0, many, &options->counters, "Selectors; see `engine list metrics`", "A,B" },
        { "counter-estimates", 0, 0, none, &options->estimates, "Keep scaled counts, labelled as estimates" },
        { "metric", 0, 0, many, &options->metrics, "A figure in each run's output", "NAME:UNIT:lower|higher:PATTERN" },
        { "judge", 0, 0, many, &options->judged, "The metrics that get verdicts (wall)", "A,B" },
        { "export-json", 0, 0, one, &request->export_paths[EXPORT_JSON], "Write the results as JSON", "FILE" },
        { "export-csv", 0, 0, one, &request->export_paths[EXPORT_CSV], "Write them as CSV", "FILE" },
        { "export-markdown", 0, 0, one, &request->export_paths[EXPORT_MARKDOWN], "Write them as a table", "FILE" },
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        GOptionEntry entry = { settings[i].option, settings[i].letter,  0, one, &options->settings[i],
                               settings[i].help,   settings[i].argument };
        g_array_append_val(all, entry);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
        GOptionEntry entry = { hooks[i].option, hooks[i].letter,  0, many, &options->hooks[i],
                               hooks[i].help,   hooks[i].argument };
        g_array_append_val(all, entry);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(replaced); i++) {
        GOptionEntry entry = { replaced[i].option, replaced[i].letter, G_OPTION_FLAG_HIDDEN, one,
                               &options->replaced[i] };
        g_array_append_val(all, entry);
    }
    g_array_append_vals(all, others, G_N_ELEMENTS(others));
    for (char **argument = cli->arguments; *argument; argument++)
        if (!g_utf8_validate(*argument, -1, NULL))
            return fail_usage(error, "'%s' is not UTF-8; in a command, write such bytes as $'\\xff'", *argument);
    if (!take_parameters(options, cli, error) ||
        !cli_parse(cli, &g_array_index(all, GOptionEntry, 0), 1, INT_MAX, error) || !refuse_meaningless(options, error))
        return false;
    if (options->unused)
        return fail_usage(error, "write --parameter-list VAR A,B and --parameter-scan VAR FIRST LAST with spaces");
    for (char **scan = (char **)options->scans->pdata; scan < (char **)options->scans->pdata + options->scans->len;
         scan += 3)
        if (!sweep_add_scan(&options->sweep, scan[0], scan[1], scan[2], options->stride, error))
            return false;
    return true;
}

/* What was given once for all, once for each command, or once for each subject that the parameters make. */
static bool pick(GStrv given, const char *option, const Options *options, guint commands, guint subject,
                 const char **out_text, GError **error)
{
    guint count = given ? g_strv_length(given) : 0;
    *out_text = NULL;
    if (count == 0 || commands == 0)
        return true;
    bool fits = count == 1 || count == commands || count == commands * (guint)json_length(options->sweep);
    bool names_some = given == options->names && count < commands;
    *out_text = given[names_some ? MIN(subject % commands, count) : subject % count];
    return fits || names_some ||
           fail_usage(error, "--%s is given %u times for %s; give it once, or once for each", option, count,
                      format_plural(commands, "command").text);
}

static char *unique_name(const Json *subjects, const char *pattern, const Json *combination, bool was_given)
{
    g_autofree char *filled = sweep_fill(pattern, combination);
    GString *name = g_string_new(filled);
    json_each (parameter, was_given && !json_has(subjects, filled) ? NULL : combination) {
        g_autofree char *placeholder = g_strdup_printf("{%s}", parameter->string);
        if (!strstr(pattern, placeholder))
            g_string_append_printf(name, " (%s = %s)", parameter->string, parameter->valuestring);
    }
    size_t length = name->len;
    for (int copy = 2; json_has(subjects, name->str); copy++)
        g_string_append_printf(g_string_truncate(name, length), " #%d", copy);
    return g_string_free(name, false);
}

static void add_filled(Json *object, const char *key, const char *pattern, const Json *combination)
{
    g_autofree char *text = pattern ? sweep_fill(pattern, combination) : NULL;
    if (text && *text)
        json_add_text(object, key, text);
}

static bool add_subjects(TimeRequest *request, const Options *options, GStrv commands, GError **error)
{
    Json *subjects = json_add_object(request->step, "subjects");
    guint count = g_strv_length(commands), index = 0;
    json_each (combination, options->sweep) {
        for (guint i = 0; i < count; i++, index++) {
            const char *text = NULL;
            if (!commands[i][strspn(commands[i], " \t\n")])
                return fail_usage(error, "command %u is empty", i + 1);
            if (!pick(options->names, "command-name", options, count, index, &text, error))
                return false;
            g_autofree char *name = unique_name(subjects, text ? text : commands[i], combination, text != NULL);
            Json *subject = json_add_object(subjects, name);
            json_add_copy(request->parameters, name, combination);
            add_filled(subject, "run", commands[i], combination);
            for (size_t hook = 0; hook < G_N_ELEMENTS(hooks); hook++) {
                if (!pick(options->hooks[hook], hooks[hook].option, options, count, index, &text, error))
                    return false;
                add_filled(subject, hooks[hook].field, text, combination);
            }
        }
    }
    return true;
}

static void set_field(Json *step, const char *field, const char *text)
{
    cJSON_DeleteItemFromObjectCaseSensitive(step, field);
    json_add_text(step, field, text);
}

static void add_list(Json *step, const char *field, GStrv given, const char *separator)
{
    Json *list = given ? json_add_array(step, field) : NULL;
    for (char **text = given; text && *text; text++) {
        g_auto(GStrv) items = g_strsplit(*text, separator ? separator : ",", separator ? -1 : 1);
        for (char **item = items; *item; item++)
            json_add_text(list, NULL, *item);
    }
}

static bool add_metrics(Json *step, GStrv given, GError **error)
{
    Json *metrics = json_add_object(step, "metrics");
    for (char **text = given; text && *text; text++) {
        g_auto(GStrv) parts = g_strsplit(*text, ":", 4);
        if (g_strv_length(parts) < 4 || json_has(metrics, parts[0]))
            return fail_usage(error, "--metric %s: expected NAME:UNIT:lower|higher:PATTERN, with a new name", *text);
        Json *metric = json_add_object(metrics, parts[0]);
        json_add_text(metric, "unit", parts[1]);
        json_add_text(metric, "better", parts[2]);
        json_add_text(metric, "pattern", parts[3]);
    }
    return true;
}

/* Also the files in dd's if=FILE and in <FILE. Returns how many it names. */
static int add_files_of(const char *command, Json *files)
{
    g_auto(GStrv) words = NULL;
    int named = 0;
    g_autofree char *spaced = g_strdelimit(g_strdup(command), "<|;&()", ' ');
    for (int i = 1; (words || g_shell_parse_argv(spaced, NULL, &words, NULL)) && words[i]; i++) {
        const char *path =
            g_file_test(words[i], G_FILE_TEST_EXISTS) || !strchr(words[i], '=') ? words[i] : strchr(words[i], '=') + 1;
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
            continue;
        named++;
        bool is_new = true;
        json_each (file, files)
            is_new &= !text_is(file->valuestring, path);
        if (is_new)
            json_add_text(files, NULL, path);
    }
    return named;
}

static bool add_named_files(Json *step, GError **error)
{
    Json *files = json_add_array(step, "page_cache_files");
    if (json_has(step, "stdin"))
        json_add_text(files, NULL, json_text(step, "stdin"));
    json_each (subject, json_get(step, "subjects"))
        if (json_has(subject, "run") && add_files_of(json_text(subject, "run"), files) == 0 && !json_has(step, "stdin"))
            return fail_usage(error, "--page-cache: '%s' names no file; say which with --page-cache-file",
                              subject->string);
    return true;
}

/* hyperfine's words for the same things. */
static void translate(Json *step, const Options *options)
{
    if (options->no_shell || text_is(json_text(step, "shell"), "none"))
        set_field(step, "shell", "never");
    else if (text_is(json_text(step, "shell"), "default") || text_is(json_text(step, "shell"), "bash"))
        set_field(step, "shell", "always");
    if (options->show_output || text_is(json_text(step, "stdout"), "inherit"))
        set_field(step, "stdout", "log");
    if (text_is(json_text(step, "stdin"), "null"))
        cJSON_DeleteItemFromObjectCaseSensitive(step, "stdin");
    Json *codes = options->ignore_failure ? json_add_array(step, "exit_codes") : NULL;
    for (int code = 0; codes && code <= UINT8_MAX; code++)
        json_add_format(codes, NULL, "%d", code);
}

bool time_request_read(TimeRequest *request, Cli *cli, GError **error)
{
    g_auto(Options) options = { .sweep = sweep_new(), .scans = g_ptr_array_new_with_free_func(g_free) };
    Json *step = request->step = cJSON_CreateObject();
    request->parameters = cJSON_CreateObject();
    if (!parse(&options, request, cli, error) || !add_subjects(request, &options, cli->arguments, error) ||
        !add_metrics(step, options.metrics, error))
        return false;
    json_add_text(step, "stage", "time");
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (options.settings[i])
            json_add_text(step, settings[i].field, options.settings[i]);
    translate(step, &options);
    add_list(step, "counters", options.counters, ",");
    add_list(step, "judge", options.judged, ",");
    add_list(step, "page_cache_files", options.cached_files, NULL);
    json_add_text(step, "counter_estimates", options.estimates ? "true" : "false");
    bool needs_files = text_is(json_text(step, "page_cache"), "warm") || text_is(json_text(step, "page_cache"), "cold");
    return !needs_files || options.cached_files || add_named_files(step, error);
}
