#include "stages/cbst/listing.h"

#include "engine/base/files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MAX_LISTING_BYTES = 64 * 1024 * 1024,
};

static void listed_clear(void *listed)
{
    g_free(((Listed *)listed)->path);
}

static bool parse_line(char *line, Listed *listed)
{
    if (g_str_has_suffix(line, "\r"))
        line[strlen(line) - 1] = '\0';
    const char *gap = line + strnlen(line, DIGEST_HEX_LENGTH);
    g_autofree char *hex = g_ascii_strdown(line, gap - line);
    if (!digest_parse(hex, &listed->digest) || gap[0] != ' ' || (gap[1] != ' ' && gap[1] != '*') || !gap[2])
        return false;
    listed->path = g_strdup(gap + 2 + (g_str_has_prefix(gap + 2, "./") ? 2 : 0));
    return true;
}

GArray *listing_read(const char *path, const char *name, GError **error)
{
    size_t size;
    g_autofree char *text = file_read(path, MAX_LISTING_BYTES, &size, error);
    if (!text)
        return NULL;
    if (strlen(text) != size) {
        fail(error, "%s: it holds NUL bytes; save it as UTF-8, not as UTF-16", name);
        return NULL;
    }
    g_autoptr(GArray) listing = g_array_new(false, false, sizeof(Listed));
    g_array_set_clear_func(listing, listed_clear);
    char *rest = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (int number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        Listed listed;
        if (line[strspn(line, " \t\r")] == '\0')
            continue;
        if (!parse_line(line, &listed)) {
            fail(error, "%s:%d: expected 64 hex digits, two spaces and a path", name, number);
            return NULL;
        }
        g_array_append_val(listing, listed);
    }
    return g_steal_pointer(&listing);
}

Digest listing_digest(const GArray *listing, const char *prefix)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < listing->len; i++) {
        const Listed *listed = &g_array_index(listing, Listed, i);
        if (g_str_has_prefix(listed->path, prefix))
            g_string_append_printf(text, "%s  %s\n", digest_hex(&listed->digest).text, listed->path + strlen(prefix));
    }
    return digest_of_text(text->str);
}
