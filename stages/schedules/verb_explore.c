#include "stages/schedules/verbs.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/cli/direct.h"
#include "stages/schedules/explore_fields.h"
#include "stages/schedules/kinds.h"
#include "stages/schedules/search_report.h"

enum {
    MAX_OPTIONS = 32,
};

typedef struct {
    GOptionEntry entries[MAX_OPTIONS];
    gboolean switches[MAX_OPTIONS]; /* these two by field */
    GStrv texts[MAX_OPTIONS];
    GStringChunk *names;
    char *schedule, *near, *under, *folder;
    int workers;
} Options;

static void options_clear(Options *options)
{
    for (int i = 0; i < MAX_OPTIONS; i++)
        g_strfreev(options->texts[i]);
    g_string_chunk_free(options->names);
    g_free(options->schedule);
    g_free(options->near);
    g_free(options->under);
    g_free(options->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool is_on_by_default(const Field *field)
{
    return text_is(field->fallback, "true");
}

static GOptionEntry field_option(Options *options, size_t index)
{
    const Field *field = &explore_fields[index];
    g_autofree char *name =
        g_strdelimit(g_strconcat(is_on_by_default(field) ? "no-" : "", field->name, NULL), "_", '-');
    const char *kept_name = g_string_chunk_insert(options->names, name);
    if (field->type == FIELD_BOOL) {
        g_autofree char *help = is_on_by_default(field)
                                    ? g_strdup_printf("Do not %c%s", g_ascii_tolower(*field->help), field->help + 1)
                                    : g_strdup(field->help);
        return (GOptionEntry){
            kept_name, 0, 0, G_OPTION_ARG_NONE, &options->switches[index], g_string_chunk_insert(options->names, help)
        };
    }
    g_autofree char *help =
        field->fallback ? g_strdup_printf("%s (%s)", field->help, field->fallback) : g_strdup(field->help);
    g_autofree char *value = field->choices ? g_strjoinv("|", (char **)field->choices)
                                            : g_strdup(field->type == FIELD_INT        ? "N"
                                                       : field->type == FIELD_DURATION ? "TIME"
                                                                                       : "PATTERN");
    return (GOptionEntry){ kept_name,
                           0,
                           0,
                           G_OPTION_ARG_FILENAME_ARRAY,
                           &options->texts[index],
                           g_string_chunk_insert(options->names, help),
                           g_string_chunk_insert(options->names, value) };
}

static void options_init(Options *options)
{
    *options = (Options){ .names = g_string_chunk_new(1024), .workers = parallel_cores() };
    const GOptionEntry own[] = {
        { "schedule", 0, 0, G_OPTION_ARG_FILENAME, &options->schedule, "Replay this schedule.", "FILE" },
        { "under", 0, 0, G_OPTION_ARG_FILENAME, &options->under, "Replay it under a debugger: --under 'gdb --args'",
          "COMMAND" },
        { "near", 0, 0, G_OPTION_ARG_FILENAME, &options->near, "Sample the schedules near this one.", "FILE" },
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->folder, "Where failing schedules go. (WORK/schedules)",
          "DIR" },
        { "jobs", 'j', 0, G_OPTION_ARG_INT, &options->workers, "Processes that sample. (one for each core)", "N" },
    };
    size_t count = 0;
    for (; explore_fields[count].name; count++)
        options->entries[count] = field_option(options, count);
    g_assert(count + G_N_ELEMENTS(own) < MAX_OPTIONS);
    memcpy(options->entries + count, own, sizeof own);
}

/* As a manifest would hold them. */
static Json *written_fields(const Options *options)
{
    Json *written = cJSON_CreateObject();
    for (size_t i = 0; explore_fields[i].name; i++) {
        const Field *field = &explore_fields[i];
        GStrv texts = options->texts[i];
        if (options->switches[i])
            json_add_text(written, field->name, is_on_by_default(field) ? "false" : "true");
        else if (texts && field->type == FIELD_LIST)
            json_add(written, field->name,
                     cJSON_CreateStringArray((const char *const *)texts, (int)g_strv_length(texts)));
        else if (texts)
            json_add_text(written, field->name, texts[g_strv_length(texts) - 1]);
    }
    return written;
}

static bool check_options(const Options *options, const Json *written, GError **error)
{
    if (options->workers < 1)
        return fail_usage(error, "--jobs takes a whole number from 1");
    if ((options->schedule != NULL) + (options->near != NULL) + json_has(written, "strategy") > 1)
        return fail_usage(error, "give only one of --strategy, --schedule and --near");
    return !options->under || options->schedule || fail_usage(error, "--under needs a --schedule to replay");
}

static void show_progress(uint64_t schedules, void *unused)
{
    fprintf(stderr, "\r%s schedules\033[K\r", format_count((int64_t)schedules).text);
}

static char *shell_word(const char *text)
{
    return g_regex_match_simple("^[\\w./+-]+\\z", text, G_REGEX_RAW, 0) ? g_strdup(text) : g_shell_quote(text);
}

static void print_result(const Json *result, const char *program)
{
    json_each (failure, json_get(result, "failures")) {
        g_autofree char *schedule = shell_word(json_text(failure, "schedule")), *command = shell_word(program);
        g_autofree char *line = g_strdup_printf("%sReplay: engine explore --schedule %s -- %s\n",
                                                json_text(failure, "trace"), schedule, command);
        g_autofree char *printable = text_printable(line);
        puts(printable);
    }
    g_autofree char *summary = explore_summary(result);
    puts(summary);
}

static bool debug(const Exploration *exploration, const char *command, GError **error)
{
    g_auto(GStrv) words = NULL;
    if (g_shell_parse_argv(command, NULL, &words, error))
        return explore_under(exploration, (const char *const *)words, error);
    error_blame_usage(error);
    return fail_prefix(error, "--under");
}

static Json *step_for(const Exploration *exploration, const Json *written)
{
    bool replays = exploration->schedule && !exploration->near;
    const Kind *kind = replays ? &kind_replay_schedule : &kind_generate_schedules;
    Json *step = cJSON_CreateObject();
    json_add_text(step, "stage", kind->stage->name);
    json_add_text(step, "kind", kind->name);
    json_add_format(step, "threads", "%d", exploration->workers);
    json_add_all(step, replays ? NULL : written);
    const char *const *arguments = exploration->arguments;
    if (arguments)
        json_add(step, "arguments", cJSON_CreateStringArray(arguments, (int)g_strv_length((GStrv)arguments)));
    Json *inputs = json_add_object(step, "inputs");
    g_autofree char *program = g_canonicalize_filename(exploration->program, NULL);
    json_add_text(inputs, "program", program);
    g_autofree char *schedule = exploration->schedule ? g_canonicalize_filename(exploration->schedule, NULL) : NULL;
    if (schedule)
        json_add_text(inputs, replays ? "schedules" : "near", schedule);
    return step;
}

/* Puts a failure's schedule where it would lie without a campaign. `from` is the step's folder of them, if it has one.
 */
static bool place_schedule(const Exploration *exploration, const char *from, Json *failure, GError **error)
{
    const char *name = json_text(failure, "schedule");
    g_autofree char *source = from ? g_build_filename(from, name, NULL) : NULL;
    g_autofree char *path = from ? g_build_filename(exploration->folder, name, NULL) : g_strdup(exploration->schedule);
    g_autoptr(Json) schedule = from ? json_read_file(source, error) : NULL;
    cJSON_ReplaceItemInObjectCaseSensitive(failure, "schedule", cJSON_CreateString(path));
    return !from || (schedule && folder_make(exploration->folder, error) && json_write_file(path, schedule, error));
}

/* NULL without an error if the step failed, which has then been told. */
static Json *explore_in_campaign(Cli *cli, const Exploration *exploration, const Json *written, GError **error)
{
    g_autoptr(Json) step = step_for(exploration, written);
    g_auto(Direct) direct = { 0 };
    if (!direct_run(&direct, cli, step, error) || !direct.finished.files)
        return NULL;
    g_autoptr(Json) report = search_report_read(&direct.finished, error);
    g_autoptr(Json) result = cJSON_Duplicate(json_get(json_first(json_get(report, "searches")), "result"), true);
    json_each (failure, json_get(result, "failures"))
        if (!place_schedule(exploration, json_text(direct.finished.files, "schedules"), (Json *)failure, error))
            return NULL;
    return g_steal_pointer(&result);
}

/* A bare name means a file here before one on PATH. */
static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return g_strdup(name);
    char *found = g_file_test(name, G_FILE_TEST_EXISTS) ? NULL : g_find_program_in_path(name);
    return found ? found : g_strconcat("./", name, NULL);
}

static bool run_explore(Cli *cli, GError **error)
{
    g_auto(Options) options;
    options_init(&options);
    if (!cli_parse(cli, options.entries, 1, G_MAXINT, error))
        return false;
    g_autoptr(Json) written = written_fields(&options), fields = explore_bind(written, error);
    if (!fields || !check_options(&options, written, error))
        return false;
    g_autofree char *program = find_program(cli->arguments[0]),
                    *folder = g_build_filename(cli->work, "schedules", NULL);
    const Exploration exploration = {
        .program = program,
        .arguments = cli->arguments[1] ? (const char *const *)cli->arguments + 1 : NULL,
        .fields = fields,
        .schedule = options.near ? options.near : options.schedule,
        .near = options.near != NULL,
        .folder = options.folder ? options.folder : folder,
        .workers = options.workers,
        .progress = isatty(STDERR_FILENO) ? show_progress : NULL,
    };
    if (options.under)
        return debug(&exploration, options.under, error);
    g_autoptr(Json) result =
        cli->results_given ? explore_in_campaign(cli, &exploration, written, error) : explore(&exploration, error);
    if (exploration.progress)
        fputs("\033[K", stderr);
    if (!result)
        return !*error;
    if (cli->json)
        cli_print_json(result);
    else
        print_result(result, program);
    cli->exit_code = json_int(result, "failing") ? EXIT_FAILED : EXIT_FINE;
    return true;
}

const Verb verb_explore = { "explore", "-- PROGRAM [ARGUMENT...]", "Search the interleavings of a program's threads.",
                            run_explore };
