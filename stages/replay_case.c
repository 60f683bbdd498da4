#include "stages/replay_case.h"

#include "engine/base/files.h"
#include "stages/divergence.h"
#include "stages/exact_json.h"

#include <sys/wait.h>

enum {
    MAX_OUTPUT_BYTES = 256 << 20,
    MAX_STATUS_BYTES = 64,
    MAX_STATUS = 255,
    ERROR_LINES_KEPT = 20,
};

/* Laid out like the step's own folder, so that the relative paths of the inputs hold. */
struct Booth {
    Launcher *launcher;
    char *work, *home, *tmp, *output, *errors;
    GStrv environment;
};

Booth *booth_new(int number, GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(format_short("booth%d", number).text, NULL);
    g_autofree char *inputs = g_build_filename(folder, "in", NULL);
    if (!folder_make(folder, error) || !(symlink("../../in", inputs) == 0 || fail_errno(error, "making '%s'", inputs)))
        return NULL;
    Booth booth = { launcher_new(error) };
    if (!booth.launcher)
        return NULL;
    booth.work = g_build_filename(folder, "work", NULL);
    booth.home = g_build_filename(folder, "home", NULL);
    booth.tmp = g_build_filename(folder, "tmp", NULL);
    booth.output = g_build_filename(folder, "output", NULL);
    booth.errors = g_build_filename(folder, "errors", NULL);
    booth.environment = g_environ_setenv(g_get_environ(), "HOME", booth.home, true);
    booth.environment = g_environ_setenv(booth.environment, "TMPDIR", booth.tmp, true);
    return g_memdup2(&booth, sizeof booth);
}

void booth_free(Booth *booth)
{
    launcher_free(booth->launcher);
    char *paths[] = { booth->work, booth->home, booth->tmp, booth->output, booth->errors };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        g_free(paths[i]);
    g_strfreev(booth->environment);
    g_free(booth);
}

/* New files too: a daemon of the last case may still be writing to the old ones. */
static bool booth_reset(const Booth *booth, GError **error)
{
    const char *folders[] = { booth->work, booth->home, booth->tmp };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (!path_remove(folders[i], error) || !folder_make(folders[i], error))
            return false;
    return path_remove(booth->output, error) && path_remove(booth->errors, error);
}

typedef struct {
    const char *name;
    GBytes *golden; /* NULL if there is none */
    int64_t status;
    Usage usage;
    GBytes *output; /* NULL if there was too much */
} Case;

static void case_clear(Case *one)
{
    g_bytes_unref(one->golden);
    g_bytes_unref(one->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Case, case_clear)

/* NULL if the case has no such file. */
static char *case_file(const Replay *replay, const Case *one, const char *file)
{
    g_autofree char *path = g_build_filename(replay->cases, one->name, file, NULL);
    struct stat status;
    return lstat(path, &status) == 0 ? g_steal_pointer(&path) : NULL;
}

/* A NUL follows the bytes. */
static GBytes *read_bytes(const char *path, GError **error)
{
    size_t size;
    char *bytes = file_read(path, MAX_OUTPUT_BYTES, &size, error);
    return bytes ? g_bytes_new_take(bytes, size) : NULL;
}

/* Before the run, which could change these files. */
static bool read_expected(const Replay *replay, Case *one, GError **error)
{
    g_autofree char *golden = case_file(replay, one, CASE_GOLDEN), *status = case_file(replay, one, CASE_STATUS);
    g_autofree char *text = status ? file_read(status, MAX_STATUS_BYTES, NULL, NULL) : g_strdup("0");
    char *number = text ? (char *)text_without_mark(text) : NULL;
    if (!number || !parse_integer(g_strstrip(number), &one->status) || one->status < 0 || one->status > MAX_STATUS)
        return fail(error, "its file '" CASE_STATUS "' must hold an exit status from 0 to %d, as UTF-8 text",
                    MAX_STATUS);
    return !golden || (one->golden = read_bytes(golden, error));
}

static bool run_case(const Replay *replay, Booth *booth, Case *one, GError **error)
{
    g_autofree char *input = case_file(replay, one, CASE_INPUT);
    g_autofree char *folder = g_build_filename(replay->cases_variable, one->name, NULL);
    booth->environment = g_environ_setenv(booth->environment, "case", folder, true);
    Launch launch = {
        .program = replay->bash,
        .arguments = (char *[]){ "bash", "-euo", "pipefail", "-c", "--", (char *)replay->command, "bash", NULL },
        .environment = booth->environment,
        .folder = booth->work,
        .input_path = input,
        .output_path = booth->output,
        .error_path = booth->errors,
        .ends_group = true,
        .timeout_ns = replay->timeout_ns,
    };
    if (!booth_reset(booth, error) || !launcher_run(booth->launcher, &launch, &one->usage, error))
        return false;
    one->output = read_bytes(booth->output, NULL);
    return true;
}

/* As a shell gives it, which may or may not stand between us and a program that a signal kills. */
static int exit_status(const Usage *usage)
{
    return WIFEXITED(usage->status) ? WEXITSTATUS(usage->status) : 128 + WTERMSIG(usage->status);
}

static Json *divergence_of_end(const Replay *replay, const Booth *booth, const Case *one)
{
    bool ended = !one->usage.timed_out && !WIFSTOPPED(one->usage.status);
    if (ended && (replay->records || exit_status(&one->usage) == one->status))
        return one->output ? NULL : divergence_new("size", format_bytes(MAX_OUTPUT_BYTES).text, "more than that limit");
    ShortText expected = format_short("exit status %d", (int)one->status);
    Json *divergence = divergence_new("end", expected.text, usage_describe_end(&one->usage).text);
    g_autofree char *last_words = file_tail(booth->errors, 1);
    if (!ended)
        json_add_format(divergence, "note", "'case_timeout' is %s", format_duration((double)replay->timeout_ns).text);
    else if (*last_words)
        json_add_format(divergence, "note", "its last words: %s", last_words);
    return divergence;
}

static Json *parse_bytes_exactly(GBytes *bytes, GError **error)
{
    size_t size = g_bytes_get_size(bytes);
    return exact_json_parse(size > 0 ? g_bytes_get_data(bytes, NULL) : "", size, error);
}

static Json *divergence_of_output(const Replay *replay, const Case *one, int64_t *compared)
{
    if (!one->golden) {
        Json *divergence = divergence_new(CASE_GOLDEN, "a file of that name", NULL);
        json_add_text(divergence, "note", "'record: true' makes it");
        return divergence;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(Json) golden = replay->fields ? parse_bytes_exactly(one->golden, &cause) : NULL;
    g_autoptr(Json) output = golden ? parse_bytes_exactly(one->output, &cause) : NULL;
    if (output)
        return field_set_compare(replay->fields, golden, output, compared);
    *compared = 1;
    Json *divergence = divergence_of_bytes(one->golden, one->output);
    if (divergence && cause) {
        cJSON_DeleteItemFromObjectCaseSensitive(divergence, "note");
        json_add_format(divergence, "note", "the field set does not apply to the %s: %s", golden ? "output" : "golden",
                        cause->message);
    }
    return divergence;
}

/* Replaces a link instead of following it. Without `bytes` it only removes the file. */
static bool put_file(const char *folder, const char *name, GBytes *bytes, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return path_remove(path, error) &&
           (!bytes || file_write(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error));
}

static bool put_text(const char *folder, const char *name, const char *text, GError **error)
{
    g_autoptr(GBytes) bytes = *text ? g_bytes_new_static(text, strlen(text)) : NULL;
    return put_file(folder, name, bytes, error);
}

static bool keep_divergent(const Replay *replay, const Booth *booth, const Case *one, GError **error)
{
    g_autofree char *folder = g_build_filename(replay->diverged, one->name, NULL);
    g_autofree char *errors = file_tail(booth->errors, ERROR_LINES_KEPT);
    return folder_make(folder, error) && put_file(folder, CASE_GOLDEN, one->golden, error) &&
           put_file(folder, "output", one->output, error) && put_text(folder, "errors", errors, error);
}

static bool record_golden(const Replay *replay, const Case *one, GError **error)
{
    g_autofree char *folder = g_build_filename(replay->recorded, one->name, NULL);
    g_autofree char *had_status = case_file(replay, one, CASE_STATUS);
    int status = exit_status(&one->usage);
    /* A 0 is written over an old status, so that copying the folder over the cases leaves none stale. */
    return put_file(folder, CASE_GOLDEN, one->output, error) &&
           put_text(folder, CASE_STATUS, status || had_status ? format_short("%d\n", status).text : "", error);
}

static void add_digest(Json *entry, const char *key, GBytes *bytes)
{
    Digest digest = bytes ? digest_of_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : (Digest){ 0 };
    json_add_text(entry, key, bytes ? digest_hex(&digest).text : NULL);
}

/* Nothing of what a field set lets differ goes into it, so that a step that passes is deterministic. */
static Json *describe_case(const Replay *replay, const Case *one, int64_t compared, const Json *divergence)
{
    Json *entry = cJSON_CreateObject();
    json_add_text(entry, "name", one->name);
    json_add_int(entry, "expected_status", one->status);
    json_add_int(entry, "status", exit_status(&one->usage));
    add_digest(entry, "golden_sha256", one->golden);
    add_digest(entry, "output_sha256", replay->fields ? NULL : one->output);
    json_add_int(entry, "compared", compared);
    json_add_copy(entry, "divergence", divergence);
    return entry;
}

Json *replay_case(const Replay *replay, Booth *booth, const char *name, GError **error)
{
    g_auto(Case) one = { name };
    if (!(replay->records || read_expected(replay, &one, error)) || !run_case(replay, booth, &one, error))
        return NULL;
    int64_t compared = 0;
    g_autoptr(Json) divergence = divergence_of_end(replay, booth, &one);
    if (!divergence && !replay->records)
        divergence = divergence_of_output(replay, &one, &compared);
    bool kept = divergence ? keep_divergent(replay, booth, &one, error)
                           : !replay->records || record_golden(replay, &one, error);
    return kept ? describe_case(replay, &one, compared, divergence) : NULL;
}
