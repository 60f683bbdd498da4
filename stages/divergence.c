#include "stages/divergence.h"

#include "engine/base/text.h"

enum {
    MAX_SHOWN_BYTES = 200,
    CONTEXT_BYTES = 40,
};

const Field divergence_fields[] = {
    { "where", FIELD_TEXT, "A JSON path, a line and byte, or 'end', 'size' or 'golden'.", .required = true },
    { "expected", FIELD_TEXT, "What the golden has there; null if nothing.", .required = true, .nullable = true },
    { "actual", FIELD_TEXT, "What the run gave; null if nothing.", .required = true, .nullable = true },
    { "note", FIELD_TEXT, "A likely cause." },
    { 0 },
};

static void add_side(Json *divergence, const char *side, const char *text)
{
    size_t length = text ? strnlen(text, MAX_SHOWN_BYTES) : 0;
    g_autofree char *shown = text ? g_utf8_make_valid(text, (gssize)length) : NULL;
    if (shown)
        json_add_format(divergence, side, "%s%s", shown, text[length] ? "..." : "");
    else
        json_add_text(divergence, side, NULL);
}

static bool only_look_alike(const char *expected, const char *actual)
{
    if (!expected || !actual || text_is(expected, actual))
        return false;
    g_autofree char *left = g_utf8_normalize(expected, -1, G_NORMALIZE_NFC);
    g_autofree char *right = g_utf8_normalize(actual, -1, G_NORMALIZE_NFC);
    return text_is(left, right);
}

Json *divergence_new(const char *where, const char *expected, const char *actual)
{
    Json *divergence = cJSON_CreateObject();
    json_add_text(divergence, "where", where);
    add_side(divergence, "expected", expected);
    add_side(divergence, "actual", actual);
    if (only_look_alike(json_text(divergence, "expected"), json_text(divergence, "actual")))
        json_add_text(divergence, "note", "the letters are the same, but composed differently (NFC and NFD)");
    return divergence;
}

/* From `start` to the end of the line that holds `place`, or a little after it, with all that does not print spelt out.
 * So is a space at `place`, which a page would swallow. NULL if the bytes end at `start`. */
static char *excerpt(GBytes *bytes, size_t start, size_t place)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size), *end = data + MIN(size, place + CONTEXT_BYTES);
    if (start == size)
        return NULL;
    GString *text = g_string_new(NULL);
    for (const char *next = data + start; next < end;) {
        gunichar character = g_utf8_get_char_validated(next, end - next);
        bool hides = next == data + place && g_unichar_isspace(character);
        if (g_unichar_validate(character) && g_unichar_isprint(character) && character != '\\' && !hides) {
            g_string_append_unichar(text, character);
            next = g_utf8_next_char(next);
            continue;
        }
        const char *named = *next ? strchr("\nn\rr\tt\\\\", *next) : NULL;
        g_string_append(text,
                        named ? format_short("\\%c", named[1]).text : format_short("\\x%02x", (guchar)*next).text);
        if (*next++ == '\n')
            break;
    }
    return g_string_free(text, false);
}

static bool has_at(GBytes *bytes, size_t place, const char *text)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    return size - place >= strlen(text) && memcmp(data + place, text, strlen(text)) == 0;
}

static const char *likely_cause(GBytes *golden, GBytes *output, size_t place)
{
    if (has_at(golden, place, "\r\n") && has_at(output, place, "\n"))
        return "the golden has CRLF line ends";
    if (has_at(output, place, "\r") && has_at(golden, place, "\n"))
        return "the output has a carriage return; a file of the case may have CRLF line ends";
    if (place == 0 && (has_at(golden, 0, "\xef\xbb\xbf") || has_at(golden, 0, "\xff\xfe")))
        return "the golden starts with a byte order mark";
    return NULL;
}

Json *divergence_of_bytes(GBytes *golden, GBytes *output)
{
    if (g_bytes_equal(golden, output))
        return NULL;
    const char *wanted = g_bytes_get_data(golden, NULL), *found = g_bytes_get_data(output, NULL);
    size_t common = MIN(g_bytes_get_size(golden), g_bytes_get_size(output)), place = 0, line = 1, line_start = 0;
    while (place < common && wanted[place] == found[place]) {
        if (wanted[place++] == '\n') {
            line++;
            line_start = place;
        }
    }
    size_t start = place - MIN(place - line_start, CONTEXT_BYTES);
    while (start < place && wanted[start] == ' ')
        start++;
    g_autofree char *expected = excerpt(golden, start, place), *actual = excerpt(output, start, place);
    Json *divergence =
        divergence_new(format_short("line %zu, byte %zu", line, place - line_start + 1).text, expected, actual);
    if (likely_cause(golden, output, place) && !json_has(divergence, "note"))
        json_add_text(divergence, "note", likely_cause(golden, output, place));
    return divergence;
}

char *divergence_describe(const Json *divergence)
{
    const char *expected = json_text(divergence, "expected"), *actual = json_text(divergence, "actual");
    const char *note = json_text(divergence, "note");
    return g_strdup_printf("%s: expected %s, found %s%s%s", json_text(divergence, "where"),
                           expected ? expected : "nothing", actual ? actual : "nothing", note ? "; " : "",
                           note ? note : "");
}
