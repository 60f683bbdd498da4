/* The system's compiler, with ThreadSanitizer's instrumentation and the explorer's runtime in place of its own. */
#include "stages/schedules/verbs.h"

#include "engine/base/files.h"
#include "stages/schedules/link_audit.h"

#include <stdlib.h>
#include <sys/wait.h>

static const char *const wrapped_names[] = {
#if __has_include("wrapped_names.inc")
#include "wrapped_names.inc"
#endif
    NULL,
};

static const Field cc_fields[] = {
    { "version", FIELD_INT, "Of the format.", .required = true },
    { "exit_code", FIELD_INT, "The compiler's.", .required = true },
    { 0 },
};

const Document cc_document = {
    .name = "cc",
    .help = "What `engine cc --json` prints.",
    .version = 1,
    .value = &(const Field){ "cc", FIELD_OBJECT, .fields = cc_fields },
};

typedef struct {
    bool has_input, stops_early, is_library, is_partial, has_asan, has_map;
    const char *output;
    GPtrArray *words; /* the user's, as they are passed on */
} Request;

static bool is_one_of(const char *word, const char *const *words)
{
    return g_strv_contains(words, word);
}

#define ONE_OF(word, ...) is_one_of(word, (const char *const[]){ __VA_ARGS__, NULL })

/* Without "thread", which the runtime stands in for. */
static void add_sanitizers(Request *request, const char *list)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (char **name = names; *name; name++) {
        request->has_asan |= text_is(*name, "address");
        if (!text_is(*name, "thread"))
            g_ptr_array_add(request->words, g_strconcat("-fsanitize=", *name, NULL));
    }
}

/* How many words from `argument` on are one of the options that every command takes. */
static int take_common_option(Cli *cli, char *const *argument)
{
    if (text_is(*argument, "--json"))
        return cli->json = true;
    if (ONE_OF(*argument, "--work", "--results") && argument[1])
        return 2;
    return g_str_has_prefix(*argument, "--work=") || g_str_has_prefix(*argument, "--results=");
}

static bool read_request(Request *request, Cli *cli, GError **error)
{
    for (char **argument = cli->arguments + 1; *argument; argument++) {
        const char *word = *argument;
        int taken = take_common_option(cli, argument);
        if (taken) {
            argument += taken - 1;
            continue;
        }
        if (ONE_OF(word, "-static", "-static-pie", "-m32", "-fopenmp"))
            return fail_usage(error, "the explorer does not support %s", word);
        if (g_str_has_prefix(word, "-fsanitize=")) {
            add_sanitizers(request, strchr(word, '=') + 1);
            continue;
        }
        g_ptr_array_add(request->words, g_strdup(word));
        request->has_input |= *word != '-' || !word[1];
        request->stops_early |= ONE_OF(word, "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only");
        request->is_library |= text_is(word, "-shared");
        request->is_partial |= text_is(word, "-r");
        request->has_map |= strstr(word, "-Map") != NULL;
        if (g_str_has_prefix(word, "-o") || g_str_has_prefix(word, "--output="))
            request->output = word[1] == '-' ? strchr(word, '=') + 1 : word[2] ? word + 2 : argument[1];
        if (argument[1] &&
            ONE_OF(word, "-o", "-x", "-I", "-L", "-D", "-U", "-include", "-isystem", "-MF", "-MT", "-MQ", "-Xlinker"))
            g_ptr_array_add(request->words, g_strdup(*++argument));
    }
    return true;
}

static void add_words(GPtrArray *command, const char *words)
{
    g_auto(GStrv) split = g_strsplit(words, " ", -1);
    for (char **word = split; *word; word++)
        g_ptr_array_add(command, g_strdup(*word));
}

static void add_installed(GPtrArray *command, const char *prefix, const char *relative)
{
    g_autofree char *path = installed_path(relative);
    g_ptr_array_add(command, g_strconcat(prefix, path, NULL));
}

static bool is_clang(const char *compiler)
{
    g_autofree char *path = g_find_program_in_path(compiler), *target = path ? realpath(path, NULL) : NULL;
    g_autofree char *name = g_path_get_basename(compiler),
                    *target_name = g_path_get_basename(target ? target : compiler);
    return strstr(name, "clang") || strstr(target_name, "clang");
}

/* gcc would link its own sanitizer library if it saw the option, so a specs file hands it to the compiler proper. */
static void add_instrumentation(GPtrArray *command, bool clang)
{
    if (clang)
        add_words(
            command,
            "-Qunused-arguments -fsanitize=thread -fno-sanitize-link-runtime -mllvm -tsan-instrument-read-before-write "
            "-mllvm -tsan-instrument-func-entry-exit=0");
    else
        add_installed(command, "-specs=", "lib/engine/explore.specs");
    /* Without it, std::string's code is that of the C++ library, which is not instrumented. */
    add_words(command, "-D_GLIBCXX_ASSERTIONS");
    for (const char *const *name = wrapped_names; *name; name++)
        g_ptr_array_add(command, g_strconcat("-fno-builtin-", *name, NULL));
}

static void add_libraries(GPtrArray *command, const Request *request)
{
    for (const char *const *name = wrapped_names; *name; name++)
        g_ptr_array_add(command, g_strconcat("-Wl,--wrap=", *name, NULL));
    add_words(command, request->is_library ? "-Wl,-z,undefs"
                                           : "-Wl,--export-dynamic-symbol=__tsan_*,--export-dynamic-symbol=__wrap_*,"
                                             "--export-dynamic-symbol=explore_*");
    add_words(command, "-Wl,--push-state,--as-needed -lstdc++ -lm -Wl,--pop-state");
}

static GPtrArray *build_command(const Request *request)
{
    const char *chosen = g_getenv("ENGINE_CC"), *compiler = chosen && *chosen ? chosen : "cc";
    bool links = request->has_input && !request->stops_early && !request->is_partial;
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(command, g_strdup(compiler));
    add_words(command, "-g -pthread -DENGINE_EXPLORE -isystem");
    add_installed(command, "", "include");
    /* Before the user's words, among which -x may say that all files are source. */
    if (links && !request->is_library)
        add_installed(command, "", request->has_asan ? "lib/engine/explore-asan.o" : "lib/engine/explore.o");
    for (guint i = 0; i < request->words->len; i++)
        g_ptr_array_add(command, g_strdup(request->words->pdata[i]));
    add_words(command, "-fno-lto -fno-optimize-sibling-calls -U_FORTIFY_SOURCE");
    if (!request->has_asan)
        add_instrumentation(command, is_clang(compiler));
    if (links)
        add_libraries(command, request);
    g_ptr_array_add(command, NULL);
    return command;
}

/* Leaves the compiler's exit code in `cli`. */
static bool run_compiler(Cli *cli, GPtrArray *command, GError **error)
{
    int status;
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    if (!g_spawn_sync(NULL, (char **)command->pdata, NULL, flags, NULL, NULL, NULL, NULL, &status, error))
        return fail_prefix(error, "starting the compiler '%s'", (char *)command->pdata[0]);
    cli->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
    return true;
}

static bool was_written(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) == 0 && S_ISREG(now.st_mode) &&
           memcmp(&now.st_ctim, &before->st_ctim, sizeof now.st_ctim) != 0;
}

/* A linker writes one map, so the user's own takes another link. */
static bool link_with_map(Cli *cli, const Request *request, GPtrArray *command, const char *map, GError **error)
{
    struct stat before = { 0 };
    stat(request->output, &before);
    guint place = command->len - 1;
    g_ptr_array_insert(command, (int)place, g_strconcat("-Wl,--cref,-Map=", map, NULL));
    if (!run_compiler(cli, command, error))
        return false;
    g_ptr_array_remove_index(command, place);
    if (!cli->exit_code && request->has_map && !run_compiler(cli, command, error))
        return false;
    if (cli->exit_code || !was_written(request->output, &before))
        return true;
    if (link_audit(request->output, map, request->is_partial, error))
        return true;
    unlink(request->output);
    return false;
}

static bool link_and_audit(Cli *cli, const Request *request, GPtrArray *command, GError **error)
{
    g_autofree char *map = NULL;
    g_auto(Fd) made = g_file_open_tmp("engine-map-XXXXXX", &map, error);
    if (made < 0)
        return false;
    bool done = link_with_map(cli, request, command, map, error);
    unlink(map);
    return done;
}

static bool run_cc(Cli *cli, GError **error)
{
    char **arguments = cli->arguments + 1;
    if (!arguments[0] || (!arguments[1] && text_is(arguments[0], "--help")))
        return cli_parse(cli, NULL, 1, G_MAXINT, error);
    if (!wrapped_names[0])
        return fail(error, "the explorer runs only on x86-64, so this engine was built without it");
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    Request request = { .output = "a.out", .words = words };
    if (!read_request(&request, cli, error))
        return false;
    g_autoptr(GPtrArray) command = build_command(&request);
    bool audited = request.has_input && !request.stops_early && !request.has_asan && request.output;
    if (!(audited ? link_and_audit(cli, &request, command, error) : run_compiler(cli, command, error)))
        return false;
    if (cli->json) {
        g_autoptr(Json) result = document_new(&cc_document);
        json_add_int(result, "exit_code", cli->exit_code);
        cli_print_json(result);
    }
    return true;
}

const Verb verb_cc = { "cc", "ARGUMENT...",
                       "Compile and link C or C++ for `engine explore`; takes the compiler's arguments.", run_cc };
