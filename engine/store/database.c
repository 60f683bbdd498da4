#include "engine/store/database.h"

#include "engine/base/files.h"

#include <sqlite3.h>
#include <string.h>

enum {
    SETUP_RETRY_MS = 5,
    CHECK_BYTES = 8,
};

/* Nothing is synced: what a power cut loses or tears here is made again from the journal. */
static const char schema[] = "PRAGMA synchronous = OFF;"
                             "PRAGMA journal_mode = WAL;"
                             "PRAGMA cache_size = -16000;"
                             "CREATE TABLE IF NOT EXISTS by_fingerprint (key BLOB PRIMARY KEY, value) WITHOUT ROWID;"
                             "CREATE TABLE IF NOT EXISTS by_key (key BLOB PRIMARY KEY, value) WITHOUT ROWID;"
                             "CREATE TABLE IF NOT EXISTS by_name (key BLOB PRIMARY KEY, value);";

static const char *const table_names[] = {
    [TABLE_DIGESTS] = "by_fingerprint", [TABLE_RESULTS] = "by_key", [TABLE_HINTS] = "by_name"
};

typedef enum {
    ACTION_GET,
    ACTION_PUT,
    ACTION_LIST,
    ACTION_REMOVE,
    ACTION_COUNT,
} Action;

struct Database {
    sqlite3 *connection;
    char *path;
    sqlite3_stmt *statements[G_N_ELEMENTS(table_names)][ACTION_COUNT];
    bool writing;
    int write_status; /* of the first write that failed in this transaction */
    bool damaged;
};

typedef sqlite3_stmt Query;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, sqlite3_reset)

static int primary(int extended_status)
{
    return extended_status & 0xff;
}

/* Damage shows in many ways, such as a schema that does not parse; these are the failures that have other causes. */
static bool is_damage(int status)
{
    /* A rival still has the log's map of a file that was deleted, and that map promises more than there is. */
    if (status == SQLITE_IOERR_SHORT_READ)
        return true;
    static const int harmless[] = { SQLITE_OK,    SQLITE_ROW,  SQLITE_DONE,     SQLITE_BUSY,  SQLITE_LOCKED,
                                    SQLITE_IOERR, SQLITE_FULL, SQLITE_CANTOPEN, SQLITE_NOMEM, SQLITE_PROTOCOL };
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        if (primary(status) == harmless[i])
            return false;
    return true;
}

static int connect_file(Database *database)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
    int status = sqlite3_open_v2(database->path ? database->path : ":memory:", &database->connection, flags, NULL);
    if (status != SQLITE_OK)
        return status;
    sqlite3_busy_timeout(database->connection, DATABASE_BUSY_TIMEOUT_MS);
    /* Switching a new file to WAL reports a rival at once, without the busy handler. */
    for (int waited_ms = 0;; waited_ms += SETUP_RETRY_MS) {
        status = sqlite3_exec(database->connection, schema, NULL, NULL, NULL);
        if (primary(status) != SQLITE_BUSY || waited_ms > DATABASE_BUSY_TIMEOUT_MS)
            return status;
        sqlite3_sleep(SETUP_RETRY_MS);
    }
}

static void disconnect(Database *database)
{
    for (size_t table = 0; table < G_N_ELEMENTS(table_names); table++)
        for (size_t action = 0; action < ACTION_COUNT; action++)
            sqlite3_finalize(database->statements[table][action]);
    sqlite3_close(database->connection);
    *database = (Database){ .path = database->path };
}

static int start_afresh(Database *database)
{
    disconnect(database);
    static const char *const suffixes[] = { "", "-wal", "-shm" };
    for (size_t i = 0; database->path && i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = g_strconcat(database->path, suffixes[i], NULL);
        unlink(path);
    }
    return connect_file(database);
}

Database *database_open(const char *path, GError **error)
{
    Database *database = g_new0(Database, 1);
    database->path = g_strdup(path);
    int status = connect_file(database);
    if (is_damage(status))
        status = start_afresh(database);
    if (status == SQLITE_OK)
        return database;
    fail(error, "opening '%s': %s", path, sqlite3_errstr(status));
    database_free(database);
    return NULL;
}

void database_free(Database *database)
{
    disconnect(database);
    g_free(database->path);
    g_free(database);
}

bool database_replace_if_damaged(Database *database)
{
    if (!database->damaged)
        return false;
    start_afresh(database);
    return true;
}

static int observe(Database *database, int status)
{
    database->damaged |= is_damage(status);
    if (database->writing && !database->write_status && status != SQLITE_ROW && status != SQLITE_DONE)
        database->write_status = status;
    return status;
}

static int execute(Database *database, const char *sql)
{
    return observe(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

static Query *prepare(Database *database, Table table, Action action, const Digest *key)
{
    static const char *const parts[][2] = {
        [ACTION_GET] = { "SELECT value FROM ", " WHERE key = ?" },
        [ACTION_PUT] = { "INSERT INTO ", " VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2" },
        [ACTION_LIST] = { "SELECT value, key FROM ", "" },
        [ACTION_REMOVE] = { "DELETE FROM ", " WHERE key = ?" },
    };
    Query **query = &database->statements[table][action];
    g_autofree char *sql = *query ? NULL : g_strconcat(parts[action][0], table_names[table], parts[action][1], NULL);
    if (sql)
        observe(database, sqlite3_prepare_v2(database->connection, sql, -1, query, NULL));
    if (*query && key)
        sqlite3_bind_blob(*query, 1, key, DIGEST_BYTES, SQLITE_STATIC);
    return *query;
}

static Digest check_of(const Digest *key, const void *value, size_t size)
{
    g_autoptr(Hasher) hasher = hasher_new();
    hasher_add(hasher, key, sizeof *key);
    hasher_add(hasher, value, size);
    return hasher_finish(hasher);
}

GBytes *database_get(Database *database, Table table, const Digest *key)
{
    /* A look-up on its own would take and drop file locks, which cost more than it does. */
    if (sqlite3_get_autocommit(database->connection))
        execute(database, "BEGIN");
    g_autoptr(Query) query = prepare(database, table, ACTION_GET, key);
    if (!query || observe(database, sqlite3_step(query)) != SQLITE_ROW)
        return NULL;
    const char *stored = sqlite3_column_blob(query, 0);
    size_t size = (size_t)sqlite3_column_bytes(query, 0) - CHECK_BYTES;
    if (sqlite3_column_bytes(query, 0) >= CHECK_BYTES &&
        memcmp(stored + size, check_of(key, stored, size).bytes, CHECK_BYTES) == 0)
        return g_bytes_new(stored, size);
    database->damaged = true;
    return NULL;
}

/* False once a write has failed: SQLite may then have ended the transaction by itself. */
static bool begin_writing(Database *database)
{
    if (!database->writing) {
        database_commit(database, NULL);
        database->writing = true;
        execute(database, "BEGIN IMMEDIATE");
    }
    return database->write_status == SQLITE_OK;
}

void database_put(Database *database, Table table, const Digest *key, const void *value, size_t size)
{
    g_autoptr(Query) query = begin_writing(database) ? prepare(database, table, ACTION_PUT, key) : NULL;
    if (!query)
        return;
    char *stored = g_malloc(size + CHECK_BYTES);
    memcpy(mempcpy(stored, value, size), check_of(key, value, size).bytes, CHECK_BYTES);
    sqlite3_bind_blob64(query, 2, stored, size + CHECK_BYTES, g_free);
    observe(database, sqlite3_step(query));
}

void database_remove_if(Database *database, Table table, ValueTest unwanted, void *data)
{
    g_autoptr(Query) rows = begin_writing(database) ? prepare(database, table, ACTION_LIST, NULL) : NULL;
    while (rows && !database->write_status && observe(database, sqlite3_step(rows)) == SQLITE_ROW) {
        int size = sqlite3_column_bytes(rows, 0) - CHECK_BYTES;
        if (size < 0 || sqlite3_column_bytes(rows, 1) != DIGEST_BYTES ||
            !unwanted(sqlite3_column_blob(rows, 0), (size_t)size, data))
            continue;
        Digest key = *(const Digest *)sqlite3_column_blob(rows, 1);
        g_autoptr(Query) removal = prepare(database, table, ACTION_REMOVE, &key);
        if (removal)
            observe(database, sqlite3_step(removal));
    }
}

bool database_commit(Database *database, GError **error)
{
    if (!sqlite3_get_autocommit(database->connection) && !database->write_status)
        execute(database, "COMMIT");
    if (!sqlite3_get_autocommit(database->connection))
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    int status = database->write_status;
    database->writing = false;
    database->write_status = SQLITE_OK;
    return status == SQLITE_OK || database->damaged ||
           fail(error, "writing '%s': %s", database->path, sqlite3_errstr(status));
}
