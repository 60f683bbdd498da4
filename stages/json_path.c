#include "stages/json_path.h"

#include "engine/base/json.h"
#include "engine/base/text.h"

static void part_clear(void *part)
{
    g_free(((PathPart *)part)->key);
}

/* Each reader returns the end of what it read, or NULL. */
static const char *read_quoted(const char *text, PathPart *part)
{
    const char *end = *text == '\'' ? strchr(text + 1, '\'') : NULL;
    g_autoptr(Json) key = *text == '"' ? cJSON_ParseWithOpts(text, &end, false) : NULL;
    if (*text == '"' ? !key : !end)
        return NULL;
    *part = (PathPart){ PATH_KEY, key ? g_strdup(key->valuestring) : g_strndup(text + 1, (size_t)(end - text - 1)) };
    return key ? end : end + 1;
}

static const char *read_bracketed(const char *text, PathPart *part)
{
    const char *end = NULL;
    if (*text == '"' || *text == '\'') {
        end = read_quoted(text, part);
    } else if (*text == '*') {
        part->type = PATH_ANY;
        end = text + 1;
    } else if (g_ascii_isdigit(*text)) {
        *part = (PathPart){ PATH_INDEX, .index = g_ascii_strtoll(text, (char **)&end, 10) };
    }
    return end && *end == ']' ? end + 1 : NULL;
}

static const char *read_name(const char *text, PathPart *part)
{
    size_t length = strcspn(text, ".[]");
    g_autofree char *name = g_strndup(text, length);
    if (text_is(name, "*") || text_is(name, "**"))
        part->type = length == 1 ? PATH_ANY : PATH_ANY_DEEP;
    else if (length > 0 && !strchr(name, '*'))
        *part = (PathPart){ PATH_KEY, g_steal_pointer(&name) };
    return part->type == PATH_END ? NULL : text + length;
}

static const char *read_part(const char *text, bool first, PathPart *part)
{
    if (g_str_has_prefix(text, "..")) {
        part->type = PATH_ANY_DEEP;
        return text + (text[2] == '[' ? 2 : 1);
    }
    if (*text == '[')
        return read_bracketed(text + 1, part);
    return *text == '.' || first ? read_name(text + (*text == '.'), part) : NULL;
}

GArray *json_path_parse(const char *text, GError **error)
{
    g_autoptr(GArray) parts = g_array_new(false, true, sizeof(PathPart));
    g_array_set_clear_func(parts, part_clear);
    const char *next = *text == '$' && strchr(".[", text[1]) ? text + 1 : text;
    for (bool first = next == text; *next || first; first = false) {
        PathPart part = { 0 };
        const char *end = read_part(next, first, &part);
        g_array_append_val(parts, part);
        if (!end) {
            fail_usage(error,
                       "the path '%s' cannot be read from '%s' on; write it like items[0].name, items[*], "
                       "**.time or [\"a.b\"]",
                       text, next);
            return NULL;
        }
        next = end;
    }
    g_array_set_size(parts, parts->len + 1);
    return g_steal_pointer(&parts);
}

bool json_path_takes(const PathPart *part, const char *key, int64_t index)
{
    if (part->type == PATH_KEY)
        return text_is(part->key, key);
    return part->type == PATH_INDEX ? !key && part->index == index : part->type != PATH_END;
}

void json_path_append(GString *path, const char *key, int64_t index)
{
    g_autoptr(Json) quoted = key && !is_identifier(key) ? cJSON_CreateString(key) : NULL;
    if (quoted) {
        json_append(g_string_append_c(path, '['), quoted, JSON_LINE);
        g_string_append_c(path, ']');
    } else if (key) {
        g_string_append(g_string_append_c(path, '.'), key);
    } else {
        g_string_append_printf(path, "[%" G_GINT64_FORMAT "]", index);
    }
}
