#include "engine/store/format.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/store/attempt.h"
#include "engine/store/database.h"
#include "engine/store/index.h"
#include "engine/store/journal.h"

#include <sqlite3.h>

static const char format_line[] = "engine-store 2\n", first_format_line[] = "engine-store 1\n";

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Both queries start with a key and a result. */
static bool next_result(sqlite3_stmt *rows, Digest *out_key, const char **out_text)
{
    while (sqlite3_step(rows) == SQLITE_ROW) {
        *out_text = (const char *)sqlite3_column_text(rows, 1);
        if (*out_text && sqlite3_column_bytes(rows, 0) == DIGEST_BYTES) {
            memcpy(out_key, sqlite3_column_blob(rows, 0), DIGEST_BYTES);
            return true;
        }
    }
    return false;
}

static bool move_results(sqlite3 *old, const char *work, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = NULL;
    sqlite3_prepare_v2(old, "SELECT key, result FROM results", -1, &rows, NULL);
    g_autoptr(GString) entries = g_string_new(NULL);
    Digest key;
    for (const char *text; rows && next_result(rows, &key, &text);)
        journal_add_entry(entries, &key, text);
    g_autofree char *journal = g_build_filename(work, INDEX_JOURNAL_FILE, NULL);
    return journal_append(journal, entries, error) && path_flush(journal, error);
}

static bool move_measurements(sqlite3 *old, const char *work, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = NULL;
    sqlite3_prepare_v2(old, "SELECT key, result, campaign, step FROM measurements", -1, &rows, NULL);
    Digest key;
    for (const char *text; rows && next_result(rows, &key, &text);) {
        g_autoptr(Attempt) attempt = attempt_begin(work, (const char *)sqlite3_column_text(rows, 2), error);
        g_autoptr(Json) result = cJSON_Parse(text);
        if (!attempt ||
            !attempt_note_measurement(attempt, (const char *)sqlite3_column_text(rows, 3), &key, result, error))
            return false;
    }
    return true;
}

/* Format 1 kept results and measurements in the SQLite file alone. Doing this twice does no harm. */
static bool migrate(const char *work, const char *format_path, GError **error)
{
    g_autofree char *path = g_build_filename(work, DATABASE_FILE, NULL);
    g_autoptr(sqlite3) old = NULL;
    sqlite3_open_v2(path, &old, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_busy_timeout(old, DATABASE_BUSY_TIMEOUT_MS);
    if (!move_results(old, work, error) || !move_measurements(old, work, error) ||
        !file_write(format_path, format_line, strlen(format_line), error))
        return false;
    sqlite3_exec(old, "DROP TABLE results; DROP TABLE measurements; DROP TABLE digests; DROP TABLE last", NULL, NULL,
                 NULL);
    return true;
}

bool store_format_ready(const char *work, bool create, GError **error)
{
    g_autofree char *path = g_build_filename(work, STORE_FORMAT_FILE, NULL);
    g_autofree char *found = file_read(path, 100, NULL, NULL);
    if (text_is(found, first_format_line))
        return (!create && access(work, W_OK) < 0) || migrate(work, path, error);
    if (found && *found)
        return text_is(found, format_line) ||
               fail(error, "'%s' is a work folder of the format '%s', which this version cannot open", work,
                    g_strchomp(found));
    if (!create)
        return true;
    /* A folder that holds the user's own files is not ours to hide from git. */
    g_autoptr(GPtrArray) names = folder_names(work);
    g_autofree char *ignore = g_build_filename(work, ".gitignore", NULL);
    return folder_make(work, error) && (names->len > 0 || file_write(ignore, "*\n", 2, error)) &&
           file_write(path, format_line, strlen(format_line), error);
}
