#include "engine/campaign/record.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/campaign/git_rules.h"
#include "engine/campaign/provisions.h"
#include "engine/signing/secret.h"

#include <errno.h>

#define DRAFT_PREFIX ".draft-"

typedef struct {
    const Run *run;
    const char *folder;
    const PrivateKey *key;
    const GArray *secrets; /* the public half of `key` */
    Provenance *provenance;
    GHashTable *admitted; /* the steps whose summaries are for git */
    GPtrArray *for_git;
} Writer;

/* Copies a stored object to SHELF/STEP/AXES/FILE, and notes that path in `described` unless it has one. */
static bool keep_copy(const Writer *writer, const char *shelf, const Task *task, const Artifact *artifact,
                      const char *file, Json *described, GError **error)
{
    g_autofree char *parent =
        g_build_filename(shelf, task->step->name->text, task->step->axes->len > 0 ? task->entry : NULL, NULL);
    g_autofree char *folder = g_build_filename(writer->folder, parent, NULL);
    g_autofree char *to = g_build_filename(folder, file, NULL);
    g_autofree char *from = object_path(writer->run->store->path, artifact);
    if (!store_has(writer->run->store, artifact))
        return fail(error, "the stored file '%s' of step '%s' was damaged or removed during this run; run again", file,
                    task->id);
    g_autoptr(GError) leak = NULL;
    if (!secret_check_absent(writer->secrets, from, &leak)) {
        g_autofree char *note =
            g_strdup_printf("'%s' of %s is left out of the campaign: %s", file, task->id, leak->message);
        g_autofree char *printable = text_printable(note);
        fprintf(stderr, "%s\n", printable);
        return true;
    }
    if (!json_has(described, "path"))
        json_add_format(described, "path", "%s/%s", parent, file);
    if (text_is(shelf, "steps") && g_str_has_suffix(file, ".json") &&
        g_hash_table_contains(writer->admitted, task->step))
        g_ptr_array_add(writer->for_git, g_build_filename(parent, file, NULL));
    return folder_make(folder, error) && artifact_copy(artifact, from, to, error);
}

static bool shares_file_name(const Task *task, const Output *output)
{
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        if (task_output(task, i) != output && task_output(task, i)->published &&
            text_is(task_output(task, i)->file, output->file))
            return true;
    return false;
}

static bool add_outputs(const Writer *writer, const Task *task, Json *step, GError **error)
{
    const Outcome *outcome = run_outcome(writer->run, task);
    Json *outputs = json_add_object(step, "outputs");
    for (guint i = 0; outcome->outputs && i < task->recipe->outputs->len; i++) {
        const Output *output = task_output(task, i);
        const Artifact *artifact = &outcome->outputs[i];
        Json *described = json_add(outputs, output->name, artifact_to_json(artifact));
        const Port *port = port_find(task->step->kind->outputs, output->name);
        if (port && port->kept && !keep_copy(writer, "steps", task, artifact, output->file, described, error))
            return false;
        if (!output->published)
            continue;
        g_autofree char *file = shares_file_name(task, output) ? g_strconcat(output->name, "-", output->file, NULL)
                                                               : g_strdup(output->file);
        if (!keep_copy(writer, "files", task, artifact, file, described, error))
            return false;
    }
    if (!outcome->log)
        return true;
    Json *log = json_add(step, "log", artifact_to_json(outcome->log));
    return outcome->state != TASK_FAILED || keep_copy(writer, "steps", task, outcome->log, "log", log, error);
}

static void add_findings(Json *step, const Outcome *outcome)
{
    if (outcome->node) {
        json_add_text(step, "node", outcome->node);
        json_add_text(step, "job", outcome->job);
    }
    if (outcome->pin != PIN_NONE)
        json_add_text(step, "pin", outcome->pin == PIN_APPLIES ? "applies" : "out_of_date");
    g_autofree char *message = outcome->message ? g_utf8_make_valid(outcome->message, -1) : NULL;
    if (message)
        json_add_text(step, "message", message);
    if (outcome->mismatched)
        json_add_bool(step, "mismatched", true);
    if (outcome->refused)
        json_add_bool(step, "refused", true);
}

/* An identity names the sources too, but a step that never started has none. */
static void add_sources(Json *step, const Run *run, const Task *task)
{
    Json *sources = NULL;
    for (guint i = 0; i < task->links->len; i++) {
        Artifact source;
        if (!task_link(task, i)->source || !run_input(run, task_link(task, i), NULL, &source))
            continue;
        sources = sources ? sources : json_add_object(step, "sources");
        json_add(sources, task_link(task, i)->name, artifact_to_json(&source));
    }
}

static void add_origins(Json *step, const Run *run, const Task *task)
{
    const Outcome *outcome = run_outcome(run, task);
    if (task_ingests(task))
        json_add_bool(step, "ingested", true);
    json_add(step, "from", task_origins(task));
    if (outcome->identity)
        json_add(step, "identity", cJSON_CreateRaw(outcome->identity));
    else
        add_sources(step, run, task);
}

/* Each step is written as one line at once: a tree for each would take several times the memory. */
static bool add_step(const Writer *writer, const Task *task, FILE *file, Json *steps, GError **error)
{
    const Outcome *outcome = run_outcome(writer->run, task);
    g_autoptr(Json) step = cJSON_CreateObject();
    json_add_text(step, "id", task->id);
    json_add_text(step, "step", task->step->name->text);
    json_add_text(step, "stage", task->step->kind->stage->name);
    json_add_text(step, "kind", task->step->kind->name);
    json_add(step, "axes", task_axes(task));
    json_add_text(step, "state", task_state_name(outcome->state));
    json_add_text(step, "key", outcome->identity ? digest_hex(&outcome->key).text : NULL);
    if (!add_outputs(writer, task, step, error))
        return false;
    json_add_int(step, "wall_ns", outcome->wall_ns);
    json_add_bool(step, "deterministic", task->deterministic);
    add_findings(step, outcome);
    add_origins(step, writer->run, task);
    provenance_add_step(writer->provenance, step);
    g_autofree char *line = json_print(step, JSON_LINE);
    secret_blot(writer->secrets, line);
    fprintf(file, "%s\n    %s", steps->child ? "," : "", line);
    cJSON_DeleteItemFromObjectCaseSensitive(step, "from");
    json_add(steps, NULL, record_outline_step(g_steal_pointer(&step)));
    return true;
}

/* Writes `record` with the steps as its last member, and adds them to it. */
static bool write_with_steps(const Writer *writer, Json *record, GError **error)
{
    g_autofree char *path = g_build_filename(writer->folder, CAMPAIGN_RECORD_FILE, NULL);
    g_autoptr(FILE) file = fopen(path, "we");
    if (!file)
        return fail_errno(error, "writing '%s'", path);
    Json *steps = json_add_array(record, "steps");
    g_autofree char *head = json_print(record, JSON_PRETTY);
    fwrite(head, 1, (size_t)(strrchr(head, ']') - head), file);
    for (guint i = 0; i < writer->run->tasks->len; i++)
        if (!add_step(writer, writer->run->tasks->pdata[i], file, steps, error))
            return false;
    fputs("\n  ]\n}\n", file);
    return (!ferror(file) && fclose(g_steal_pointer(&file)) == 0) || fail_errno(error, "writing '%s'", path);
}

static ShortText format_time(int64_t since_1970_ns, bool compact)
{
    struct tm parts;
    gmtime_r(&(time_t){ since_1970_ns / NS_PER_SECOND }, &parts);
    ShortText whole;
    strftime(whole.text, sizeof whole.text, compact ? "%Y%m%dT%H%M%S" : "%Y-%m-%dT%H:%M:%S", &parts);
    return format_short("%s.%06dZ", whole.text, (int)(since_1970_ns % NS_PER_SECOND / 1000));
}

static Json *fill_folder(const Writer *writer, const char *id, GError **error)
{
    static const char *const statuses[] = { [EXIT_FINE] = "ok", [EXIT_FAILED] = "failed", [EXIT_REFUSED] = "refused" };
    const Run *run = writer->run;
    const Manifest *manifest = run->plan->manifest;
    g_autoptr(Json) record = document_new(&campaign_document);
    json_add_text(record, "name", manifest->name);
    json_add_text(record, "id", id);
    if (manifest->description)
        json_add_text(record, "description", manifest->description);
    json_add_text(record, "engine", ENGINE_VERSION);
    json_add_text(record, "status", statuses[run_exit_code(run)]);
    json_add_bool(record, "interrupted", run->interrupted_by != 0);
    json_add_text(record, "started", format_time(run->started_ns, false).text);
    json_add_int(record, "wall_ns", MAX(0, clock_read_ns(CLOCK_REALTIME) - run->started_ns));
    json_add_text(record, "signer", public_key_id(private_key_public(writer->key)).text);
    bool written =
        provisions_write(&(Draft){ run, writer->folder, writer->secrets, writer->provenance }, record, error) &&
        write_with_steps(writer, record, error) && git_rules_show(writer->folder, writer->for_git, error) &&
        provenance_sign(writer->provenance, record, writer->folder, writer->key, error);
    return written ? g_steal_pointer(&record) : NULL;
}

static Json *write_draft(const Run *run, const char *folder, const char *id, GError **error)
{
    g_autoptr(PrivateKey) key = runner_key(error);
    if (!key)
        return NULL;
    g_autoptr(GArray) secrets =
        g_array_append_vals(g_array_new(false, false, sizeof(PublicKey)), private_key_public(key), 1);
    g_autoptr(Provenance) provenance = provenance_new();
    g_autoptr(GHashTable) admitted = git_rules_admitted(run);
    g_autoptr(GPtrArray) for_git = g_ptr_array_new_with_free_func(g_free);
    return fill_folder(&(Writer){ run, folder, key, secrets, provenance, admitted, for_git }, id, error);
}

/* The link is made under the draft's name, so that a later run removes either if this one is killed. */
static bool publish(const char *draft, const char *parent, const char *id, GError **error)
{
    g_autofree char *folder = g_build_filename(parent, id, NULL);
    g_autofree char *latest = g_build_filename(parent, CAMPAIGN_LATEST, NULL);
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    g_hash_table_add(paths, (void *)draft);
    return objects_flush(parent, paths, error) &&
           (rename(draft, folder) == 0 || fail_errno(error, "making '%s'", folder)) &&
           ((symlink(id, draft) == 0 && rename(draft, latest) == 0) || fail_errno(error, "linking '%s'", latest)) &&
           path_flush(parent, error);
}

char *record_write(const Run *run, const char *results, Json **out_record, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(results, NULL);
    g_autofree char *parent = g_build_filename(absolute, run->plan->manifest->name, NULL);
    /* The process id tells apart two runs that started in the same microsecond. */
    ShortText id = format_short("%s-%d", format_time(run->started_ns, true).text, (int)getpid());
    owned_folders_sweep(parent, DRAFT_PREFIX);
    g_auto(OwnedFolder) draft = { 0 };
    if (!owned_folder_make(&draft, parent, DRAFT_PREFIX, error))
        return NULL;
    g_autoptr(Json) record = git_rules_hide_all(parent, error) ? write_draft(run, draft.path, id.text, error) : NULL;
    if (!record || !publish(draft.path, parent, id.text, error)) {
        path_remove(draft.path, NULL);
        return NULL;
    }
    *out_record = g_steal_pointer(&record);
    return g_build_filename(parent, id.text, NULL);
}

bool record_check_folder(const char *results, const char *name, GError **error)
{
    g_autofree char *folder = g_build_filename(results, name, NULL);
    g_autofree char *latest = g_build_filename(folder, CAMPAIGN_LATEST, NULL);
    struct stat status;
    if (lstat(latest, &status) == 0 && S_ISDIR(status.st_mode))
        return fail(error, "'%s' must be a link, but is a folder, as after a copy that followed links; remove it",
                    latest);
    g_autoptr(PrivateKey) key = runner_key(error);
    return key && folder_make(folder, error) &&
           (access(folder, W_OK) == 0 || fail_errno(error, "writing to '%s'", folder));
}
