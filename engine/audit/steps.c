#include "engine/audit/auditor.h"

#include "engine/base/files.h"
#include "engine/run/lock.h"

typedef struct {
    Auditor *auditor;
    const Lock *lock;
    GHashTable *gathers[2]; /* the input that each gather gives, by bytes and by content; many steps may take one */
} StepAudit;

static const char *type_of(const Json *output)
{
    return json_bool(output, "folder") ? "folder" : json_bool(output, "executable") ? "executable" : "file";
}

static const char *digest_of(const Json *output, bool by_content)
{
    return json_text(output, by_content && json_has(output, "content_sha256") ? "content_sha256" : "sha256");
}

static Json *derive_gather(const GPtrArray *producers, const char *name, bool by_content)
{
    /* Each is ENTRY, a NUL, and the start of its line. */
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < producers->len; i++) {
        const Json *output = json_get(json_get(producers->pdata[i], "outputs"), name);
        if (!output)
            return NULL;
        g_autofree char *entry = task_entry_of_id(json_text(producers->pdata[i], "id"));
        g_ptr_array_add(lines, g_strdup_printf("%s%c%s %s", entry, 0, type_of(output), digest_of(output, by_content)));
    }
    names_sort(lines);
    g_autoptr(Hasher) hasher = hasher_new();
    for (guint i = 0; i < lines->len; i++) {
        const char *entry = lines->pdata[i];
        g_autofree char *line = g_strconcat(entry + strlen(entry) + 1, " ", entry, "\n", NULL);
        hasher_add(hasher, line, strlen(line));
    }
    Digest digest = hasher_finish(hasher);
    Json *input = cJSON_CreateObject();
    json_add_text(input, "type", "gather");
    json_add_digest(input, "sha256", &digest);
    return input;
}

/* The input as the outputs of its producers make it; NULL if they have none. */
static Json *derive_input(const StepAudit *audit, const char *origin, bool gathered, bool by_content)
{
    const char *name;
    g_autoptr(GPtrArray) producers = step_index_producers(&audit->auditor->steps, origin, &name);
    if (producers->len == 0 || (producers->len > 1 && !gathered))
        return NULL;
    if (gathered) {
        if (!g_hash_table_contains(audit->gathers[by_content], origin))
            g_hash_table_insert(audit->gathers[by_content], (char *)origin, derive_gather(producers, name, by_content));
        return cJSON_Duplicate(g_hash_table_lookup(audit->gathers[by_content], origin), true);
    }
    const Json *output = json_get(json_get(producers->pdata[0], "outputs"), name);
    if (!output)
        return NULL;
    Json *input = cJSON_CreateObject();
    json_add_text(input, "type", type_of(output));
    json_add_text(input, "sha256", digest_of(output, by_content));
    json_add_text(input, "file", json_text(output, "file"));
    return input;
}

static void check_inputs(const StepAudit *audit, const Json *step)
{
    g_autoptr(GHashTable) inputs = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (input, json_get(json_get(step, "identity"), "inputs"))
        if (input->string)
            g_hash_table_insert(inputs, input->string, (Json *)input);
    json_each (origin, json_get(step, "from")) {
        const Json *stated = g_hash_table_lookup(inputs, origin->string);
        bool gathered = text_is(json_text(stated, "type"), "gather");
        g_autoptr(Json) derived = derive_input(audit, origin->valuestring, gathered, false);
        if (!cJSON_Compare(stated, derived, true))
            auditor_refuse(audit->auditor, step, "its input '%s' is not what %s is in this campaign", origin->string,
                           origin->valuestring);
    }
}

static void check_identity(Auditor *auditor, const Json *step)
{
    const Json *identity = json_get(step, "identity");
    Digest key = json_hash(identity);
    auditor->checked.keys++;
    if (!text_is(json_text(step, "key"), digest_hex(&key).text))
        auditor_refuse(auditor, step, "its key is not %s, which its recipe, inputs and programs give",
                       digest_hex(&key).text);
    const char *kind = json_text(step, "kind");
    g_autofree char *label = g_strconcat(json_text(step, "stage"), kind ? "/" : NULL, kind, NULL);
    if (!text_is(json_text(identity, "kind"), label) ||
        !cJSON_Compare(json_get(identity, "axes"), json_get(step, "axes"), true))
        auditor_refuse(auditor, step, "its key is that of another kind of step, or of other axes");
    g_autoptr(Json) files = cJSON_CreateObject();
    json_each (output, json_get(step, "outputs"))
        json_add_text(files, output->string, json_text(output, "file"));
    const char *state = json_text(step, "state");
    if (text_is(state, "ran") || text_is(state, "cached") ? !cJSON_Compare(files, json_get(identity, "outputs"), true)
                                                          : files->child != NULL)
        auditor_refuse(auditor, step, "it does not have the outputs that its recipe and its state call for");
}

static Digest derive_pin_key(const StepAudit *audit, const Json *step)
{
    g_autoptr(Json) portable = cJSON_Duplicate(json_get(step, "identity"), true);
    cJSON_DeleteItemFromObjectCaseSensitive(portable, "programs");
    cJSON_DeleteItemFromObjectCaseSensitive(portable, "mends");
    json_each (origin, json_get(step, "from")) {
        Json *input = (Json *)json_get(json_get(portable, "inputs"), origin->string);
        bool gathered = text_is(json_text(input, "type"), "gather");
        g_autoptr(Json) derived = derive_input(audit, origin->valuestring, gathered, true);
        if (!derived || !cJSON_IsObject(input))
            continue;
        cJSON_DeleteItemFromObjectCaseSensitive(input, "sha256");
        json_add_text(input, "sha256", json_text(derived, "sha256"));
    }
    return json_hash(portable);
}

static const char *derive_pin_state(const StepAudit *audit, const Json *step)
{
    Digest pinned;
    if (!audit->lock || !json_bool(step, "deterministic") || !lock_key(audit->lock, json_text(step, "id"), &pinned))
        return NULL;
    Digest key = derive_pin_key(audit, step);
    bool applies = digest_equal(&key, &pinned);
    json_each (output, json_get(json_get(step, "identity"), "outputs"))
        applies &= output->string && json_has(lock_outputs(audit->lock, json_text(step, "id")), output->string);
    return applies ? "applies" : "out_of_date";
}

static void check_pin(const StepAudit *audit, const Json *step)
{
    const char *state = derive_pin_state(audit, step), *stated = json_text(step, "pin");
    if (!text_is(state, stated))
        auditor_refuse(audit->auditor, step,
                       "the record gives its pin as '%s', but by " CAMPAIGN_PINS_FILE " it is '%s'",
                       stated ? stated : "none", state ? state : "none");
    if (!text_is(state, "applies"))
        return;
    audit->auditor->checked.pins++;
    json_each (output, json_get(step, "outputs")) {
        const char *pinned = json_text(lock_outputs(audit->lock, json_text(step, "id")), output->string);
        if (pinned && !text_is(pinned, digest_of(output, true)))
            auditor_refuse(audit->auditor, step, "output '%s' is pinned to %s, but is %s", output->string, pinned,
                           digest_of(output, true));
    }
}

static void check_status(Auditor *auditor)
{
    const Json *record = auditor->campaign->record;
    bool failed = json_bool(record, "interrupted"), refused = false, mismatched = false;
    json_each (step, json_get(record, "steps")) {
        failed |= text_is(json_text(step, "state"), "failed");
        refused |= json_bool(step, "refused");
        mismatched |= json_bool(step, "mismatched");
    }
    const char *status = failed ? "failed" : refused ? "refused" : mismatched ? "failed" : "ok";
    if (!text_is(status, json_text(record, "status")))
        auditor_refuse(auditor, NULL, "the record gives its status as '%s', but by its steps it is '%s'",
                       json_text(record, "status"), status);
}

void audit_steps(Auditor *auditor)
{
    g_autofree char *path = g_build_filename(auditor->campaign->folder, CAMPAIGN_PINS_FILE, NULL);
    g_autoptr(Lock) lock = NULL;
    g_autoptr(GError) fault = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !lock_read(path, &lock, &fault))
        auditor_refuse(auditor, NULL, "%s", fault->message);
    /* Campaigns of earlier versions do not keep their pins. */
    bool has_pins = !fault && json_has(auditor->campaign->record, "manifest_sha256");
    g_autoptr(GHashTable) by_bytes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)cJSON_Delete);
    g_autoptr(GHashTable) by_content =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)cJSON_Delete);
    StepAudit audit = { auditor, lock, { by_bytes, by_content } };
    json_each (step, json_get(auditor->campaign->record, "steps")) {
        if (g_hash_table_lookup(auditor->steps.by_id, json_text(step, "id")) != step)
            auditor_refuse(auditor, step, "the record has it twice");
        if (!json_has(step, "identity")) {
            if (json_has(step, "key") || json_first(json_get(step, "outputs")))
                auditor_refuse(auditor, step, "it has a key or outputs, but no recipe that they follow from");
            continue;
        }
        check_identity(auditor, step);
        check_inputs(&audit, step);
        if (has_pins)
            check_pin(&audit, step);
        else if (json_has(step, "pin"))
            auditor_skip(auditor, step, "its pin is not in the campaign");
    }
    check_status(auditor);
}
