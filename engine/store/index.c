#include "engine/store/index.h"

#include "engine/base/files.h"

#include <sqlite3.h>

enum {
    BUSY_TIMEOUT_MS = 120000,
    SETUP_RETRY_MS = 5,
};

static const char schema[] =
    "PRAGMA journal_mode = WAL;"
    "PRAGMA synchronous = NORMAL;"
    "CREATE TABLE IF NOT EXISTS digests (fingerprint BLOB PRIMARY KEY, digest BLOB) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result TEXT) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS measurements (campaign TEXT, step TEXT, key BLOB, result TEXT,"
    " PRIMARY KEY (campaign, step));"
    "CREATE TABLE IF NOT EXISTS last (campaign TEXT, step TEXT, wall_ns INTEGER, identity TEXT,"
    " PRIMARY KEY (campaign, step));";

struct Index {
    sqlite3 *database;
    char *path;
    GHashTable *statements; /* by the address of their text */
    GError *write_error;
};

typedef sqlite3_stmt Query;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, sqlite3_reset)

static int connect_database(Index *index)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(index->path, &index->database, flags, NULL);
    if (status != SQLITE_OK)
        return status;
    sqlite3_busy_timeout(index->database, BUSY_TIMEOUT_MS);
    /* Switching a new file to WAL reports a rival at once, without the busy handler. */
    for (int waited_ms = 0;; waited_ms += SETUP_RETRY_MS) {
        status = sqlite3_exec(index->database, schema, NULL, NULL, NULL);
        if (status != SQLITE_BUSY || waited_ms > BUSY_TIMEOUT_MS)
            return status;
        sqlite3_sleep(SETUP_RETRY_MS);
    }
}

static bool is_damage(int status)
{
    return status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
}

/* All that the index holds can be found out again, so a damaged one gives way to an empty one. */
static int start_afresh(Index *index)
{
    g_hash_table_remove_all(index->statements);
    sqlite3_close(index->database);
    static const char *const suffixes[] = { "", "-wal", "-shm" };
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = g_strconcat(index->path, suffixes[i], NULL);
        unlink(path);
    }
    return connect_database(index);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

Index *index_open(const char *path, GError **error)
{
    g_autoptr(Index) index = g_new0(Index, 1);
    index->path = g_strdup(path ? path : ":memory:");
    index->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    int status = connect_database(index);
    if (is_damage(status))
        status = start_afresh(index);
    if (status != SQLITE_OK) {
        fail(error, "opening '%s': %s", index->path, sqlite3_errstr(status));
        return NULL;
    }
    return g_steal_pointer(&index);
}

void index_free(Index *index)
{
    if (index->database)
        index_flush(index, NULL);
    g_hash_table_unref(index->statements);
    sqlite3_close(index->database);
    g_free(index->path);
    g_free(index);
}

static void note_write_status(Index *index, int status)
{
    if (is_damage(status))
        status = start_afresh(index);
    if (status != SQLITE_OK && status != SQLITE_DONE && !index->write_error)
        fail(&index->write_error, "writing '%s': %s", index->path, sqlite3_errstr(status));
}

bool index_flush(Index *index, GError **error)
{
    if (!sqlite3_get_autocommit(index->database))
        note_write_status(index, sqlite3_exec(index->database, "COMMIT", NULL, NULL, NULL));
    if (!index->write_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&index->write_error));
    return false;
}

/* `types` has a letter for each value: t for text, d for a Digest, i for an int64_t. */
static Query *bind_query(Index *index, const char *sql, const char *types, va_list values)
{
    Query *query = g_hash_table_lookup(index->statements, sql);
    if (!query && sqlite3_prepare_v2(index->database, sql, -1, &query, NULL) == SQLITE_OK)
        g_hash_table_insert(index->statements, (void *)sql, query);
    for (int i = 0; query && types[i]; i++) {
        if (types[i] == 't')
            sqlite3_bind_text(query, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
        else if (types[i] == 'd')
            sqlite3_bind_blob(query, i + 1, va_arg(values, const Digest *), DIGEST_BYTES, SQLITE_STATIC);
        else
            sqlite3_bind_int64(query, i + 1, va_arg(values, int64_t));
    }
    return query;
}

/* The query standing on its first row, or NULL. */
static Query *select_row(Index *index, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    g_autoptr(Query) query = bind_query(index, sql, types, values);
    va_end(values);
    return query && sqlite3_step(query) == SQLITE_ROW ? g_steal_pointer(&query) : NULL;
}

static void change(Index *index, const char *sql, const char *types, ...)
{
    if (sqlite3_get_autocommit(index->database))
        note_write_status(index, sqlite3_exec(index->database, "BEGIN IMMEDIATE", NULL, NULL, NULL));
    va_list values;
    va_start(values, types);
    Query *query = bind_query(index, sql, types, values);
    va_end(values);
    int status = query ? sqlite3_step(query) : sqlite3_errcode(index->database);
    sqlite3_reset(query);
    note_write_status(index, status);
}

static Json *take_json(Query *row)
{
    g_autoptr(Query) query = row;
    return query ? cJSON_Parse((const char *)sqlite3_column_text(query, 0)) : NULL;
}

bool index_find_digest(Index *index, const Digest *fingerprint, Digest *out_digest)
{
    g_autoptr(Query) row = select_row(index, "SELECT digest FROM digests WHERE fingerprint = ?", "d", fingerprint);
    if (!row || sqlite3_column_bytes(row, 0) != DIGEST_BYTES)
        return false;
    memcpy(out_digest->bytes, sqlite3_column_blob(row, 0), DIGEST_BYTES);
    return true;
}

void index_note_digest(Index *index, const Digest *fingerprint, const Digest *digest)
{
    change(index, "REPLACE INTO digests VALUES (?, ?)", "dd", fingerprint, digest);
}

Json *index_find_result(Index *index, const Digest *key)
{
    return take_json(select_row(index, "SELECT result FROM results WHERE key = ?", "d", key));
}

void index_note_result(Index *index, const Digest *key, const Json *result)
{
    g_autofree char *text = json_print(result, JSON_LINE);
    change(index, "REPLACE INTO results VALUES (?, ?)", "dt", key, text);
}

Json *index_find_measurement(Index *index, const char *campaign, const char *step, const Digest *key)
{
    return take_json(select_row(index, "SELECT result FROM measurements WHERE campaign = ? AND step = ? AND key = ?",
                                "ttd", campaign, step, key));
}

void index_note_measurement(Index *index, const char *campaign, const char *step, const Digest *key, const Json *result)
{
    g_autofree char *text = json_print(result, JSON_LINE);
    change(index, "REPLACE INTO measurements VALUES (?, ?, ?, ?)", "ttdt", campaign, step, key, text);
}

void index_drop_measurements(Index *index, const char *campaign)
{
    change(index, "DELETE FROM measurements WHERE campaign = ?", "t", campaign);
}

Json *index_find_last_identity(Index *index, const char *campaign, const char *step)
{
    return take_json(
        select_row(index, "SELECT identity FROM last WHERE campaign = ? AND step = ?", "tt", campaign, step));
}

int64_t index_find_last_wall_ns(Index *index, const char *campaign, const char *step)
{
    g_autoptr(Query) row =
        select_row(index, "SELECT wall_ns FROM last WHERE campaign = ? AND step = ?", "tt", campaign, step);
    return row ? sqlite3_column_int64(row, 0) : 0;
}

void index_note_last(Index *index, const char *campaign, const char *step, const char *identity, int64_t wall_ns)
{
    change(index,
           "INSERT INTO last VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET wall_ns = ?3, identity = ?4"
           " WHERE wall_ns != ?3 OR identity != ?4",
           "ttit", campaign, step, wall_ns, identity);
}
