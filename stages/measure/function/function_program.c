#include "stages/measure/function/function_program.h"

#include "engine/base/files.h"
#include "engine/store/tree.h"
#include "stages/measure/function/function_compile.h"
#include "stages/measure/harness/protocol.h"
#include "stages/measure/host/cpus.h"
#include "stages/measure/loop/metric.h"

#include <sys/mman.h>

enum {
    MAX_REPORT_BYTES = 64 << 20,
    MESSAGE_LINES = 3,
};

/* clang-format off */
#define NEEDED(name, type, ...) { name, type, .required = true, __VA_ARGS__ }
#define LIST_OF(name, members) NEEDED(name, FIELD_LIST, .element = &(const Field){ name, FIELD_OBJECT, .fields = members })
/* clang-format on */

static const Field text_field = { "text", FIELD_TEXT };

static const Field own_metric_fields[] = {
    NEEDED("name", FIELD_TEXT),
    NEEDED("unit", FIELD_TEXT),
    NEEDED("better", FIELD_CHOICE, .choices = metric_directions),
    NEEDED("rate", FIELD_BOOL),
    { 0 },
};

static const Field case_fields[] = {
    NEEDED("name", FIELD_TEXT),
    NEEDED("variant", FIELD_TEXT, .nullable = true),
    NEEDED("title", FIELD_TEXT),
    NEEDED("window", FIELD_BOOL),
    NEEDED("per_call", FIELD_BOOL),
    NEEDED("checked", FIELD_BOOL),
    NEEDED("labels", FIELD_MAP, .element = &text_field),
    LIST_OF("metrics", own_metric_fields),
    { 0 },
};

static const Field build_fields[] = {
    NEEDED("compiler", FIELD_TEXT),
    NEEDED("cflags", FIELD_TEXT, .nullable = true),
    NEEDED("optimized", FIELD_BOOL),
    NEEDED("ndebug", FIELD_BOOL),
    NEEDED("sanitizers", FIELD_LIST, .element = &text_field),
    { 0 },
};

static const Field list_fields[] = {
    NEEDED("version", FIELD_INT),
    NEEDED("build", FIELD_OBJECT, .fields = build_fields),
    LIST_OF("cases", case_fields),
    { 0 },
};

static const Document list_document = {
    .name = "benchmark list",
    .version = HARNESS_VERSION,
    .value = &(const Field){ "list", FIELD_OBJECT, .fields = list_fields },
};

bool function_host_init(FunctionHost *host, Step *step, GError **error)
{
    *host = (FunctionHost){ step, launcher_new(error), g_get_environ() };
    g_autoptr(Json) inputs = step_input_digests(step);
    json_each (input, inputs)
        host->environment = g_environ_setenv(host->environment, input->string, step_input(step, input->string), true);
    const char *cpus = json_text(step_fields(step), "cpus");
    cpu_set_t set;
    return host->launcher && (!cpus || (cpus_parse(cpus, &set, error) && launcher_pin(host->launcher, &set, error)) ||
                              fail_prefix(error, "cpus"));
}

void function_host_clear(FunctionHost *host)
{
    g_clear_pointer(&host->launcher, launcher_free);
    g_strfreev(host->environment);
}

void function_reply_clear(FunctionReply *reply)
{
    cJSON_Delete(reply->report);
    g_free(reply->problem);
}

/* A case's own words need not be UTF-8. */
static Json *read_report(const char *path)
{
    g_autofree char *bytes = file_read(path, MAX_REPORT_BYTES, NULL, NULL);
    g_autofree char *text = bytes ? g_utf8_make_valid(bytes, -1) : NULL;
    return text ? json_parse(text, strlen(text), NULL) : NULL;
}

bool function_ask(const FunctionHost *host, const char *path, const char *folder, const GPtrArray *options,
                  FunctionReply *reply, GError **error)
{
    /* In memory: making and removing a file would add a tenth to a short round. */
    g_auto(Fd) report_fd = memfd_create("report", MFD_CLOEXEC);
    if (report_fd < 0)
        return fail_errno(error, "making room for a report");
    g_autofree char *report = g_strdup_printf("/proc/%d/fd/%d", getpid(), report_fd);
    g_autofree char *messages = g_canonicalize_filename("messages", NULL);
    g_autofree char *report_option = g_strconcat("--report=", report, NULL);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_ptr_array_add(arguments, (void *)path);
    g_ptr_array_add(arguments, report_option);
    g_ptr_array_extend(arguments, (GPtrArray *)options, NULL, NULL);
    g_ptr_array_add(arguments, NULL);
    Launch launch = { path, (char *const *)arguments->pdata, host->environment, folder };
    launch.error_path = messages;
    launch.ends_group = true;
    launch.timeout_ns = json_int(step_fields(host->step), "run_timeout");
    if (!launcher_run(host->launcher, &launch, &reply->usage, error))
        return false;
    bool ended_well = reply->usage.status == 0 && !reply->usage.timed_out;
    if (ended_well && (reply->report = read_report(report)))
        return true;
    g_autofree char *said = g_strstrip(file_tail(messages, MESSAGE_LINES));
    reply->problem = g_strconcat(ended_well ? "it exited without a result" : usage_describe_end(&reply->usage).text,
                                 *said ? ": " : NULL, said, NULL);
    return true;
}

static bool find(FunctionProgram *program, const Step *step, const char *given, GError **error)
{
    program->path = g_strdup(step_program(step, given));
    if (!program->path)
        return fail(error, "there is no executable '%s'", given);
    g_autoptr(Json) inputs = step_input_digests(step);
    json_each (input, inputs)
        if (!program->root && path_is_within(program->path, step_input(step, input->string)))
            program->root = g_strdup(step_input(step, input->string));
    return true;
}

static bool describe(FunctionProgram *program, const FunctionHost *host, GError **error)
{
    g_autofree char *folder = g_get_current_dir();
    g_autoptr(GPtrArray) options = g_ptr_array_new();
    g_ptr_array_add(options, "--list");
    g_auto(FunctionReply) reply = { 0 };
    Digest digest;
    if (!digest_of_file(program->path, &digest, error) ||
        !function_ask(host, program->path, folder, options, &reply, error))
        return false;
    if (reply.problem)
        return fail(error, "it did not list its cases, as a program with BENCH_MAIN does: %s", reply.problem);
    if (!document_check(&list_document, reply.report, error))
        return fail_prefix(error, "it was not built with this engine's bench.h");
    program->cases = cJSON_DetachItemFromObjectCaseSensitive(reply.report, "cases");
    program->facts = cJSON_DetachItemFromObjectCaseSensitive(reply.report, "build");
    json_add_digest(program->facts, "program_sha256", &digest);
    json_add_text(program->facts, "twin_program", program->root ? "own_copy" : "same_path");
    return true;
}

FunctionProgram *function_program_new(const FunctionHost *host, const char *name, const Json *given, GError **error)
{
    g_autoptr(FunctionProgram) program = g_new0(FunctionProgram, 1);
    program->name = name;
    bool is_built = cJSON_IsString(given);
    if (!is_built) {
        program->path = function_compile(host->step, given, error);
        program->root = g_strdup(program->path);
    }
    if (!(is_built ? find(program, host->step, given->valuestring, error) : program->path != NULL) ||
        !describe(program, host, error))
        return NULL;
    return g_steal_pointer(&program);
}

void function_program_free(FunctionProgram *program)
{
    g_free(program->path);
    g_free(program->root);
    cJSON_Delete(program->cases);
    cJSON_Delete(program->facts);
    g_free(program);
}

char *function_program_copy(const FunctionProgram *program, const char *folder, GError **error)
{
    if (!program->root)
        return g_strdup(program->path);
    g_autofree char *copy = g_build_filename(folder, "bench", NULL);
    g_autoptr(Tree) tree = tree_scan(program->root, NULL, error);
    return tree && tree_copy(tree, copy, error) ? g_strconcat(copy, program->path + strlen(program->root), NULL) : NULL;
}
