#include "engine/campaign/record_format.h"

#include "engine/base/files.h"
#include "engine/campaign/campaign.h"

/* As record.c writes it, with a line for each step after it. */
#define STEPS_OPENING "  \"steps\": [\n"

static const Field text = { "text", FIELD_TEXT };
static const Field anything = { "value", FIELD_ANY };
static const Field artifact = { "artifact", FIELD_OBJECT, .fields = artifact_fields };

static const Field input_fields[] = {
    { "type", FIELD_TEXT, "file, executable, folder or gather.", .required = true },
    { "sha256", FIELD_DIGEST, "Its digest.", .required = true },
    { "file", FIELD_TEXT, "Its file name, unless it is a gather." },
    { 0 },
};

static const Field identity_fields[] = {
    { "kind", FIELD_TEXT, "STAGE/KIND.", .required = true },
    { "version", FIELD_INT, "The version of that kind.", .required = true },
    { "mends", FIELD_INT, "How often that version has been mended, if at all. Pins leave it out." },
    { "fields", FIELD_MAP, "The kind's fields.", .element = &anything },
    { "axes", FIELD_MAP, "The value of each axis.", .element = &text },
    { "vars", FIELD_MAP, "The vars that it mentions.", .element = &text },
    { "env", FIELD_MAP, "Its further variables.", .element = &text },
    { "inputs", FIELD_MAP, "Its inputs by name.",
      .element = &(const Field){ "input", FIELD_OBJECT, .fields = input_fields, .open = true, .nullable = true } },
    { "outputs", FIELD_MAP, "The file name of each output.", .element = &text },
    { "programs", FIELD_MAP, "The digest of each program.",
      .element = &(const Field){ "digest", FIELD_TEXT, .nullable = true } },
    { 0 },
};

static const Field step_fields[] = {
    { "id", FIELD_TEXT, "The step and its axes, such as speed[seed=1].", .required = true },
    { "step", FIELD_TEXT, "Its name in the manifest.", .required = true },
    { "stage", FIELD_TEXT, "Its stage.", .required = true },
    { "kind", FIELD_TEXT, "Its kind, where the stage has several.", .required = true, .nullable = true },
    { "axes", FIELD_MAP, "The value of each axis.", .required = true, .element = &text },
    { "state", FIELD_CHOICE, "What became of it.", .required = true,
      .choices = (const char *const[]){ "ran", "cached", "failed", "skipped", NULL } },
    { "key", FIELD_DIGEST, "The SHA-256 of the canonical text of 'identity'; null if its inputs never existed.",
      .required = true, .nullable = true },
    { "outputs", FIELD_MAP, "Its outputs by name.", .required = true, .element = &artifact },
    { "log", FIELD_OBJECT, "What it printed, if anything.", .fields = artifact_fields },
    { "wall_ns", FIELD_INT, "How long it took when it ran.", .required = true },
    { "deterministic", FIELD_BOOL, "Whether its outputs can be pinned.", .required = true },
    { "node", FIELD_TEXT, "The Slurm node on which it ran." },
    { "job", FIELD_TEXT, "The id of the Slurm job in which it ran." },
    { "pin", FIELD_CHOICE, "Present if the lock has a pin for it.",
      .choices = (const char *const[]){ "applies", "out_of_date", NULL } },
    { "message", FIELD_TEXT, "Why it failed, was skipped, mismatched or refused." },
    { "mismatched", FIELD_BOOL, "Present if it ran and found something wrong." },
    { "refused", FIELD_BOOL, "Present if it refused the campaign." },
    { "from", FIELD_MAP, "The STEP.OUTPUT behind each input that is no source.", .required = true, .element = &text },
    { "ingested", FIELD_BOOL, "Present if all that it read is a path outside the store, such as a repository." },
    { "sources", FIELD_MAP, "The paths among its inputs, if it has no identity.", .element = &artifact },
    { "identity", FIELD_OBJECT, "Its recipe, inputs and programs.", .fields = identity_fields, .open = true },
    { "documents", FIELD_MAP, "In a report: the content of each JSON output that the campaign keeps.",
      .element = &anything },
    { 0 },
};

static const Field step_field = { "step", FIELD_OBJECT, .fields = step_fields };

static const Field record_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "campaign", FIELD_TEXT, "In what a command prints: the campaign's folder." },
    { "name", FIELD_TEXT, "The manifest's name.", .required = true },
    { "id", FIELD_TEXT, "The time at which it started, which is also its folder's name.", .required = true },
    { "description", FIELD_TEXT, "The manifest's description." },
    { "engine", FIELD_TEXT, "The version of the engine that ran it.", .required = true },
    { "status", FIELD_CHOICE, "How it ended.", .required = true,
      .choices = (const char *const[]){ "ok", "failed", "refused", NULL } },
    { "interrupted", FIELD_BOOL, "Whether a signal ended it.", .required = true },
    { "started", FIELD_TEXT, "RFC 3339, in UTC.", .required = true },
    { "wall_ns", FIELD_INT, "How long it took.", .required = true },
    { "signer", FIELD_DIGEST, "The id of the key that signed it; only the signature shows that this is true." },
    { "manifest_sha256", FIELD_DIGEST, "The digest of its " CAMPAIGN_MANIFEST_FILE "." },
    { "tools", FIELD_MAP, "The programs that steps used in place, by their way from the manifest.",
      .element = &artifact },
    { "steps", FIELD_LIST, "Each instance of each step, after those that it needs.", .required = true,
      .element = &step_field },
    { 0 },
};

const Document campaign_document = {
    .name = "campaign",
    .help = "A campaign's " CAMPAIGN_RECORD_FILE ", and what `engine run` and `engine report` print as JSON.",
    .version = 1,
    .value = &(const Field){ "campaign", FIELD_OBJECT, .fields = record_fields },
};

static bool opens_steps(const GString *head)
{
    g_autofree char *closed = g_strconcat(head->str, "]}", NULL);
    g_autoptr(Json) record = json_parse(closed, strlen(closed), NULL);
    return record != NULL;
}

/* NULL unless the line is one sound step and a comma. */
static Json *parse_step(const char *line, size_t length)
{
    g_autoptr(Json) step = g_str_has_suffix(line, ",\n") ? json_parse(line, length - strlen(",\n"), NULL) : NULL;
    return step && field_check(&step_field, step, NULL) ? g_steal_pointer(&step) : NULL;
}

/* Adds to `steps` those at the start that have a line each, and returns the record without them. */
static Json *peel_steps(FILE *file, const StepReducer *reducer, Json *steps)
{
    g_autoptr(GString) rest = g_string_new(NULL);
    g_autofree char *line = NULL;
    size_t room = 0;
    bool opened = false, peeling = false;
    for (ssize_t length; (length = getline(&line, &room, file)) > 0;) {
        Json *step = peeling ? parse_step(line, (size_t)length) : NULL;
        if (step) {
            json_add(steps, NULL, reducer->reduce(step, reducer->data));
            continue;
        }
        g_string_append_len(rest, line, length);
        bool opens = !opened && g_str_has_suffix(line, STEPS_OPENING);
        peeling = opens && opens_steps(rest);
        opened |= opens;
    }
    g_autoptr(Json) record = ferror(file) ? NULL : json_parse(rest->str, rest->len, NULL);
    bool sound = record && document_check(&campaign_document, record, NULL) &&
                 (!steps->child || json_first(json_get(record, "steps")));
    return sound ? g_steal_pointer(&record) : NULL;
}

Json *record_read_reduced(const char *path, const StepReducer *reducer, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    g_autoptr(Json) steps = cJSON_CreateArray();
    struct stat status;
    bool fits = file && fstat(fileno(file), &status) == 0 && (size_t)status.st_size <= JSON_MAX_FILE_BYTES;
    Json *record = fits ? peel_steps(file, reducer, steps) : NULL;
    /* Only a reading of the whole can name the place of a fault. */
    if (!record)
        return document_read(&campaign_document, path, error);
    Json *others = (Json *)json_get(record, "steps");
    while (others->child)
        json_add(steps, NULL, reducer->reduce(cJSON_DetachItemViaPointer(others, others->child), reducer->data));
    others->child = g_steal_pointer(&steps->child);
    return record;
}

bool record_step_is_plain(const Json *step)
{
    json_each (output, json_get(step, "outputs"))
        if (json_has(output, "path"))
            return false;
    json_each (origin, json_get(step, "from"))
        if (strchr(origin->string, '.'))
            return false;
    return true;
}

Json *record_outline_step(Json *step)
{
    static const char *const unreported[] = { "key", "deterministic", "sources", "identity" };
    for (size_t i = 0; i < G_N_ELEMENTS(unreported); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(step, unreported[i]);
    if (!json_has(json_get(step, "log"), "path"))
        cJSON_DeleteItemFromObjectCaseSensitive(step, "log");
    Json *outputs = (Json *)json_get(step, "outputs");
    for (Json *output = outputs->child, *next; output; output = next) {
        next = output->next;
        if (!json_has(output, "path"))
            cJSON_Delete(cJSON_DetachItemViaPointer(outputs, output));
    }
    /* Only a kind that presents its kept outputs reads the axes. */
    if (!outputs->child)
        cJSON_DeleteItemFromObjectCaseSensitive(step, "axes");
    if (!json_first(json_get(step, "from")))
        cJSON_DeleteItemFromObjectCaseSensitive(step, "from");
    return step;
}
