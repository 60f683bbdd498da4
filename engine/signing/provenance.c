#include "engine/signing/provenance.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/signing/checkpoints.h"

/* The states of the record, and what the statement calls them. */
static const char *const states[][2] = {
    { "ran", "ran" }, { "cached", "reused" }, { "failed", "failed" }, { "skipped", "skipped" }
};

struct Provenance {
    GString *steps[G_N_ELEMENTS(states)];
    GString *dependencies;
    GHashTable *listed; /* their digests */
};

Provenance *provenance_new(void)
{
    Provenance *provenance = g_new(Provenance, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        provenance->steps[i] = g_string_new(NULL);
    provenance->dependencies = g_string_new(NULL);
    provenance->listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return provenance;
}

void provenance_free(Provenance *provenance)
{
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        g_string_free(provenance->steps[i], true);
    g_string_free(provenance->dependencies, true);
    g_hash_table_unref(provenance->listed);
    g_free(provenance);
}

static void append_item(GString *items, const Json *item)
{
    if (items->len > 0)
        g_string_append_c(items, ',');
    json_append(items, item, JSON_LINE);
}

static void add_items(Json *parent, const char *key, const GString *items)
{
    g_autofree char *array = g_strconcat("[", items->str, "]", NULL);
    json_add(parent, key, cJSON_CreateRaw(array));
}

void provenance_add_step(Provenance *provenance, const Json *step)
{
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        if (text_is(json_text(step, "state"), states[i][0]))
            append_item(provenance->steps[i], json_get(step, "id"));
}

static Json *descriptor_new(const char *name, const char *algorithm, const Digest *digest)
{
    Json *descriptor = cJSON_CreateObject();
    g_autofree char *uri = g_utf8_validate(name, -1, NULL) ? NULL : g_uri_escape_string(name, "/", false);
    json_add_text(descriptor, uri ? "uri" : "name", uri ? uri : name);
    json_add_digest(json_add_object(descriptor, "digest"), algorithm, digest);
    return descriptor;
}

bool provenance_add_dependency(Provenance *provenance, const char *name, const Digest *digest, bool folder)
{
    if (!g_hash_table_add(provenance->listed, g_strconcat(digest_hex(digest).text, folder ? ".d" : NULL, NULL)))
        return false;
    g_autoptr(Json) descriptor = descriptor_new(name, folder ? "engineFolder1" : "sha256", digest);
    append_item(provenance->dependencies, descriptor);
    return true;
}

static void add_times(Json *metadata, const Json *record)
{
    json_add_text(metadata, "startedOn", json_text(record, "started"));
    g_autoptr(GTimeZone) utc = g_time_zone_new_offset(0);
    g_autoptr(GDateTime) start = g_date_time_new_from_iso8601(json_text(record, "started"), utc);
    g_autoptr(GDateTime) end = start ? g_date_time_add(start, json_int(record, "wall_ns") / 1000) : NULL;
    g_autofree char *text = end ? g_date_time_format_iso8601(end) : NULL;
    json_add_text(metadata, "finishedOn", text);
}

Json *provenance_statement(const Provenance *provenance, const Json *record)
{
    Json *statement = cJSON_CreateObject();
    json_add_text(statement, "_type", "https://in-toto.io/Statement/v1");
    json_add_text(statement, "predicateType", "https://slsa.dev/provenance/v1");
    Json *predicate = json_add_object(statement, "predicate");
    Json *definition = json_add_object(predicate, "buildDefinition");
    json_add_text(definition, "buildType", "urn:engine:campaign:v1");
    Json *parameters = json_add_object(definition, "externalParameters");
    json_add_text(parameters, "campaign", json_text(record, "name"));
    json_add_text(parameters, "manifestSha256", json_text(record, "manifest_sha256"));
    add_items(definition, "resolvedDependencies", provenance->dependencies);

    Json *details = json_add_object(predicate, "runDetails"), *builder = json_add_object(details, "builder");
    json_add_format(builder, "id", "urn:engine:runner:%s", json_text(record, "signer"));
    json_add_text(json_add_object(builder, "version"), "engine", json_text(record, "engine"));
    Json *metadata = json_add_object(details, "metadata");
    json_add_format(metadata, "invocationId", "%s/%s", json_text(record, "name"), json_text(record, "id"));
    add_times(metadata, record);
    json_add_text(details, "engine_status", json_text(record, "status"));
    Json *steps = json_add_object(details, "engine_steps");
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        add_items(steps, states[i][1], provenance->steps[i]);
    return statement;
}

Json *provenance_subject(const Tree *tree, size_t index, const Json *checkpoints)
{
    const TreeEntry *entry = tree_entry(tree, index);
    if (entry->type == ENTRY_LINK)
        return descriptor_new(entry->path, "engineLink1", &entry->digest);
    if (entry->type == ENTRY_FOLDER) {
        size_t next = index + 1;
        if (index == 0 || (next < tree->entries->len && path_is_within(tree_entry(tree, next)->path, entry->path)))
            return NULL;
        Digest empty = tree_digest_of(tree, index);
        return descriptor_new(entry->path, "engineFolder1", &empty);
    }
    Json *subject = descriptor_new(entry->path, "sha256", &entry->digest);
    Json *annotations = entry->type == ENTRY_EXECUTABLE || checkpoints ? json_add_object(subject, "annotations") : NULL;
    if (entry->type == ENTRY_EXECUTABLE)
        json_add_bool(annotations, "executable", true);
    if (checkpoints)
        json_add_copy(annotations, "sha256States", checkpoints);
    return subject;
}

static bool append_subjects(GString *text, const char *folder, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(folder, NULL, error);
    g_autoptr(GPtrArray) checkpoints = tree ? checkpoints_new(tree) : NULL;
    if (!tree || !checkpoints_hash(tree, checkpoints, error))
        return false;
    for (guint i = 0; i < tree->entries->len; i++) {
        g_autoptr(Json) subject = provenance_subject(tree, i, checkpoints->pdata[i]);
        if (subject)
            append_item(text, subject);
    }
    return true;
}

bool provenance_sign(const Provenance *provenance, const Json *record, const char *folder, const PrivateKey *key,
                     GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!append_subjects(text, folder, error))
        return false;
    g_autoptr(Json) statement = provenance_statement(provenance, record);
    g_autofree char *rest = json_print(statement, JSON_LINE);
    g_string_prepend(text, "{\"subject\":[");
    g_string_append(g_string_append(text, "],"), rest + strlen("{"));
    g_autofree char *path = g_build_filename(folder, PROVENANCE_FILE, NULL);
    return envelope_write(path, text, key, error);
}

const char *subject_name(const Json *subject)
{
    const char *name = json_text(subject, json_has(subject, "uri") ? "uri" : "name");
    return name ? name : "";
}

const Json *subject_checkpoints(const Json *subject)
{
    return json_get(json_get(subject, "annotations"), "sha256States");
}

bool statement_covers(const Json *statement, const char *name, const Digest *digest)
{
    const Json *subject = json_find(json_get(statement, "subject"), "name", name);
    return text_is(json_text(json_get(subject, "digest"), "sha256"), digest_hex(digest).text);
}
