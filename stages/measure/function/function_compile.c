#include "stages/measure/function/function_compile.h"

#include "engine/base/files.h"
#include "engine/base/process.h"
#include "stages/measure/listed_files.h"

#include <math.h>

GStrv function_flags(const Json *cflags, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    json_each (word, cflags)
        g_strv_builder_add(words, word->valuestring);
    const char *text = cJSON_GetStringValue(cflags);
    if (!text || !text[strspn(text, " \t\n")])
        return g_strv_builder_end(words);
    GStrv split = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_shell_parse_argv(text, NULL, &split, &cause))
        fail(error, "cflags: %s", cause->message);
    return split;
}

bool function_check_flags(const Json *fields, const GPtrArray *switches, GError **error)
{
    g_auto(GStrv) flags = function_flags(json_get(fields, "cflags"), error);
    return flags != NULL;
}

static void add_word(GPtrArray *command, const char *start, const char *end)
{
    g_ptr_array_add(command, g_strconcat(start, end, NULL));
}

/* By relative paths, which are the same in every step: __FILE__ puts them into the program. */
static bool add_sources(GPtrArray *command, const char *source, const char *here, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(source, here);
    g_autofree char *root = path_relative_to(absolute, here);
    g_autoptr(GArray) files = listed_sources(root, error);
    if (!files)
        return false;
    for (guint i = 0; i < files->len; i++)
        add_word(command, g_array_index(files, ListedFile, i).path, NULL);
    if (g_file_test(root, G_FILE_TEST_IS_DIR))
        add_word(command, "-iquote", root);
    return true;
}

/* Ours come first, so that the user's can override them; libraries must follow the sources. */
static void add_flags(GPtrArray *command, char **flags, const char *here)
{
    g_autofree char *headers = installed_path("include");
    g_autofree char *job = g_path_get_dirname(here);
    g_autofree char *joined = g_strjoinv(" ", flags);
    g_autofree char *escaped = g_strescape(joined, NULL);
    add_word(command, "-I", headers);
    g_ptr_array_add(command, g_strdup_printf("-ffile-prefix-map=%s=.", job));
    g_ptr_array_add(command, g_strdup_printf("-DBENCH_FLAGS=\"%s\"", escaped));
    add_word(command, "-falign-functions=64", NULL);
    add_word(command, "-falign-loops=64", NULL);
    for (char **flag = flags; *flag; flag++)
        add_word(command, *flag, NULL);
    g_ptr_array_add(command, installed_path("lib/libengine-bench.a"));
    add_word(command, "-lm", NULL);
}

static bool run_compiler(GPtrArray *command, GError **error)
{
    g_ptr_array_add(command, NULL);
    int status;
    g_autoptr(GError) cause = NULL;
    /* What it says goes to the step's log, whose end is shown with a failure. */
    if (!g_spawn_sync(NULL, (char **)command->pdata, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, NULL, &status, &cause))
        return fail(error, "%s", cause->message);
    return status == 0 || fail(error, "it does not compile (%s)", process_describe_status(status).text);
}

/* Every build is made under one name, as some flags put that name into the program. */
static char *move_aside(const char *here, GError **error)
{
    g_autofree char *folder = g_build_filename(here, "build-XXXXXX", NULL);
    g_autofree char *path = g_mkdtemp(folder) ? g_build_filename(folder, "bench", NULL) : NULL;
    bool moved = (path && rename("bench", path) == 0) || fail_errno(error, "taking the compiled program");
    return moved ? g_steal_pointer(&path) : NULL;
}

char *function_compile(Step *step, const Json *overrides, GError **error)
{
    const Json *fields = step_fields(step);
    const char *source = json_has(overrides, "source") ? json_text(overrides, "source") : step_input(step, "source");
    const char *compiler = json_text(json_has(overrides, "compiler") ? overrides : fields, "compiler");
    if (!source || !step_program(step, compiler)) {
        if (source)
            fail(error, "the compiler '%s' was not found", compiler);
        else
            fail(error, "there is nothing to time: give the input 'source', or built programs under 'subjects'");
        return NULL;
    }
    g_auto(GStrv) flags = function_flags(json_get(json_has(overrides, "cflags") ? overrides : fields, "cflags"), error);
    g_autofree char *here = g_get_current_dir();
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    add_word(command, step_program(step, compiler), NULL);
    if (!flags || !add_sources(command, source, here, error))
        return NULL;
    add_flags(command, flags, here);
    add_word(command, "-o", "bench");
    step_progress(step, NAN, "compiling");
    return run_compiler(command, error) ? move_aside(here, error) : NULL;
}
