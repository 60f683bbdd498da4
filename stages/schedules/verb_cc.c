/* The system's compiler, with ThreadSanitizer's instrumentation and the explorer's runtime in place of its own. */
#include "stages/schedules/verbs.h"

#include "engine/base/files.h"

#include <stdlib.h>

static const char *const wrapped_names[] = {
#if __has_include("wrapped_names.inc")
#include "wrapped_names.inc"
#endif
    NULL,
};

typedef struct {
    bool has_input, stops_early, is_library, is_partial, has_asan;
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

static bool read_request(Request *request, char **arguments, GError **error)
{
    for (char **argument = arguments; *argument; argument++) {
        const char *word = *argument;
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

static bool run_cc(Cli *cli, GError **error)
{
    char **arguments = cli->arguments + 1;
    if (!arguments[0] || (!arguments[1] && text_is(arguments[0], "--help")))
        return cli_parse(cli, NULL, 1, G_MAXINT, error);
    if (!wrapped_names[0])
        return fail(error, "the explorer runs only on x86-64");
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    Request request = { .words = words };
    if (!read_request(&request, arguments, error))
        return false;
    g_autoptr(GPtrArray) command = build_command(&request);
    execvp(command->pdata[0], (char **)command->pdata);
    return fail_errno(error, "starting the compiler '%s'", (char *)command->pdata[0]);
}

const Verb verb_cc = { "cc", "ARGUMENT...",
                       "Compile and link C or C++ for `engine explore`; takes the compiler's arguments.", run_cc };
