/* ingest/cc: `engine cc` as a step, which needs no engine on PATH and has the explorer's runtime in its key. */
#include "stages/schedules/kinds.h"

#include "engine/base/files.h"
#include "engine/step.h"
#include "stages/measure/function/function_compile.h"
#include "stages/measure/listed_files.h"
#include "stages/stages.h"

static const Field cc_fields[] = {
    { "compiler", FIELD_PROGRAM, "gcc or clang.", .fallback = "cc" },
    { "cflags", FIELD_TEXT, "Its flags and libraries, split as a shell would.", .fallback = "-O1" },
    { 0 },
};

static Json *resolve_runtime(const Kind *kind, const Json *fields, const Occasion *occasion, GError **error)
{
    static const char *const parts[] = {
        "lib/engine/explore.o",
        "lib/engine/explore-asan.o",
        "lib/engine/explore.specs",
        "include/engine/explore.h",
    };
    g_autoptr(Json) resolved = cJSON_CreateObject();
    Json *key = json_add_object(resolved, "key");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *path = installed_path(parts[i]);
        Digest digest;
        if (!digest_of_file(path, &digest, error)) {
            error_prefix(error, "the explorer's runtime, which is built only on x86-64");
            return NULL;
        }
        json_add_digest(key, strrchr(parts[i], '/') + 1, &digest);
    }
    return g_steal_pointer(&resolved);
}

/* By a relative path, and with the others mapped away, so that the program is the same wherever it is built. */
static bool add_sources(GStrvBuilder *command, const Step *step, GError **error)
{
    const char *source = json_text(step_variables(step), "source");
    g_autoptr(GArray) files = listed_sources(source, error);
    if (!files)
        return false;
    for (guint i = 0; i < files->len; i++)
        g_strv_builder_add(command, g_array_index(files, ListedFile, i).path);
    g_autofree char *here = g_get_current_dir(), *job = g_path_get_dirname(here), *headers = installed_path("include");
    g_autofree char *map_job = g_strdup_printf("-ffile-prefix-map=%s=.", job);
    g_autofree char *map_headers = g_strdup_printf("-ffile-prefix-map=%s=/usr/include", headers);
    g_strv_builder_add_many(command, "-iquote", source, map_job, map_headers, NULL);
    return true;
}

static bool become_compiler(Step *step, GError **error)
{
    const Json *fields = step_fields(step);
    const char *compiler = step_program(step, json_text(fields, "compiler"));
    if (!compiler)
        return fail(error, "the compiler '%s' was not found", json_text(fields, "compiler"));
    g_autofree char *engine = installed_path("bin/engine");
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, engine, "cc", "-o", step_output(step, "program"), NULL);
    g_auto(GStrv) flags = function_flags(json_get(fields, "cflags"), error);
    if (!flags || !add_sources(command, step, error))
        return false;
    g_strv_builder_addv(command, (const char **)flags);
    g_auto(GStrv) words = g_strv_builder_end(command);
    g_setenv("ENGINE_CC", compiler, true);
    execv(engine, words);
    return fail_errno(error, "starting '%s'", engine);
}

const Kind kind_ingest_cc = {
    .stage = &stage_ingest,
    .name = "cc",
    .help = "Compiles C or C++ with `engine cc`, for generate/schedules and replay/schedule.",
    .version = 1,
    .fields = cc_fields,
    .inputs = (const Port[]){ { "source", "A file to compile, or a folder of them." }, { 0 } },
    .outputs = (const Port[]){ { "program", "The executable.", .file = "program" }, { 0 } },
    .takes_any_input = true,
    .run = become_compiler,
    .check = function_check_flags,
    .resolve = resolve_runtime,
};
