/* The SQLite file behind the index: tables from a digest to some bytes. SQLite does not notice damage inside a value,
 * so each carries a check. A Database belongs to one thread. */
#pragma once

#include "engine/base/digest.h"

#define DATABASE_FILE "index.sqlite"

enum {
    DATABASE_BUSY_TIMEOUT_MS = 120000,
};

typedef struct Database Database;

typedef enum {
    TABLE_DIGESTS, /* by fingerprint */
    TABLE_RESULTS, /* by key */
    TABLE_HINTS,   /* by the digest of a name */
} Table;

/* `path` NULL gives one in memory. A file that is damaged beyond opening is replaced. */
Database *database_open(const char *path, GError **error);
void database_free(Database *database);

/* NULL if there is no such value, or it cannot be read. */
GBytes *database_get(Database *database, Table table, const Digest *key);
/* Writes gather in a transaction, which keeps other writers waiting. */
void database_put(Database *database, Table table, const Digest *key, const void *value, size_t size);
typedef bool (*ValueTest)(const void *value, size_t size, void *data);
void database_remove_if(Database *database, Table table, ValueTest unwanted, void *data);
/* Ends the transaction: all its writes take effect, or none does and the first failure is told. */
bool database_commit(Database *database, GError **error);

/* If a call has met damage, replaces the file by an empty one and returns true. */
bool database_replace_if_damaged(Database *database);
