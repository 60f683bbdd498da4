#include "engine/run/lock.h"

static const Field pin_fields[] = {
    { "key", FIELD_DIGEST, "The step's key without its programs. The pin applies while this is unchanged.",
      .required = true },
    { "outputs", FIELD_MAP, "The digest of each output, or of its logical content.", .required = true,
      .element = &(const Field){ "digest", FIELD_DIGEST } },
    { 0 },
};

static const Field lock_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "steps", FIELD_MAP, "The pins, by step id.", .required = true,
      .element = &(const Field){ "pin", FIELD_OBJECT, .fields = pin_fields } },
    { 0 },
};

const Document lock_document = {
    .name = "lock",
    .help = "NAME.lock, which `engine pin` writes beside NAME.yaml.",
    .version = 1,
    .value = &(const Field){ "lock", FIELD_OBJECT, .fields = lock_fields },
};

struct Lock {
    Json *document;
    GHashTable *pins;
};

char *lock_path(const char *manifest_path)
{
    const char *dot = strrchr(manifest_path, '.');
    bool has_ending = dot && (g_ascii_strcasecmp(dot, ".yaml") == 0 || g_ascii_strcasecmp(dot, ".yml") == 0);
    return g_strdup_printf("%.*s.lock", (int)(has_ending ? (size_t)(dot - manifest_path) : strlen(manifest_path)),
                           manifest_path);
}

static Lock *lock_of(Json *taken)
{
    Lock *lock = g_new(Lock, 1);
    *lock = (Lock){ taken, g_hash_table_new(g_str_hash, g_str_equal) };
    json_each (pin, json_get(taken, "steps"))
        g_hash_table_insert(lock->pins, pin->string, (void *)pin);
    return lock;
}

Lock *lock_new(void)
{
    Json *document = document_new(&lock_document);
    json_add_object(document, "steps");
    return lock_of(document);
}

bool lock_read(const char *path, Lock **out_lock, GError **error)
{
    *out_lock = NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
        return true;
    Json *document = document_read(&lock_document, path, error);
    if (!document) {
        error_blame_usage(error);
        return false;
    }
    *out_lock = lock_of(document);
    return true;
}

bool lock_write(const Lock *lock, const char *path, GError **error)
{
    return json_write_file(path, lock->document, error);
}

void lock_free(Lock *lock)
{
    g_hash_table_unref(lock->pins);
    cJSON_Delete(lock->document);
    g_free(lock);
}

Json *lock_add(Lock *lock, const char *id, const Digest *pin_key)
{
    Json *pin = json_add_object((Json *)json_get(lock->document, "steps"), id);
    g_hash_table_insert(lock->pins, pin->string, pin);
    json_add_digest(pin, "key", pin_key);
    return json_add_object(pin, "outputs");
}

bool lock_key(const Lock *lock, const char *id, Digest *out_pin_key)
{
    return json_digest(g_hash_table_lookup(lock->pins, id), "key", out_pin_key);
}

const Json *lock_outputs(const Lock *lock, const char *id)
{
    return json_get(g_hash_table_lookup(lock->pins, id), "outputs");
}
