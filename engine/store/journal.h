/* A file that only grows, with an entry a line: a check, a key and a text. Whatever a crash or a full disk left of a
 * line fails its check and is passed over. Several processes may append at once. */
#pragma once

#include "engine/base/digest.h"

enum {
    JOURNAL_CHECK_LENGTH = 16,
};

/* An entry that was read. Zeroed, it stands before the first. */
typedef struct {
    int64_t offset;
    char check[JOURNAL_CHECK_LENGTH];
} JournalMark;

typedef void (*JournalVisit)(const Digest *key, const char *text, void *data);

/* `text` holds no line feed. */
void journal_add_entry(GString *entries, const Digest *key, const char *text);
/* Empties `entries` if all were written. */
bool journal_append(const char *path, GString *entries, GError **error);
/* Visits the entries after `mark` and moves it to the last. If the file no longer holds the marked entry, it was
 * rewritten, and all are visited. A missing file has none. */
void journal_read(const char *path, JournalMark *mark, JournalVisit visit, void *data);
/* Puts the newest text of each key into a digest table that frees its values. */
void journal_read_into(const char *path, GHashTable *texts);
