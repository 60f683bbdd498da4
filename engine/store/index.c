#include "engine/store/index.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/store/database.h"
#include "engine/store/journal.h"
#include "engine/store/objects.h"

#include <string.h>

struct Index {
    Database *database;
    char *work;
    char *journal;
    bool on_disk;
    /* What awaits the next flush. */
    GHashTable *digests; /* by fingerprint */
    GHashTable *results; /* texts by key */
    GHashTable *objects; /* paths */
    GString *unwritten;  /* entries that the journal did not take */
    int64_t unflushed_since_ns;
};

static const Digest journal_mark_key = { 0 };

static void await_flush(Index *index)
{
    if (!index->unflushed_since_ns)
        index->unflushed_since_ns = monotonic_ns();
}

int64_t index_unflushed_since_ns(const Index *index)
{
    return index->unflushed_since_ns;
}

static void take_entry(const Digest *key, const char *text, void *data)
{
    Index *index = data;
    g_hash_table_insert(index->results, g_memdup2(key, sizeof *key), g_strdup(text));
    g_autoptr(Json) result = cJSON_Parse(text);
    g_autoptr(GArray) artifacts = artifacts_of_result(result);
    for (guint i = 0; i < artifacts->len; i++)
        g_hash_table_add(index->objects, object_path(index->work, &g_array_index(artifacts, Artifact, i)));
}

static bool get_exactly(Database *database, Table table, const Digest *key, void *out_value, size_t size)
{
    g_autoptr(GBytes) value = database_get(database, table, key);
    bool found = value && g_bytes_get_size(value) == size;
    if (found)
        memcpy(out_value, g_bytes_get_data(value, NULL), size);
    return found;
}

static void put_all(Database *database, Table table, GHashTable *values)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, values);
    for (void *key, *value; g_hash_table_iter_next(&iterator, &key, &value);)
        database_put(database, table, key, value, table == TABLE_DIGESTS ? sizeof(Digest) : strlen(value));
}

/* Results come from the journal, so that those of rival and killed runs come too. */
static bool take_batch(Index *index, GError **error)
{
    JournalMark mark = { 0 };
    get_exactly(index->database, TABLE_HINTS, &journal_mark_key, &mark, sizeof mark);
    journal_read(index->journal, &mark, take_entry, index);
    if (!database_commit(index->database, error))
        return false;
    bool has_results = g_hash_table_size(index->results) > 0;
    if (has_results)
        g_hash_table_add(index->objects, g_strdup(index->journal));
    if (index->on_disk && !objects_flush(index->work, index->objects, error))
        return false;
    put_all(index->database, TABLE_DIGESTS, index->digests);
    put_all(index->database, TABLE_RESULTS, index->results);
    if (has_results)
        database_put(index->database, TABLE_HINTS, &journal_mark_key, &mark, sizeof mark);
    return database_commit(index->database, error);
}

bool index_flush(Index *index, GError **error)
{
    index->unflushed_since_ns = 0;
    if (!journal_append(index->journal, index->unwritten, error) || !take_batch(index, error) ||
        (database_replace_if_damaged(index->database) && !take_batch(index, error)))
        return false;
    g_hash_table_remove_all(index->digests);
    g_hash_table_remove_all(index->results);
    g_hash_table_remove_all(index->objects);
    return true;
}

void index_pause(Index *index)
{
    database_commit(index->database, NULL);
}

Index *index_open(const char *work, bool on_disk, GError **error)
{
    g_autofree char *path = on_disk ? g_build_filename(work, DATABASE_FILE, NULL) : NULL;
    Database *database = database_open(path, error);
    if (!database)
        return NULL;
    Index *index = g_new(Index, 1);
    *index = (Index){
        .database = database,
        .work = g_strdup(work),
        .journal = g_build_filename(work, INDEX_JOURNAL_FILE, NULL),
        .on_disk = on_disk,
        .digests = digest_table_new(g_free),
        .results = digest_table_new(g_free),
        .objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .unwritten = g_string_new(NULL),
    };
    index_flush(index, NULL);
    return index;
}

void index_free(Index *index)
{
    if (index->unflushed_since_ns)
        index_flush(index, NULL);
    index_pause(index);
    database_free(index->database);
    g_hash_table_unref(index->digests);
    g_hash_table_unref(index->results);
    g_hash_table_unref(index->objects);
    g_string_free(index->unwritten, true);
    g_free(index->journal);
    g_free(index->work);
    g_free(index);
}

bool index_find_digest(Index *index, const Digest *fingerprint, Digest *out_digest)
{
    const Digest *recent = g_hash_table_lookup(index->digests, fingerprint);
    if (recent)
        *out_digest = *recent;
    return recent || get_exactly(index->database, TABLE_DIGESTS, fingerprint, out_digest, sizeof *out_digest);
}

void index_note_digest(Index *index, const Digest *fingerprint, const Digest *digest)
{
    g_hash_table_insert(index->digests, g_memdup2(fingerprint, sizeof *fingerprint), g_memdup2(digest, sizeof *digest));
    await_flush(index);
}

void index_note_object(Index *index, const Artifact *artifact)
{
    index_note_digest(index, &artifact->fingerprint, &artifact->digest);
    g_hash_table_add(index->objects, object_path(index->work, artifact));
}

static Json *parse_from(GBytes *value, size_t start)
{
    size_t size = 0;
    const char *text = value ? g_bytes_get_data(value, &size) : NULL;
    return size > start ? cJSON_ParseWithLength(text + start, size - start) : NULL;
}

static Json *look_up_result(Index *index, const Digest *key)
{
    const char *recent = g_hash_table_lookup(index->results, key);
    g_autoptr(GBytes) stored = recent ? NULL : database_get(index->database, TABLE_RESULTS, key);
    return recent ? cJSON_Parse(recent) : parse_from(stored, 0);
}

Json *index_find_result(Index *index, const Digest *key)
{
    Json *result = look_up_result(index, key);
    if (result || !database_replace_if_damaged(index->database))
        return result;
    index_flush(index, NULL);
    return look_up_result(index, key);
}

void index_note_result(Index *index, const Digest *key, const Json *result)
{
    char *text = json_print(result, JSON_LINE);
    g_hash_table_insert(index->results, g_memdup2(key, sizeof *key), text);
    await_flush(index);
    if (!index->on_disk)
        return;
    journal_add_entry(index->unwritten, key, text);
    journal_append(index->journal, index->unwritten, NULL);
}

static bool is_freed_digest(const void *value, size_t size, void *freed)
{
    return size == sizeof(Digest) && g_hash_table_contains(freed, value);
}

static bool names_freed_object(const void *value, size_t size, void *freed)
{
    g_autoptr(Json) result = cJSON_ParseWithLength(value, size);
    g_autoptr(GArray) artifacts = artifacts_of_result(result);
    for (guint i = 0; i < artifacts->len; i++)
        if (g_hash_table_contains(freed, &g_array_index(artifacts, Artifact, i).digest))
            return true;
    return false;
}

static bool rewrite_journal(const Index *index, GHashTable *freed, GError **error)
{
    g_autoptr(GHashTable) results = digest_table_new(g_free);
    journal_read_into(index->journal, results);
    g_autoptr(GString) entries = g_string_new(NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, results);
    for (void *key, *text; g_hash_table_iter_next(&iterator, &key, &text);)
        if (!names_freed_object(text, strlen(text), freed))
            journal_add_entry(entries, key, text);
    return file_write(index->journal, entries->str, entries->len, error);
}

bool index_forget(Index *index, GHashTable *freed, GError **error)
{
    /* With every entry taken in first, it does not matter where the mark falls in the new journal. */
    if (!index_flush(index, error) || !rewrite_journal(index, freed, error))
        return false;
    database_remove_if(index->database, TABLE_DIGESTS, is_freed_digest, freed);
    database_remove_if(index->database, TABLE_RESULTS, names_freed_object, freed);
    return index_flush(index, error);
}

static Digest hint_key(const char *subject, const char *name)
{
    g_autoptr(Hasher) hasher = hasher_new();
    hasher_add(hasher, subject, strlen(subject) + 1);
    hasher_add(hasher, name, strlen(name));
    return hasher_finish(hasher);
}

GBytes *index_find_hint(Index *index, const char *subject, const char *name)
{
    Digest key = hint_key(subject, name);
    return database_get(index->database, TABLE_HINTS, &key);
}

void index_note_hint(Index *index, const char *subject, const char *name, const void *value, size_t size)
{
    Digest key = hint_key(subject, name);
    database_put(index->database, TABLE_HINTS, &key, value, size);
}

Json *index_find_last_identity(Index *index, const char *campaign, const char *step)
{
    g_autoptr(GBytes) last = index_find_hint(index, campaign, step);
    return parse_from(last, sizeof(int64_t));
}

int64_t index_find_last_wall_ns(Index *index, const char *campaign, const char *step)
{
    g_autoptr(GBytes) last = index_find_hint(index, campaign, step);
    int64_t wall_ns = 0;
    if (last && g_bytes_get_size(last) >= sizeof wall_ns)
        memcpy(&wall_ns, g_bytes_get_data(last, NULL), sizeof wall_ns);
    return wall_ns;
}

void index_note_last(Index *index, const char *campaign, const char *step, const char *identity, int64_t wall_ns)
{
    g_autoptr(GString) last = g_string_append(g_string_new_len((const char *)&wall_ns, sizeof wall_ns), identity);
    index_note_hint(index, campaign, step, last->str, last->len);
}
