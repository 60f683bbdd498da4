/* Implements engine/step.h too. */
#include "engine/exec/step_process.h"

#include "engine/base/channel.h"
#include "engine/base/files.h"
#include "engine/exec/executor.h"
#include "engine/exec/question.h"

struct Step {
    const Json *job;
    const Kind *kind;
    GStringChunk *texts;
    GArray *judged;
    Json *judged_files;
};

const char *step_id(const Step *step)
{
    return json_text(step->job, "id");
}

const Kind *step_kind(const Step *step)
{
    return step->kind;
}

const Json *step_fields(const Step *step)
{
    return json_get(step->job, "fields");
}

const Json *step_axes(const Step *step)
{
    return json_get(step->job, "axes");
}

const Json *step_resolved(const Step *step)
{
    return json_get(step->job, "resolved");
}

const Json *step_rehearsal_fields(const Step *step)
{
    return json_get(step->job, "rehearsal_fields");
}

int step_threads(const Step *step)
{
    return (int)json_int(step->job, "threads");
}

const Json *step_variables(const Step *step)
{
    return json_get(step->job, "env");
}

const char *step_caller_folder(const Step *step)
{
    return json_text(step->job, "caller_folder");
}

const char *step_input(const Step *step, const char *name)
{
    return json_text(json_get(step->job, "input_paths"), name);
}

const char *step_output(const Step *step, const char *name)
{
    return json_text(json_get(step->job, "output_paths"), name);
}

Json *step_input_digests(const Step *step)
{
    Json *digests = cJSON_CreateObject();
    json_each (input, json_get(step->job, "inputs"))
        if (is_identifier(input->string))
            json_add_text(digests, input->string,
                          json_text(input, json_has(input, "content_sha256") ? "content_sha256" : "sha256"));
    return digests;
}

const char *step_program(const Step *step, const char *program)
{
    if (!g_str_has_prefix(program, PROGRAM_IN_INPUTS))
        return json_text(json_get(json_get(step->job, "programs"), program), "path");
    g_autofree char *path = g_canonicalize_filename(program + strlen(PROGRAM_IN_INPUTS), json_text(step->job, "cwd"));
    return access(path, X_OK) == 0 ? g_string_chunk_insert(step->texts, path) : NULL;
}

Json *step_program_digests(const Step *step)
{
    Json *digests = cJSON_CreateObject();
    json_each (program, json_get(step->job, "programs"))
        json_add_text(digests, program->string, json_text(program, "sha256"));
    return digests;
}

const Json *step_judges(const Step *step)
{
    return json_get(step->job, "judges");
}

const GArray *step_judged(const Step *step)
{
    return step->judged;
}

static void send_event(Json *taken)
{
    g_autoptr(Json) event = taken;
    channel_send(STEP_CHANNEL_FD, event);
}

void step_set_content(Step *step, const char *output, const Digest *digest)
{
    Json *event = executor_event("content", output);
    json_add_digest(event, "sha256", digest);
    send_event(event);
}

void step_progress(Step *step, double done, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Json *event = executor_event("progress", text);
    json_add_number(event, "done", done);
    send_event(event);
}

void step_note(Step *step, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    send_event(executor_event("note", text));
}

static void add_texts(Json *list, char *const *texts)
{
    for (; *texts; texts++)
        json_add_text(list, NULL, *texts);
}

void step_set_undo(Step *step, const char *name, const char *folder, char *const *arguments, char *const *environment)
{
    Json *event = executor_event("undo", name);
    if (arguments) {
        json_add_text(event, "folder", folder);
        add_texts(json_add_array(event, "arguments"), arguments);
        add_texts(json_add_array(event, "environment"), environment);
    }
    send_event(event);
}

void step_mismatch(Step *step, const char *reason)
{
    send_event(executor_event("mismatch", reason));
}

void step_refuse(Step *step, const char *reason)
{
    send_event(executor_event("refusal", reason));
}

const Kind *job_kind(const Registry *registry, const Json *job)
{
    return registry_find_kind(registry, json_text(job, "stage"), json_text(job, "kind"));
}

static void find_judged(Step *step, const Registry *registry)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (path, json_get(step->job, "input_paths"))
        g_hash_table_insert(paths, path->string, path->valuestring);
    json_each (judged, json_get(step->job, "judged")) {
        Json *files = json_add_object(step->judged_files, NULL);
        json_each (name, json_get(judged, "files")) {
            g_autofree char *input = g_strconcat(json_text(judged, "id"), ".", name->valuestring, NULL);
            json_add_text(files, name->valuestring, g_hash_table_lookup(paths, input));
        }
        Finished finished = { json_text(judged, "id"), job_kind(registry, judged), json_get(judged, "axes"), files,
                              json_text(judged, "mismatch") };
        g_array_append_val(step->judged, finished);
    }
}

int step_process_run(const Registry *registry, const Kind *kind, RunFunction run, const Json *job)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    g_autoptr(GArray) judged = g_array_new(false, false, sizeof(Finished));
    g_autoptr(Json) judged_files = cJSON_CreateArray();
    Step step = { job, kind, texts, judged, judged_files };
    if (kind->role == ROLE_JUDGE)
        find_judged(&step, registry);
    fcntl(STEP_CHANNEL_FD, F_SETFD, FD_CLOEXEC);

    g_autoptr(GError) error = NULL;
    bool succeeded = run(&step, &error);
    fflush(NULL);
    if (!succeeded)
        send_event(executor_event("error", error->message));
    return succeeded ? EXIT_FINE : EXIT_FAILED;
}

int worker_main(const WorkerEntry *entries, int argc, char **argv)
{
    if (argc == 2 && text_is(argv[1], QUESTION_ARGUMENT))
        return question_answer(entries);
    size_t size = 0;
    g_autofree char *text = argc == 2 ? file_read(argv[1], SIZE_MAX, &size, NULL) : NULL;
    g_autoptr(Json) job = cJSON_ParseWithLength(text, size);
    for (const WorkerEntry *entry = entries; entry->kind; entry++)
        if (text_is(entry->kind->stage->name, json_text(job, "stage")) &&
            text_is(entry->kind->name, json_text(job, "kind")))
            return step_process_run(NULL, entry->kind, entry->run, job);
    fprintf(stderr, "%s is started by `engine` of the same version, not by hand\n", argv[0]);
    return EXIT_USAGE;
}
