#include "engine/store/journal.h"

#include "engine/base/files.h"

#include <stdio.h>
#include <string.h>

enum {
    KEY_START = JOURNAL_CHECK_LENGTH + 1,
    TEXT_START = KEY_START + DIGEST_HEX_LENGTH + 1,
};

/* The line feed comes first, so that an entry never joins the stump of another. */
void journal_add_entry(GString *entries, const Digest *key, const char *text)
{
    g_autofree char *checked = g_strconcat(digest_hex(key).text, " ", text, NULL);
    Digest check = digest_of_text(checked);
    g_string_append_printf(entries, "\n%.*s %s", JOURNAL_CHECK_LENGTH, digest_hex(&check).text, checked);
}

bool journal_append(const char *path, GString *entries, GError **error)
{
    if (entries->len == 0)
        return true;
    g_auto(Fd) file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || !fd_write_all(file, entries->str, entries->len))
        return fail_errno(error, "writing '%s'", path);
    g_string_truncate(entries, 0);
    return true;
}

/* Cuts `line` into its parts. */
static bool parse_entry(char *line, size_t length, Digest *out_key)
{
    if (length > 0 && line[length - 1] == '\n')
        line[--length] = '\0';
    if (length < TEXT_START)
        return false;
    Digest check = digest_of_bytes(line + KEY_START, length - KEY_START);
    line[TEXT_START - 1] = '\0';
    return memcmp(line, digest_hex(&check).text, JOURNAL_CHECK_LENGTH) == 0 && digest_parse(line + KEY_START, out_key);
}

static bool holds_mark(FILE *file, const JournalMark *mark)
{
    char check[JOURNAL_CHECK_LENGTH];
    return fseeko(file, mark->offset, SEEK_SET) == 0 && fread(check, sizeof check, 1, file) == 1 &&
           memcmp(check, mark->check, sizeof check) == 0;
}

void journal_read(const char *path, JournalMark *mark, JournalVisit visit, void *data)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    /* Having passed its check, the rest of the marked line is no entry. */
    if (!holds_mark(file, mark))
        rewind(file);
    g_autofree char *line = NULL;
    size_t room = 0;
    off_t offset = ftello(file);
    for (ssize_t length; (length = getline(&line, &room, file)) > 0; offset += length) {
        Digest key;
        if (!parse_entry(line, (size_t)length, &key))
            continue;
        mark->offset = offset;
        memcpy(mark->check, line, sizeof mark->check);
        visit(&key, line + TEXT_START, data);
    }
    fclose(file);
}

static void keep_newest(const Digest *key, const char *text, void *texts)
{
    g_hash_table_insert(texts, g_memdup2(key, sizeof *key), g_strdup(text));
}

void journal_read_into(const char *path, GHashTable *texts)
{
    journal_read(path, &(JournalMark){ 0 }, keep_newest, texts);
}
