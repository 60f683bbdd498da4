#include "engine/cli/verbs.h"

#include "engine/base/files.h"
#include "engine/exec/runner.h"
#include "engine/slurm/node.h"

#include <signal.h>

static const Verb *const core_verbs[] = {
    &verb_run,    &verb_check,     &verb_plan,   &verb_pin, &verb_get,  &verb_report, &verb_compare, &verb_audit,
    &verb_export, &verb_reproduce, &verb_keygen, &verb_gc,  &verb_list, &verb_init,   &verb_schema,  &verb_help,
};

GPtrArray *cli_verbs(const Registry *registry)
{
    GPtrArray *verbs = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(core_verbs); i++)
        g_ptr_array_add(verbs, (void *)core_verbs[i]);
    for (const Lane *const *lane = registry->lanes; *lane; lane++)
        for (const Verb *const *verb = (*lane)->verbs; verb && *verb; verb++)
            g_ptr_array_add(verbs, (void *)*verb);
    return verbs;
}

static bool take_positional(Cli *cli, int least, int most, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    bool separated = false;
    for (char **argument = cli->arguments + 1; *argument; argument++) {
        if (!separated && text_is(*argument, "--"))
            separated = true;
        else
            g_strv_builder_add(builder, *argument);
    }
    g_strfreev(cli->arguments);
    cli->arguments = g_strv_builder_end(builder);
    int count = (int)g_strv_length(cli->arguments);
    const char *usage = cli->verb->usage;
    return (count >= least && count <= most) ||
           fail_usage(error, "too %s arguments; usage: engine %s%s%s", count < least ? "few" : "many", cli->verb->name,
                      *usage ? " " : "", usage);
}

/* GLib's own handler would turn the ellipsis of its help into a question mark, as we set no locale. */
static void print_unconverted(const char *text)
{
    fputs(text, stdout);
}

/* GLib does not read a number that is joined to its option, as in make's -j4. */
static void spell_out_numbers(GStrv arguments, const GOptionEntry *options)
{
    for (char **argument = arguments; *argument && !text_is(*argument, "--"); argument++) {
        for (const GOptionEntry *option = options; option && option->long_name; option++) {
            char *text = *argument;
            if (text[0] != '-' || !text[1] || text[1] != option->short_name || !g_ascii_isdigit(text[2]))
                continue;
            *argument = g_strconcat("--", option->long_name, "=", text + 2, NULL);
            g_free(text);
        }
    }
}

static bool fail_option(const Cli *cli, const GError *cause, const GArray *options, GError **error)
{
    static const char unknown[] = "Unknown option ";
    if (!g_str_has_prefix(cause->message, unknown))
        return fail_usage(error, "%c%s; see `engine %s --help`", g_ascii_tolower(*cause->message), cause->message + 1,
                          cli->verb->name);
    const char *given = cause->message + strlen(unknown);
    g_autofree char *name = g_strndup(given, strcspn(given, "="));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const GOptionEntry *option = (const GOptionEntry *)options->data; option->long_name; option++)
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            g_ptr_array_add(names, g_strconcat("--", option->long_name, NULL));
    const char *near = g_str_has_prefix(name, "--") ? names_find_near(names, name) : NULL;
    if (near)
        return fail_usage(error, "unknown option '%s'; did you mean '%s'?", name, near);
    return fail_usage(error, "unknown option '%s'; see `engine %s --help`%s", name, cli->verb->name,
                      g_str_has_prefix(cli->verb->usage, "-- ") ? ", and put -- before a command that has options"
                                                                : "");
}

bool cli_parse(Cli *cli, const GOptionEntry *options, int least, int most, GError **error)
{
    const GOptionEntry common[] = {
        { "work", 0, 0, G_OPTION_ARG_FILENAME, &cli->work, "The store and scratch space (.engine)", "DIR" },
        { "results", 0, 0, G_OPTION_ARG_FILENAME, &cli->results, "Where campaigns are kept (results)", "DIR" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &cli->json, "Print the result as JSON" },
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    for (const GOptionEntry *option = options; option && option->long_name; option++)
        g_array_append_vals(all, option, 1);
    g_array_append_vals(all, common, G_N_ELEMENTS(common));
    g_autofree char *program = g_strconcat("engine ", cli->verb->name, NULL);
    g_set_prgname(program);
    g_set_print_handler(print_unconverted);
    g_autoptr(GOptionContext) context = g_option_context_new(cli->verb->usage);
    g_option_context_set_summary(context, cli->verb->help);
    g_option_context_add_main_entries(context, (const GOptionEntry *)all->data, NULL);
    spell_out_numbers(cli->arguments, options);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &cli->arguments, &cause))
        return fail_option(cli, cause, all, error);
    if (text_is(cli->work, "") || text_is(cli->results, ""))
        return fail_usage(error, "--work and --results take a folder, not an empty text");
    if (!cli->work)
        cli->work = g_strdup(".engine");
    cli->results_given = cli->results != NULL;
    if (!cli->results)
        cli->results = g_strdup("results");
    return take_positional(cli, least, most, error);
}

void cli_print_json(const Json *value)
{
    g_autofree char *text = json_print(value, JSON_PRETTY);
    fputs(text, stdout);
}

void cli_print_view(const View *view)
{
    g_autofree char *text = view_as_text(view);
    fputs(text, stdout);
}

/* Common options may come before the verb. */
static int find_verb_position(int argc, char **argv)
{
    int position = 1;
    while (position < argc && argv[position][0] == '-')
        position += text_is(argv[position], "--work") || text_is(argv[position], "--results") ? 2 : 1;
    return position;
}

static bool run_without_verb(Cli *cli, const char *option)
{
    if (text_is(option, "--version")) {
        printf("engine " ENGINE_VERSION " (commit %s)\n", cli->registry->commit);
        return true;
    }
    bool asked = text_is(option, "--help") || text_is(option, "-h");
    g_autoptr(View) overview = help_overview(cli->registry);
    g_autofree char *text = view_as_text(overview);
    fputs(text, asked ? stdout : stderr);
    cli->exit_code = asked ? EXIT_FINE : EXIT_USAGE;
    return true;
}

static bool dispatch(Cli *cli, int argc, char **argv, GError **error)
{
    int position = find_verb_position(argc, argv);
    if (position >= argc)
        return run_without_verb(cli, argv[1]);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (int i = 0; i < argc; i++)
        if (i != position)
            g_strv_builder_add(builder, argv[i]);
    cli->arguments = g_strv_builder_end(builder);

    g_autoptr(GPtrArray) verbs = cli_verbs(cli->registry);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < verbs->len; i++) {
        cli->verb = verbs->pdata[i];
        if (text_is(cli->verb->name, argv[position]))
            return cli->verb->run(cli, error);
        g_ptr_array_add(names, (void *)cli->verb->name);
    }
    g_autofree char *suggestion = names_suggest(names, argv[position]);
    return fail_usage(error, "unknown command '%s'%s", argv[position], suggestion);
}

/* A shell stops its script only if the child died of the signal, not if it exited. */
static void die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

static void print_error(const GError *error)
{
    g_autofree char *message = text_printable(error->message);
    /* Editors jump to a place only if it starts the line. */
    bool placed = g_regex_match_simple("^[^\\n]*?:[0-9]+:[0-9]+: ", message, 0, 0);
    fprintf(stderr, "%s%s\n", placed ? "" : "engine: ", message);
}

int cli_main(const Registry *registry, int argc, char **argv)
{
    if (argc == 4 && text_is(argv[1], RUNNER_ARGUMENT))
        return runner_main(registry, argv[2], argv[3]);
    if (argc == 3 && text_is(argv[1], NODE_ARGUMENT))
        return node_main(argv[2]);
    /* A closed standard stream must not be taken over by the next file that is opened. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return EXIT_FAILED;

    Cli cli = { registry };
    g_autoptr(GError) error = NULL;
    if (dispatch(&cli, argc, argv, &error) && (fflush(stdout) != 0 || ferror(stdout)))
        fail_errno(&error, "writing to standard output");
    if (error)
        print_error(error);
    g_strfreev(cli.arguments);
    g_free(cli.work);
    g_free(cli.results);
    if (cli.signal)
        die_of(cli.signal);
    return (int)(error ? error_exit_code(error) : cli.exit_code);
}
