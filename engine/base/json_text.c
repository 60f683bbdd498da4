/* JSON to and from text; the declarations are in json.h. */
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

#include <inttypes.h>
#include <math.h>

static void append_string(GString *text, const char *value, JsonStyle style)
{
    g_autofree char *mended = NULL;
    if (style == JSON_PRETTY && !g_utf8_validate(value, -1, NULL))
        value = mended = g_utf8_make_valid(value, -1);
    g_string_append_c(text, '"');
    for (const char *next = value; *next; next++) {
        if (*next == '"' || *next == '\\')
            g_string_append_c(text, '\\');
        if (*next == '\n')
            g_string_append(text, "\\n");
        else if ((unsigned char)*next < ' ')
            g_string_append_printf(text, "\\u%04x", (unsigned)*next);
        else
            g_string_append_c(text, *next);
    }
    g_string_append_c(text, '"');
}

static void append_number(GString *text, double value)
{
    ShortText digits;
    if (fabs(value) < 0x1p63 && value == floor(value)) {
        digits = format_short("%" PRId64, (int64_t)value);
    } else {
        int precision = 15;
        do
            digits = format_short("%.*g", precision++, value);
        while (precision <= 17 && g_ascii_strtod(digits.text, NULL) != value);
    }
    g_string_append(text, isfinite(value) ? digits.text : "null");
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const Json *const *)a)->string, (*(const Json *const *)b)->string);
}

static void break_line(GString *text, JsonStyle style, int depth)
{
    if (style != JSON_PRETTY)
        return;
    g_string_append_c(text, '\n');
    for (int i = 0; i < 2 * depth; i++)
        g_string_append_c(text, ' ');
}

static void append_value(GString *text, const Json *value, JsonStyle style, int depth);

static void append_children(GString *text, const Json *parent, JsonStyle style, int depth)
{
    bool keyed = cJSON_IsObject(parent);
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    json_each (child, parent)
        g_ptr_array_add(children, (void *)child);
    if (keyed && style == JSON_CANONICAL)
        g_ptr_array_sort(children, compare_keys);

    g_string_append_c(text, keyed ? '{' : '[');
    for (guint i = 0; i < children->len; i++) {
        const Json *child = children->pdata[i];
        if (i > 0)
            g_string_append_c(text, ',');
        break_line(text, style, depth + 1);
        if (keyed) {
            append_string(text, child->string, style);
            g_string_append(text, style == JSON_PRETTY ? ": " : ":");
        }
        append_value(text, child, style, depth + 1);
    }
    if (children->len > 0)
        break_line(text, style, depth);
    g_string_append_c(text, keyed ? '}' : ']');
}

static void append_value(GString *text, const Json *value, JsonStyle style, int depth)
{
    if (cJSON_IsString(value))
        append_string(text, value->valuestring, style);
    else if (cJSON_IsNumber(value))
        append_number(text, value->valuedouble);
    else if (cJSON_IsRaw(value))
        g_string_append(text, value->valuestring);
    else if (cJSON_IsBool(value))
        g_string_append(text, cJSON_IsTrue(value) ? "true" : "false");
    else if (cJSON_IsObject(value) || cJSON_IsArray(value))
        append_children(text, value, style, depth);
    else
        g_string_append(text, "null");
}

void json_append(GString *text, const Json *value, JsonStyle style)
{
    append_value(text, value, style, 0);
    break_line(text, style, 0);
}

char *json_print(const Json *value, JsonStyle style)
{
    GString *text = g_string_new(NULL);
    json_append(text, value, style);
    return g_string_free(text, false);
}

Digest json_hash(const Json *value)
{
    g_autofree char *text = json_print(value, JSON_CANONICAL);
    return digest_of_text(text);
}

bool json_write_file(const char *path, const Json *value, GError **error)
{
    g_autofree char *text = json_print(value, JSON_PRETTY);
    return file_write(path, text, strlen(text), error);
}

static bool fail_in_text(GError **error, const char *text, const char *place, const char *cause)
{
    size_t line = 1;
    const char *line_start = text;
    for (const char *next = text; next < place; next++) {
        if (*next == '\n') {
            line++;
            line_start = next + 1;
        }
    }
    return fail(error, "%zu:%td: %s", line, place - line_start + 1, cause);
}

/* cJSON ends a text at \u0000, and reads any \u without four hex digits as that. */
static bool check_escapes(const char *text, const char *end, GError **error)
{
    for (const char *next = text; next + 1 < end && (next = memchr(next, '\\', (size_t)(end - next - 1))); next += 2) {
        if (next[1] != 'u')
            continue;
        ShortText digits = format_short("%.*s", (int)MIN(4, end - next - 2), next + 2);
        if (strspn(digits.text, "0123456789abcdefABCDEF") < 4)
            return fail_in_text(error, text, next, "not valid JSON: \\u needs four hex digits");
        if (text_is(digits.text, "0000"))
            return fail_in_text(error, text, next, "text may not hold \\u0000");
    }
    return true;
}

static bool check_keys(const Json *value, GError **error)
{
    if (!value->child)
        return true;
    g_autoptr(GHashTable) keys = cJSON_IsObject(value) ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
    json_each (child, value) {
        if (keys && !g_hash_table_add(keys, child->string))
            return fail(error, " the key '%s' is given twice in one object", child->string);
        if (!check_keys(child, error))
            return false;
    }
    return true;
}

/* How many arrays and objects are open at `place`. */
static int depth_at(const char *text, const char *place)
{
    int depth = 0;
    bool quoted = false;
    for (const char *next = text; next < place; next += *next == '\\' ? 2 : 1) {
        quoted ^= *next == '"';
        if (!quoted)
            depth += (*next == '[' || *next == '{') - (*next == ']' || *next == '}');
    }
    return depth;
}

static bool parse_strictly(const char *text, size_t size, Json **out_value, GError **error)
{
    const char *end = text + size, *place = NULL;
    if (!g_utf8_validate_len(text, size, &place))
        return fail_in_text(error, text, place, "not UTF-8 text; save the file as UTF-8");
    if (!check_escapes(text, end, error))
        return false;
    *out_value = cJSON_ParseWithLengthOpts(text, size, &place, false);
    if (!*out_value && place && depth_at(text, place) >= CJSON_NESTING_LIMIT)
        return fail_in_text(error, text, place,
                            "nested deeper than the limit of " G_STRINGIFY(CJSON_NESTING_LIMIT) " levels");
    if (!*out_value)
        return fail_in_text(error, text, place ? place : text, "not valid JSON");
    while (place < end && g_ascii_isspace(*place))
        place++;
    if (place < end)
        return fail_in_text(error, text, place, "more text follows the JSON value");
    return check_keys(*out_value, error);
}

Json *json_parse(const char *text, size_t size, GError **error)
{
    g_autoptr(Json) value = NULL;
    return parse_strictly(text, size, &value, error) ? g_steal_pointer(&value) : NULL;
}

Json *json_read_file(const char *path, GError **error)
{
    size_t size;
    g_autofree char *text = file_read(path, JSON_MAX_FILE_BYTES, &size, error);
    Json *value = text ? json_parse(text, size, error) : NULL;
    if (text && !value)
        g_prefix_error(error, "%s:", path);
    return value;
}
